/* The judges: they pass honest rounding, and fail and name each of the usual mistakes. */
#include "base/half.h"
#include "base/json_literal.h"
#include "conformance/inference/logits.h"
#include "conformance/run/judge.h"
#include "conformance/serve.h"
#include "reference/model/infer.h"
#include "tests/support/test.h"
#include "tests/support/tiny.h"

#include <math.h>

static cf_result submit(cf_trial *trial, const cJSON *body, cf_arithmetic arithmetic)
{
    return cf_judge(
        trial, trial->test->op,
        &(cf_reply){
            .status = CF_REPLY_OK, .summary = "ok", .message = "", .body = body, .arithmetic = arithmetic});
}

/* The judge maps the answer, so each needs a trial of its own. */
static cf_result submit_logits(cf_scope *scope, const char *id, const float *logits, size_t count,
                               cf_arithmetic arithmetic)
{
    cf_trial *const trial = test_tiny_case(scope, id);
    cf_output *const out = cf_output_file(scope, trial->out);

    cf_output_append(out, (cf_span){(const uint8_t *)logits, count * sizeof(float)});
    cf_output_commit_unsynced(out);
    return submit(trial, cf_json_new_object(scope), arithmetic);
}

static cf_result submit_mistake(cf_scope *scope, const cf_model_mistake *mistake, cf_arithmetic arithmetic)
{
    const cf_logit_table wrong = cf_trial_logits(test_tiny_case(scope, mistake->shown_by), mistake);

    return submit_logits(scope, mistake->shown_by, wrong.values, wrong.rows * wrong.vocab, arithmetic);
}

TEST(each_mistake_fails_its_case_and_is_named_even_at_the_widest_tolerance)
{
    for (const cf_model_mistake *const *family = cf_model_mistakes; *family; family++)
        for (const cf_model_mistake *mistake = *family; mistake->name; mistake++) {
            cf_scope *const turn = cf_scope_new(scope);
            const cf_result result = submit_mistake(turn, mistake, CF_ARITHMETIC_INT8);

            if (result.outcome != CF_OUTCOME_FAIL || !result.mistake ||
                strcmp(result.mistake, mistake->name) != 0)
                test_fail("\"%s\" gave %s, and \"%s\"", mistake->name, cf_outcome_names[result.outcome],
                          result.mistake);
            cf_scope_free(turn);
        }
}

TEST(ignoring_keys_that_the_text_lacks_is_a_missing_feature)
{
    assert_int_equal(submit_mistake(scope, &cf_keeping_to_the_text, CF_ARITHMETIC_F32).outcome,
                     CF_OUTCOME_UNSUPPORTED);
}

TEST(nonsense_fails_without_a_name)
{
    float logits[10 * 48] = {NAN};
    const cf_result result =
        submit_logits(scope, "cmf/forward/plain", logits, CF_COUNT(logits), CF_ARITHMETIC_INT8);

    assert_int_equal(result.outcome, CF_OUTCOME_FAIL);
    assert_null(result.mistake);
    assert_contains(result.expected, "at position 0, logit 0");
    assert_int_equal(submit_logits(scope, "cmf/forward/plain", logits, 48, CF_ARITHMETIC_F32).outcome,
                     CF_OUTCOME_FAIL);
}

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
        row[i] = arithmetic == CF_ARITHMETIC_INT8 ? step * roundf(row[i] / step)
                                                  : cf_f16_to_f32(cf_f32_to_f16(row[i]));
}

/* Rounds every product's input as that arithmetic would, and its output, which a cache may hold, to f16. */
static void multiply_coarsely(const cf_math *math, cf_scope *scope, const cf_product *products, size_t count)
{
    const cf_math exact = cf_reference_math();

    for (size_t p = 0; p < count; p++) {
        cf_product product = products[p];
        const size_t cols = product.weights->cols;
        float *const x = memcpy(CF_NEW(scope, float, product.tokens *cols), product.x,
                                product.tokens * cols * sizeof(float));

        for (size_t t = 0; t < product.tokens; t++)
            round_row(x + t * cols, cols, ((const coarse_math *)math)->arithmetic);
        product.x = x;
        exact.multiply(&exact, scope, &product, 1);
        round_row(product.out, product.tokens * product.weights->rows, CF_ARITHMETIC_F16);
    }
}

static double share_of_tolerance(cf_trial *trial, cf_arithmetic arithmetic)
{
    const cf_model_request *const r = test_tiny_request(trial);
    const cf_logit_table right = cf_trial_logits(trial, NULL);
    const size_t count = right.rows * right.vocab;
    coarse_math coarse = {cf_reference_math(), arithmetic};

    coarse.math.multiply = multiply_coarsely;
    const float *const logits = (trial->test->op == &cf_operation_mtp ? cf_draft_logits : cf_logits)(
        r->scope, &coarse.math, r->model, r->tokens, r->count);
    return cf_greatest_gap(right.values, logits, count) / cf_root_mean_square(right.values, count) /
           cf_relative_tolerance(right.settings, arithmetic);
}

TEST(honest_rounding_stays_well_inside_every_tolerance)
{
    const cf_suite *const suite = test_tiny_suite(scope);

    for (const cf_case *test = suite->cases; test < suite->cases + suite->count; test++) {
        if (test->expect != CF_EXPECT_ACCEPT || test->op->judge != cf_judge_logits)
            continue;

        cf_scope *const turn = cf_scope_new(scope);
        cf_trial *const trial = test_tiny_case(turn, test->id);
        for (cf_arithmetic arithmetic = CF_ARITHMETIC_F16; arithmetic <= CF_ARITHMETIC_INT8; arithmetic++) {
            const double share = share_of_tolerance(trial, arithmetic);

            if (!(share > 0 && share < 0.6))
                test_fail("%s uses %.2f of the tolerance of arithmetic %d", test->id, share, arithmetic);
        }
        cf_scope_free(turn);
    }
}

static cf_result submit_literal(cf_scope *scope, const char *id, const char *members)
{
    return submit(test_tiny_case(scope, id), cf_json_put_literal(scope, cf_json_new_object(scope), members),
                  CF_ARITHMETIC_F32);
}

TEST(generation_is_held_to_the_greedy_ids_and_the_stop)
{
    static const struct {
        const char *reply, *complaint;
    } rows[] = {
        {"'ids':[27,42,35,3,33,3,21]", NULL},
        {"'ids':[27,42,35,3,33,3]", NULL},
        {"'ids':[27,42,35,3,33,3,21,9]", "they go on"},
        {"'ids':[27,42,35]", "end before"},
        {"'ids':[27,42,36,3,33,3,21]", "it is 36"},
        {"'ids':[27,48]", "not in the vocabulary"},
        {"'ids':3", "no list"},
    };

    for (size_t i = 0; i < CF_COUNT(rows); i++) {
        const cf_result result = submit_literal(scope, "cmf/generate/stop-id", rows[i].reply);

        assert_int_equal(result.outcome, rows[i].complaint ? CF_OUTCOME_FAIL : CF_OUTCOME_PASS);
        if (rows[i].complaint)
            assert_contains(result.happened, rows[i].complaint);
    }
}

TEST(routing_is_held_to_the_winner_and_any_errors)
{
    assert_int_equal(submit_literal(scope, "cmf/route/by-basis", "'skill':'wide'").outcome, CF_OUTCOME_PASS);
    assert_contains(submit_literal(scope, "cmf/route/by-basis", "'skill':'code'").happened, "it chose code");
    assert_contains(
        submit_literal(scope, "cmf/route/by-basis", "'skill':'wide','errors':{'wide':0.5}").happened,
        "it is 0.5");
}

TEST(routing_mistakes_are_named)
{
    static const struct {
        const char *value, *name;
    } rows[] = {
        {"'rank':0,'basis':''", "the basis is ignored"},
        {"'phi_layer':0", "the input of phi_layer"},
        {"'mean':'AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=='",
         "mean is not subtracted"},
    };

    for (size_t i = 0; i < CF_COUNT(rows); i++) {
        cf_trial *const trial = test_tiny_case(scope, "cmf/route/by-basis");
        cJSON *const header = cf_json_copy(scope, test_tiny_request(trial)->file->cmf->header);
        cJSON *const request = cf_json_copy(scope, trial->request), *skill;

        cJSON_ArrayForEach (skill, cJSON_GetObjectItemCaseSensitive(header, "skills"))
            cf_json_put_literal(scope, cJSON_GetObjectItemCaseSensitive(skill, "selection"), rows[i].value);
        cf_json_put_text(request, "file", test_with_header(trial, header));
        assert_contains(
            submit(trial, cf_serve_request(scope, trial->ops, request), CF_ARITHMETIC_F32).mistake,
            rows[i].name);
    }
}

TEST(a_set_is_held_to_its_count_of_tensors)
{
    assert_int_equal(submit_literal(scope, "cmf/shard-set/whole", "'tensor_count':21").outcome,
                     CF_OUTCOME_PASS);
    assert_contains(submit_literal(scope, "cmf/shard-set/whole", "'tensor_count':7").happened, "it is 7");
}
