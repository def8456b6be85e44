/* The dtype cases: that each shows what it says, and that together they catch every known mistake. */
#include "tests/support/cases.h"
#include "base/file.h"
#include "base/text.h"
#include "conformance/runner/judge.h"
#include "conformance/suite/dtypes/answer.h"
#include "conformance/suite/dtypes/mistakes.h"
#include "conformance/suite/dtypes/probe.h"
#include "tests/support/test.h"
#include "validator/check.h"

static bool is_dtype_clause(cf_clause_id clause)
{
    return clause >= P64_PAYLOAD_SIZE && clause <= FILE_VALUES_UNSCANNED;
}

/* What is said of a probe whatever else is true of it. */
static bool is_incidental(cf_clause_id clause)
{
    return clause == CMF_PAYLOAD_NEWER || clause == CMF_TENSOR_SMALL_QUANTISED ||
           clause == MODEL_TENSOR_UNUSED || cf_clauses[clause].severity == CF_NOTE;
}

static void assert_raises_only_its_clause(cf_scope *scope, const cf_case *test)
{
    const cf_report *const report =
        cf_check_file(scope, test_build(scope, test)->file, &(cf_check_options){.ops = &test_fast_ops})
            .report;

    if (test->expect != CF_EXPECT_ACCEPT && !report->raised[test->clauses[0]])
        test_fail("%s does not show what it says", test->id);
    for (const cf_finding *f = report->findings; f < report->findings + report->finding_count; f++)
        if (f->clause == test->clauses[0]
                ? test->expect == CF_EXPECT_ACCEPT && cf_clauses[f->clause].readers != CF_READERS_ACCEPT
                : !is_incidental(f->clause))
            test_fail("%s raises %s", test->id, cf_finding_text(scope, f));
}

TEST(each_payload_case_raises_its_own_clause_alone)
{
    const cf_suite *const suite = test_suite();
    size_t count = 0;

    for (const cf_case *test = suite->cases; test < suite->cases + suite->count; test++) {
        if (test->op != &cf_operation_open || !is_dtype_clause(test->clauses[0]) ||
            !strstr(test->id, "/payload/"))
            continue;

        CF_SCRATCH(own, scope);
        assert_raises_only_its_clause(own, test);
        count++;
    }
    assert_true(count > 200);
}

static cf_result judge_values(cf_trial *trial, const float *values, uint64_t count)
{
    cf_trial_put_file(trial, cf_path_name(trial->out),
                      (cf_span){(const uint8_t *)values, count * sizeof *values});
    return cf_judge(trial, trial->test->op, &(cf_reply){.status = CF_REPLY_OK, .message = ""});
}

/* Whether some scored case fails the mistake, and names it. */
static bool is_caught(cf_scope *scope, const cf_suite *suite, const cf_mistake *mistake,
                      const cf_dtype *dtype)
{
    static const char *const variants[] = {"matrix",     "subnormal-scales", "extreme-scales", "tail-1",
                                           "every-code", "non-finite",       "finite"};

    for (size_t i = 0; i < CF_COUNT(variants); i++) {
        const cf_case *const test =
            cf_suite_find(suite, cf_dtype_case_id(&(cf_suite){.scope = scope}, cf_dtype_format(dtype),
                                                  "dequantize", dtype, variants[i]));
        uint64_t first;

        if (!test || test->expect != CF_EXPECT_ACCEPT)
            continue;

        const cf_payload payload = cf_probe_tensor(scope, test->data, CF_PROBE_NAME).payload;
        const float *const wrong = cf_decode_mistakenly(scope, mistake, &payload);
        if (cf_count_wrong(&payload, cf_decode_all(scope, &payload), wrong, &first) > 0 &&
            cf_find_mistake(scope, &payload, wrong) == mistake)
            return true;
    }
    return false;
}

TEST(every_known_mistake_fails_a_case_that_names_it)
{
    const cf_suite *const suite = test_suite();
    const cf_mistake *mistake;
    const cf_dtype *dtype;

    for (size_t m = 0; (mistake = cf_mistake_at(m)); m++) {
        for (size_t d = 0; (dtype = cf_dtype_at(d)); d++) {
            CF_SCRATCH(own, scope);

            if (dtype->decode && cf_mistake_applies(mistake, dtype) && !is_caught(own, suite, mistake, dtype))
                test_fail("no case of %s shows that %s", dtype->name, mistake->phrase);
        }
    }
}

TEST(a_wrong_answer_is_named_or_else_located)
{
    cf_trial *const trial = test_case(scope, "cmf/dequantize/q4_tiled/matrix");
    const cf_payload *const payload = &((const cf_tensor *)trial->expected)->payload;
    const uint64_t count = cf_payload_elements(payload);
    float *const values = cf_decode_all(scope, payload);
    float *const swapped = cf_decode_all(scope, payload);

    assert_int_equal(judge_values(trial, values, count).outcome, CF_OUTCOME_PASS);
    assert_int_equal(judge_values(trial, values, count - 1).outcome, CF_OUTCOME_FAIL);
    for (uint64_t i = 0; i < count; i++)
        swapped[i] = values[i ^ 1];
    assert_contains(judge_values(trial, swapped, count).mistake, "nibbles of a byte are swapped");

    values[400] += 0.001f;
    const cf_result result = judge_values(trial, values, count);
    assert_null(result.mistake);
    assert_contains(result.expected, "element 400 (row 1, column 48)");
    assert_contains(result.expected, cf_sprintf(scope, "block 12: %s at byte 216",
                                                cf_hex(scope, (cf_span){payload->data + 216, 18})));
    assert_contains(result.happened, "1 of 2464 elements differ");
}

TEST(values_for_an_unknown_dtype_are_a_guess)
{
    cf_trial *const trial = test_case(scope, "p64/dequantize/f32/unknown-dtype");
    const cf_tensor *const tensor = trial->expected;

    assert_int_equal(
        judge_values(trial, (const float *)tensor->payload.data, cf_tensor_elements(tensor)).outcome,
        CF_OUTCOME_FAIL);
}

/* Answers with the right list, but for one change to its text. */
static cf_result judge_list(cf_trial *trial, const char *right, const char *given)
{
    cJSON *const entry = cf_json_new_object(trial->scope);

    cf_operation_list.export(trial, entry);

    const char *const text = cf_replace_all(
        trial->scope, cf_json_print(trial->scope, cf_json_get(entry, "expected")), right, given);
    return cf_judge(trial, &cf_operation_list,
                    &(cf_reply){.status = CF_REPLY_OK, .body = test_parse_json(trial->scope, text)});
}

TEST(a_list_must_be_as_stored)
{
    cf_trial *const trial = test_case(scope, "p64/list/ranks");

    assert_int_equal(judge_list(trial, "[40]", "[40,0,0,0]").outcome, CF_OUTCOME_PASS);
    assert_contains(judge_list(trial, "[40,1]", "[40]").expected, "probe.b, of dtype 1 and shape [40, 1]");
    assert_contains(judge_list(trial, "\"dtype\":1,", "\"dtype\":\"F16\",").mistake,
                    "not given as the number");
    assert_contains(judge_list(trial, "}]", "},{}]").expected, "25 tensors");
    assert_contains(judge_list(trial, "tensors", "names").happened, "no array");
}
