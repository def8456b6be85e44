/* Both engines against what transformers and cortiq computed (golden/make_forward.py). */
#include "base/text.h"
#include "conformance/runner/serve.h"
#include "conformance/suite/forward/logits.h"
#include "kernels/math.h"
#include "sources/cmf/arch.h"
#include "sources/hf/config.h"
#include "tests/support/test.h"
#include "tests/support/tiny.h"

#include <math.h>

#define REFERENCE_TOLERANCE 2e-4
#define ROUNDED_TOLERANCE 5e-3 /* where the model rounds to f16, and the least error can tip a value */

static const cJSON *answers(cf_scope *scope)
{
    return cf_json_get(cf_json_read_file(scope, "golden/forward.json"), "answers");
}

static void expect_logits(const cf_trial *trial, const cJSON *answer)
{
    const cf_model_request *const r = test_tiny_request(trial);
    const cf_math engines[] = {cf_reference_math(), cf_fast_math(1)};
    const size_t vocab = r->model->settings.vocab;
    float *const expected = CF_NEW(r->scope, float, vocab);

    for (size_t e = 0; e < CF_COUNT(engines); e++) {
        const float *const logits = test_logits(trial, r, &engines[e]);
        const cJSON *row = cf_json_get(answer, "logits")->child;

        CF_EACH_JSON (position, cf_json_get(answer, "positions")) {
            assert_int_equal(cJSON_GetArraySize(row), vocab);
            for (size_t i = 0; i < vocab; i++)
                expected[i] = (float)cJSON_GetArrayItem(row, (int)i)->valuedouble;
            assert_within(
                expected, logits + (size_t)position->valueint * vocab, vocab,
                r->model->settings.rounds_rotated_inputs ? ROUNDED_TOLERANCE
                : e == 0                                 ? REFERENCE_TOLERANCE
                                                         : 0.002 * cf_root_mean_square(expected, vocab),
                cf_sprintf(r->scope, "%s, against %s", trial->test->id, cf_json_text(answer, "source")));
            row = row->next;
        }
    }
}

static void expect_reply(const cf_trial *trial, const cJSON *answer)
{
    const cJSON *const reply = cf_serve_request(trial->scope, trial->ops, trial->request);

    if (cf_json_get(answer, "skill"))
        assert_string_equal(cf_json_text(reply, "skill"), cf_json_text(answer, "skill"));
    if (cf_json_get(answer, "ids"))
        assert_string_equal(cf_json_print(trial->scope, cf_json_get(reply, "ids")),
                            cf_json_print(trial->scope, cf_json_get(answer, "ids")));
    CF_EACH_JSON (error, cf_json_get(answer, "errors"))
        assert_true(fabs(cf_json_number(cf_json_get(reply, "errors"), error->string, NAN) -
                         error->valuedouble) < 1e-4);
}

TEST(each_case_has_the_outside_answer)
{
    CF_EACH_JSON (answer, answers(scope)) {
        CF_SCRATCH(turn, scope);
        const cf_trial *const trial = test_case(turn, cf_json_text(answer, "case"));

        if (!cf_json_get(answer, "logits"))
            expect_reply(trial, answer);
        else if (!cJSON_IsTrue(cf_json_get(answer, "only_by_config")))
            expect_logits(trial, answer);
    }
}

TEST(a_config_written_out_as_arch_means_what_it_does_to_transformers)
{
    size_t configs = 0;

    CF_EACH_JSON (answer, answers(scope)) {
        if (!cf_json_get(answer, "config"))
            continue;

        CF_SCRATCH(turn, scope);
        const cf_trial *const trial = test_case(turn, cf_json_text(answer, "case"));
        cf_report *const report = cf_report_new(turn, trial->test->id);
        const cf_settings settings = cf_settings_from_config(turn, report, cf_json_get(answer, "config"));

        cf_require_runnable(report);
        cf_json_put_text(trial->request, "file", test_with_arch(trial, cf_settings_to_arch(turn, &settings)));
        expect_logits(trial, answer);
        configs++;
    }
    assert_true(configs > 30);
}

TEST(no_scored_answer_rests_on_the_reference_alone)
{
    const cf_suite *const suite = test_suite();
    const cJSON *const all = answers(scope);

    for (const cf_case *test = suite->cases; test < suite->cases + suite->count; test++) {
        const bool runs = test->op->judge == cf_judge_logits || test->op == &cf_operation_generate ||
                          test->op == &cf_operation_route;

        if (runs && !test->is_stress && test->expect == CF_EXPECT_ACCEPT &&
            !cf_json_find(all, "case", test->id))
            test_fail("golden/forward.json has no answer to %s", test->id);
    }
}

/* By case id. The survey's threads only read it. */
static const cJSON *stress_answers;

/* transformers' mask for a window takes memory in the square of the positions. */
enum { MOST_TOKENS = 10000 };

static void require_logits(cf_trial *trial, const cJSON *last)
{
    const cf_logit_table table = cf_trial_logits(trial, NULL);
    const size_t ids[] = {0, table.vocab / 2, table.vocab - 1};
    const float *const row = table.values + (table.rows - 1) * table.vocab;
    double gap = 0;

    for (size_t i = 0; i < CF_COUNT(ids); i++)
        gap = fmax(gap, fabs(row[ids[i]] - cJSON_GetArrayItem(last, (int)i)->valuedouble));
    if (!(gap <= cf_usual_tolerance(&table, CF_ARITHMETIC_F32) / 4) &&
        !(gap <= cf_case_tolerance(trial->test, &table, 0, CF_ARITHMETIC_F32) / 4))
        cf_fail(CF_INVALID, "a logit is %g from transformers'", gap);
}

static void require_outside_answer(cf_trial *trial)
{
    const cJSON *const answer = cf_json_find(stress_answers, "case", trial->test->id);

    if (!answer && cJSON_GetArraySize(cf_json_get(trial->request, "tokens")) > MOST_TOKENS)
        return;
    if (!answer)
        cf_fail(CF_INVALID, "golden/stress.json has no answer to it");
    if (cf_json_get(answer, "last")) {
        require_logits(trial, cf_json_get(answer, "last"));
        return;
    }

    cJSON *const reply = cf_json_copy(trial->scope, answer);
    const cJSON *best = cf_json_get(answer, "errors") ? cf_json_get(answer, "errors")->child : NULL;
    for (const cJSON *error = best; error; error = error->next)
        best = error->valuedouble < best->valuedouble ? error : best;
    if (best)
        cf_json_put_text(reply, "skill", best->string);

    const cf_result result = test_submit(trial, reply, CF_ARITHMETIC_F32);
    if (result.outcome != CF_OUTCOME_PASS)
        cf_fail(CF_INVALID, "transformers' answer is judged wrong: %s", result.happened);
}

TEST(each_stress_case_has_the_outside_answer)
{
    stress_answers = cf_json_get(cf_json_read_file(scope, "golden/stress.json"), "answers");
    test_each_stress_case(scope, require_outside_answer);
}
