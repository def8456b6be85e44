/* The judges: they fail and name each of the usual mistakes. */
#include "base/json_literal.h"
#include "conformance/suite/forward/logits.h"
#include "tests/support/test.h"
#include "tests/support/tiny.h"

#include <math.h>

static cf_result submit_mistake(cf_scope *scope, const cf_model_mistake *mistake, cf_arithmetic arithmetic)
{
    cf_trial *const trial = test_case(scope, mistake->shown_by);
    const cf_logit_table wrong = cf_trial_logits(trial, mistake);

    return test_submit_logits(trial, wrong.values, wrong.rows * wrong.vocab, arithmetic);
}

TEST(each_mistake_fails_its_case_and_is_named_even_at_the_widest_tolerance)
{
    for (const cf_model_mistake *const *family = cf_model_mistakes; *family; family++)
        for (const cf_model_mistake *mistake = *family; mistake->name; mistake++) {
            CF_SCRATCH(turn, scope);
            const cf_result result = submit_mistake(turn, mistake, CF_ARITHMETIC_INT8);

            if (result.outcome != CF_OUTCOME_FAIL || !result.mistake ||
                strcmp(result.mistake, mistake->name) != 0)
                test_fail("\"%s\" gave %s, and \"%s\"", mistake->name, cf_outcome_names[result.outcome],
                          result.mistake);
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
    const cf_result result = test_submit_logits(test_case(scope, "cmf/forward/plain"), logits,
                                                CF_COUNT(logits), CF_ARITHMETIC_INT8);

    assert_int_equal(result.outcome, CF_OUTCOME_FAIL);
    assert_null(result.mistake);
    assert_contains(result.expected, "at position 0, logit 0");
    assert_int_equal(
        test_submit_logits(test_case(scope, "cmf/forward/plain"), logits, 48, CF_ARITHMETIC_F32).outcome,
        CF_OUTCOME_FAIL);
}

static cf_result submit_literal(cf_scope *scope, const char *id, const char *members)
{
    return test_submit(test_case(scope, id), cf_json_put_literal(scope, cf_json_new_object(scope), members),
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
        cf_trial *const trial = test_case(scope, "cmf/route/by-basis");
        const cJSON *const reply = test_served_with_selection(trial, rows[i].value);

        assert_contains(test_submit(trial, reply, CF_ARITHMETIC_F32).mistake, rows[i].name);
    }
}

TEST(a_set_is_held_to_its_count_of_tensors)
{
    assert_int_equal(submit_literal(scope, "cmf/shard-set/whole", "'tensor_count':21").outcome,
                     CF_OUTCOME_PASS);
    assert_contains(submit_literal(scope, "cmf/shard-set/whole", "'tensor_count':7").happened, "it is 7");
}
