#include "conformance/runner/judge.h"

#include "base/text.h"

const char *const cf_outcome_names[] = {"pass",         "fail",        "crash",    "timeout",
                                        "inconclusive", "unsupported", "unscored", "skipped"};

bool cf_is_container_op(const cf_operation *op)
{
    return op == &cf_operation_open || op == &cf_operation_verify;
}

/* Whatever open must reject, verify must; and open may check all that verify does, so both must accept the
 * same files. Only a fault that takes a checksum to see is left open. */
static cf_expectation expectation(const cf_case *test, const cf_operation *op)
{
    const bool may_go_unseen = test->op == &cf_operation_verify && op == &cf_operation_open;

    return may_go_unseen && test->expect == CF_EXPECT_REJECT ? CF_EXPECT_EITHER : test->expect;
}

static const char *expectation_text(cf_scope *scope, const cf_case *test, const cf_operation *op)
{
    switch (expectation(test, op)) {
    case CF_EXPECT_ACCEPT:
        return test->may_refuse ? "the right answer, or a refusal"
               : op->judge      ? "the right answer"
                                : "accept";
    case CF_EXPECT_REJECT:
        return test->error_classes ? cf_sprintf(scope, "reject (class %s)",
                                                cf_replace_all(scope, test->error_classes, " ", " or "))
                                   : "reject";
    default:
        return "accept or reject";
    }
}

static bool has_right_class(cf_scope *scope, const cf_case *test, const cf_reply *reply)
{
    size_t count;

    if (!test->error_classes || !reply->error_class)
        return true;

    char **const classes = cf_split(scope, test->error_classes, " ", &count);
    for (size_t i = 0; i < count; i++)
        if (strcasecmp(classes[i], reply->error_class) == 0)
            return true;
    return false;
}

typedef struct {
    cf_trial *trial;
    const cf_reply *reply;
    cf_mismatch mismatch;
    const char *mistake;
    bool is_right;
} judging;

static void call_judge(cf_scope *unused, void *arg)
{
    judging *const answer = arg;

    (void)unused;
    answer->is_right = answer->trial->test->op->judge(answer->trial, answer->reply, &answer->mismatch);
}

static void call_name_mistake(cf_scope *unused, void *arg)
{
    judging *const answer = arg;

    (void)unused;
    answer->mistake = answer->trial->test->op->name_mistake(answer->trial, answer->reply);
}

void cf_leave_unjudged(cf_scope *scope, cf_result *result, const char *trouble)
{
    result->outcome = CF_OUTCOME_INCONCLUSIVE;
    result->is_unjudged = true;
    result->happened = cf_sprintf(scope, "its answer could not be judged: %s", trouble);
}

static void judge_answer(cf_trial *trial, const cf_reply *reply, bool names_mistake, cf_result *result)
{
    judging answer = {.trial = trial, .reply = reply};
    cf_error error;

    trial->broken = NULL;
    if (cf_try(&error, call_judge, &answer) > CF_INVALID) {
        cf_leave_unjudged(trial->scope, result, error.message);
        return;
    }
    if (answer.is_right)
        return;
    result->outcome = answer.mismatch.cannot_tell     ? CF_OUTCOME_UNSCORED
                      : answer.mismatch.lacks_feature ? CF_OUTCOME_UNSUPPORTED
                                                      : CF_OUTCOME_FAIL;
    if (error.status != CF_OK) { /* what it left in the case's folder could not even be read */
        result->happened = cf_sprintf(trial->scope, "%s", error.message);
        result->broken = trial->broken;
        return;
    }
    result->expected = answer.mismatch.expected;
    result->happened = answer.mismatch.happened;
    if (names_mistake && trial->test->op->name_mistake && cf_try(&error, call_name_mistake, &answer) == CF_OK)
        result->mistake = answer.mistake;
}

static cf_outcome outcome_of(cf_scope *scope, const cf_case *test, cf_expectation expect,
                             const cf_reply *reply)
{
    if (reply->status == CF_REPLY_CRASH)
        return CF_OUTCOME_CRASH;
    if (reply->status == CF_REPLY_TIMEOUT)
        return CF_OUTCOME_TIMEOUT;
    if ((reply->status == CF_REPLY_UNSUPPORTED && !test->profile->is_container) ||
        (reply->status != CF_REPLY_OK && test->may_refuse))
        return CF_OUTCOME_UNSUPPORTED;
    if (expect == CF_EXPECT_EITHER)
        return CF_OUTCOME_UNSCORED;
    if (reply->status == CF_REPLY_OK)
        return expect == CF_EXPECT_ACCEPT ? CF_OUTCOME_PASS : CF_OUTCOME_FAIL;
    return expect == CF_EXPECT_REJECT && has_right_class(scope, test, reply) ? CF_OUTCOME_PASS
                                                                             : CF_OUTCOME_FAIL;
}

static cf_result judge(cf_trial *trial, const cf_operation *op, const cf_reply *reply, bool names_mistake)
{
    const cf_case *const test = trial->test;
    cf_result result = {
        .test = test,
        .op = op,
        .outcome = outcome_of(trial->scope, test, expectation(test, op), reply),
        .expected = expectation_text(trial->scope, test, op),
        .happened = reply->error_class && reply->status != CF_REPLY_OK
                        ? cf_sprintf(trial->scope, "%s (class %.80s)", reply->summary, reply->error_class)
                        : reply->summary,
        .message = reply->message,
        .is_refusal = reply->status == CF_REPLY_REJECT || reply->status == CF_REPLY_UNSUPPORTED,
    };

    result.has_traceback = result.is_refusal && reply->has_traceback;
    if (result.outcome == CF_OUTCOME_PASS && reply->status == CF_REPLY_OK && op->judge)
        judge_answer(trial, reply, names_mistake, &result);
    return result;
}

cf_result cf_judge(cf_trial *trial, const cf_operation *op, const cf_reply *reply)
{
    return judge(trial, op, reply, true);
}

cf_result cf_judge_briefly(cf_trial *trial, const cf_operation *op, const cf_reply *reply)
{
    return judge(trial, op, reply, false);
}

void cf_judge_by_twin(cf_scope *scope, cf_result *result, const cf_result *twin)
{
    if (!twin || !result->is_refusal)
        return;

    const bool was_scored = result->outcome == CF_OUTCOME_PASS || result->outcome == CF_OUTCOME_FAIL;
    const bool is_twin_accepted = twin->outcome == CF_OUTCOME_PASS || twin->is_unjudged ||
                                  (twin->outcome == CF_OUTCOME_FAIL && !twin->is_refusal);
    const bool must_reject = result->test->expect == CF_EXPECT_REJECT || result->is_strict;
    if (must_reject && was_scored && !is_twin_accepted) {
        result->outcome = CF_OUTCOME_INCONCLUSIVE;
        result->happened = cf_sprintf(scope, "%s, but the valid twin %s was not accepted: %s",
                                      result->happened, twin->test->id, twin->happened);
    }
    /* Where the twin passes, "unsupported" is this file's refusal, and not a feature that is lacking. */
    const bool is_refusal_right =
        result->test->may_refuse || (must_reject && result->outcome == CF_OUTCOME_UNSUPPORTED);
    if (is_refusal_right && twin->outcome == CF_OUTCOME_PASS)
        result->outcome = CF_OUTCOME_PASS;
    if (result->may_lack_feature && twin->outcome == CF_OUTCOME_PASS) {
        result->outcome = CF_OUTCOME_FAIL;
        result->happened = cf_sprintf(scope, "%s, though it passed %s, which needs the same",
                                      result->happened, twin->test->id);
    }
}
