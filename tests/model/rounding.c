/* The judges pass honest rounding, with room to spare. */
#include "base/half.h"
#include "conformance/suite/forward/logits.h"
#include "kernels/math.h"
#include "tests/support/test.h"
#include "tests/support/tiny.h"

#include <math.h>

typedef struct {
    cf_math math;
    cf_arithmetic arithmetic;
} coarse_math;

static void round_row(float *row, size_t width, cf_arithmetic arithmetic)
{
    float step = 0;

    for (size_t i = 0; i < width; i++)
        step = fmaxf(step, fabsf(row[i]) / 127);
    for (size_t i = 0; i < width && step > 0; i++)
        row[i] = arithmetic == CF_ARITHMETIC_INT8   ? step * roundf(row[i] / step)
                 : arithmetic == CF_ARITHMETIC_BF16 ? cf_bf16_to_f32(cf_f32_to_bf16(row[i]))
                                                    : cf_f16_to_f32(cf_f32_to_f16(row[i]));
}

/* Rounds every product's input as that arithmetic would, and its output, which a cache may hold, to 16 bits.
 */
static void multiply_coarsely(const cf_math *math, cf_scope *scope, const cf_product *products, size_t count)
{
    const cf_math exact = cf_exact_math();
    const cf_arithmetic arithmetic = ((const coarse_math *)math)->arithmetic;

    for (size_t p = 0; p < count; p++) {
        cf_product product = products[p];
        const size_t cols = product.weights->cols;
        float *const x = cf_copy(scope, product.x, product.tokens * cols * sizeof *x);

        for (size_t t = 0; t < product.tokens; t++)
            round_row(x + t * cols, cols, arithmetic);
        product.x = x;
        exact.multiply(&exact, scope, &product, 1);
        round_row(product.out, product.tokens * product.weights->rows,
                  arithmetic == CF_ARITHMETIC_INT8 ? CF_ARITHMETIC_F16 : arithmetic);
    }
}

static void require_room_to_spare(cf_trial *trial)
{
    const cf_logit_table right = cf_trial_logits(trial, NULL);

    for (cf_arithmetic arithmetic = CF_ARITHMETIC_F16; arithmetic <= CF_ARITHMETIC_INT8; arithmetic++) {
        coarse_math coarse = {cf_exact_math(), arithmetic};

        coarse.math.multiply = multiply_coarsely;

        const float *const logits = test_logits(trial, right.request, &coarse.math);
        const double share = cf_greatest_gap(right.values, logits, right.rows * right.vocab) /
                             cf_usual_tolerance(&right, arithmetic);
        if (!(share > 0 && share < 0.6))
            cf_fail(CF_INVALID, "it uses %.2f of the tolerance of arithmetic %d", share, arithmetic);
    }
}

static bool has_plain_logits(const cf_case *test)
{
    return !test->is_stress && test->expect == CF_EXPECT_ACCEPT && test->op->judge == cf_judge_logits;
}

TEST(honest_rounding_stays_well_inside_every_tolerance)
{
    test_each_case(scope, has_plain_logits, require_room_to_spare);
}

/* The scalar reference takes seconds over more positions than this. */
enum { MOST_SCALAR_TOKENS = 600 };

static void require_no_accusation(cf_trial *trial)
{
    if (trial->test->op == &cf_operation_route)
        return;

    const cf_model_request *const r = test_tiny_request(trial);
    const cf_math reference = cf_reference_math();
    /* Each arithmetic takes its turn, which keeps the test quick. */
    coarse_math coarse = {cf_exact_math(),
                          (cf_arithmetic)(cf_fmix64(trial->test->index) % CF_ARITHMETIC_COUNT)};

    coarse.math.multiply = multiply_coarsely;
    if (coarse.arithmetic == CF_ARITHMETIC_F32 && r->count > MOST_SCALAR_TOKENS)
        coarse.arithmetic = CF_ARITHMETIC_F16;
    if (coarse.arithmetic == CF_ARITHMETIC_F32)
        coarse.math = reference;

    const cf_result result = test_submit_run(trial, r, &coarse.math, 0, coarse.arithmetic);
    if (result.outcome != CF_OUTCOME_PASS &&
        !(result.outcome == CF_OUTCOME_UNSCORED && coarse.arithmetic != CF_ARITHMETIC_F32))
        cf_fail(CF_INVALID, "in arithmetic %d, %s; expected: %s", coarse.arithmetic, result.happened,
                result.expected);
}

TEST(no_stress_case_accuses_honest_rounding)
{
    test_each_stress_case(scope, require_no_accusation);
}

TEST(a_value_past_the_range_of_f16_leaves_the_case_unscored_for_f16_alone)
{
    cf_trial *const trial = test_case(scope, "cmf/numerics/stream-huge/forward");
    const cf_logit_table right = cf_trial_logits(trial, NULL);
    const size_t count = right.rows * right.vocab;
    float *const answer = CF_NEW(scope, float, count);

    answer[0] = NAN;
    assert_int_equal(test_submit_logits(trial, answer, count, CF_ARITHMETIC_F16).outcome,
                     CF_OUTCOME_UNSCORED);
    assert_int_equal(test_submit_logits(trial, answer, count, CF_ARITHMETIC_BF16).outcome, CF_OUTCOME_FAIL);
    assert_int_equal(test_submit_logits(trial, answer, count, CF_ARITHMETIC_F32).outcome, CF_OUTCOME_FAIL);
}

TEST(logits_that_rounding_may_scramble_get_more_room)
{
    cf_trial *const trial = test_case(scope, "cmf/numerics/scores-wide/forward");
    const cf_logit_table right = cf_trial_logits(trial, NULL);
    const size_t count = right.rows * right.vocab;
    float *const answer = cf_copy(scope, right.values, count * sizeof *answer);

    answer[count - 1] += 7.06f; /* as far as transformers is off in bf16 */
    assert_int_equal(test_submit_logits(trial, answer, count, CF_ARITHMETIC_BF16).outcome,
                     CF_OUTCOME_UNSCORED);
    assert_int_equal(test_submit_logits(trial, answer, count, CF_ARITHMETIC_F32).outcome, CF_OUTCOME_FAIL);
    answer[count - 1] = NAN;
    assert_int_equal(test_submit_logits(trial, answer, count, CF_ARITHMETIC_BF16).outcome, CF_OUTCOME_FAIL);
}
