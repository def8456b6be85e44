#include "conformance/run/exam.h"

#include "base/clock.h"
#include "base/file.h"
#include "conformance/cases/shared/profiles.h"
#include "conformance/coverage/golden.h"
#include "conformance/run/handout.h"
#include "conformance/run/judge.h"
#include "conformance/run/suspects.h"
#include "conformance/wording.h"

struct cf_exam {
    cf_scope *scope;
    cf_examiner *examiner;
    const cf_case *test;
    const cf_operation *ops[2];
    size_t op_count;
    cf_trial *trial;    /* NULL if the case is no longer worth asking */
    const char *folder; /* the implementation's */
    const cf_handout *handout;
    uint64_t size;

    cf_sitting *sitting;
    cJSON *sent;
    const char *altered;
    bool was_accepted;
};

/* A container case goes to both open and verify, since a mistake may be in only one of them. */
static size_t operations_for(const cf_examiner *examiner, const cf_case *test, const cf_operation *ops[2])
{
    const cf_implementation *const implementation = examiner->implementation;
    const cf_operation *const other =
        test->op == &cf_operation_open ? &cf_operation_verify : &cf_operation_open;
    const bool suits_command =
        !examiner->run->is_adapter && test->op->suits_file_mode && cf_run_names(examiner->run, test->profile);
    size_t count = 0;

    if (!implementation->reads[test->format])
        return 0;
    if (suits_command || cf_implementation_has(implementation, test->op))
        ops[count++] = test->op;
    if (cf_is_container_op(test->op) && cf_implementation_has(implementation, other))
        ops[count++] = other;
    return count;
}

bool cf_can_examine(const cf_examiner *examiner, const cf_case *test)
{
    const cf_operation *ops[2];

    return operations_for(examiner, test, ops) > 0;
}

static bool has(const cf_exam *exam, const cf_operation *op)
{
    return cf_implementation_has(exam->examiner->implementation, op);
}

/* A validator is held to what `check` finds; a reader that only opens, to what opening can find. */
static bool has_error(const cf_exam *exam)
{
    cf_trial *const trial = exam->trial;
    cf_report *const report = cf_report_new(exam->scope, trial->file);

    if (!cf_is_container_op(exam->test->op) || has(exam, &cf_operation_verify))
        return cf_case_findings(trial)->totals[CF_ERROR] > 0;
    cf_container_read(exam->scope, report, exam->test->format, cf_file_map(exam->scope, trial->file),
                      &(cf_reading){.ops = trial->ops, .depth = CF_DEPTH_OPEN});
    return report->totals[CF_ERROR] > 0;
}

/* The trial gets a case of its own, which must be rejected by the deepest operation that there is. */
static void apply_strictness(cf_exam *exam)
{
    const bool pins_key =
        cf_json_get(exam->trial->request, "key"); /* which the protocol does not ask of it */

    if (exam->test->expect != CF_EXPECT_EITHER || exam->test->op->out_name || pins_key || !has_error(exam))
        return;

    cf_case *const strict = CF_NEW(exam->scope, cf_case, 1);
    *strict = *exam->test;
    strict->expect = CF_EXPECT_REJECT;
    if (cf_is_container_op(strict->op))
        strict->op = has(exam, &cf_operation_verify) ? &cf_operation_verify : &cf_operation_open;
    exam->trial->test = strict;
}

static void remove_folder(void *folder)
{
    cf_folder_remove(folder);
}

static const char *numbered_folder(cf_scope *scope, const char *parent, size_t number)
{
    char *const folder = cf_sprintf(scope, "%s/%04zu", parent, number);

    cf_defer(scope, remove_folder, folder);
    return folder;
}

/* The folder's number does not tell which case it holds. A judge may read the case's files, so there the
 * implementation gets copies. */
cf_exam *cf_exam_prepare(cf_scope *scope, cf_examiner *examiner, const cf_case *test)
{
    cf_exam *const exam = CF_NEW(scope, cf_exam, 1);
    const size_t number = ++examiner->folders;
    struct stat file = {0};

    *exam = (cf_exam){.scope = scope, .examiner = examiner, .test = test};
    exam->op_count = operations_for(examiner, test, exam->ops);
    if (cf_patience_timeout(examiner->patience, test, exam->ops[0]) == 0)
        return exam;
    exam->folder = numbered_folder(scope, examiner->implementation->folder, number);

    cf_trial *const trial = exam->trial = cf_trial_build(
        scope, test, test->op->judge ? numbered_folder(scope, examiner->own_folder, number) : exam->folder);
    exam->handout = cf_handout_of(scope, trial->folder);
    if (trial->folder != exam->folder)
        cf_handout_write(exam->handout, exam->folder);
    if (trial->out)
        trial->out = cf_sprintf(scope, "%s%s", exam->folder, trial->out + strlen(trial->folder));
    stat(trial->file, &file);
    exam->size = (uint64_t)file.st_size;
    if (examiner->run->is_strict)
        apply_strictness(exam);
    exam->sent = cf_json_put_array(cf_json_new_object(scope), "requests");
    return exam;
}

static cf_result skipped(const cf_case *test, const cf_operation *op)
{
    return (cf_result){.test = test,
                       .op = op,
                       .outcome = CF_OUTCOME_SKIPPED,
                       .happened = "not run, after too many time-outs"};
}

typedef struct {
    cf_reply reply;
    double seconds;
    bool was_asked;
} exchange;

/* Whatever the implementation does to its files, the next request finds them as they were. */
static exchange send(cf_exam *exam, const cJSON *arguments, const cf_operation *op)
{
    const cf_examiner *const examiner = exam->examiner;
    cJSON *const request = cf_with_paths_moved(exam->scope, arguments, exam->trial->folder, exam->folder);
    cf_question question = {.request = request,
                            .timeout = cf_patience_timeout(examiner->patience, exam->test, op),
                            .needs_fresh_process = exam->sitting->needs_fresh_process && !exam->sent->child};
    const cJSON *earlier;

    if (question.timeout == 0)
        return (exchange){.was_asked = false};
    cf_json_put_text(request, "op", op->name);
    if (exam->trial->earlier && op == exam->test->op && !exam->sitting->omits_earlier)
        question.earlier =
            cf_with_paths_moved(exam->scope, exam->trial->earlier, exam->trial->folder, exam->folder);
    cJSON_ArrayForEach (earlier, question.earlier)
        if (cf_implementation_takes(examiner->implementation, earlier))
            cf_json_put_copy(exam->sent, NULL, earlier);
    cf_json_put_copy(exam->sent, NULL, request);

    cf_reply reply = cf_slot_ask(exam->scope, examiner->implementation, exam->sitting->slot, &question);
    const bool is_timeout = reply.status == CF_REPLY_TIMEOUT;
    const char *const altered = cf_handout_altered(exam->handout, exam->folder);

    exam->sitting->process = cf_slot_process(exam->sitting->slot);
    cf_patience_note_answer(examiner->patience, exam->test, op, is_timeout,
                            is_timeout ? question.timeout : question.seconds);
    if (is_timeout && question.timeout < examiner->implementation->command.timeout)
        reply.summary = cf_sprintf(exam->scope, "%s (the wait was cut after other time-outs)", reply.summary);
    if (altered) {
        exam->altered = altered;
        cf_handout_write(exam->handout, exam->folder);
    }
    return (exchange){reply, question.seconds, true};
}

static void end_turn(cf_sitting *sitting)
{
    cf_scope_free(sitting->turn);
    sitting->turn = NULL;
}

static cf_result judge(cf_exam *exam, const cf_operation *op, const cf_reply *reply)
{
    cf_patience *const patience = exam->examiner->patience;
    const bool names_mistake = !exam->sitting->is_repeat && cf_patience_allows(patience, CF_NAMING);
    const double started = cf_seconds();
    cf_result result = (names_mistake ? cf_judge : cf_judge_briefly)(exam->trial, op, reply);

    if (result.outcome != CF_OUTCOME_FAIL || reply->status != CF_REPLY_OK || !op->judge)
        return result;
    cf_patience_spend(patience, CF_NAMING, cf_seconds() - started);
    if (cf_handout_altered(exam->handout, exam->trial->folder))
        cf_leave_unjudged(exam->scope, &result, "the judge's own copy of the files has changed");
    return result;
}

static cf_result ask(cf_exam *exam, const cf_operation *op)
{
    const exchange answer = send(exam, exam->trial->request, op);

    if (!answer.was_asked)
        return skipped(exam->test, op);
    exam->was_accepted |= answer.reply.status == CF_REPLY_OK;
    if (answer.reply.status == CF_REPLY_OK && op->judge)
        end_turn(exam->sitting);

    cf_result result = judge(exam, op, &answer.reply);
    result.seconds = answer.seconds;
    return result;
}

/* A reader that lacks a dtype or a feature must reject the file, and a command has no other way to say so. */
static bool may_lack_feature(cf_exam *exam, const cf_result *result)
{
    const cf_case *const test = exam->test;

    if (result->outcome != CF_OUTCOME_FAIL || !result->is_refusal || test->expect != CF_EXPECT_ACCEPT ||
        test->profile->is_container)
        return false;
    if (test->needs_feature || cf_is_container_op(test->op) || !exam->examiner->run->is_adapter)
        return true;

    const cf_operation *const opener =
        has(exam, &cf_operation_open) ? &cf_operation_open : &cf_operation_verify;
    return has(exam, opener) &&
           cf_ends_with(exam->trial->file, cf_format_names[test->format]) /* and not a converter's source */
           && ask(exam, opener).is_refusal;
}

static bool has_broken_down(const cf_result *result)
{
    return result->outcome == CF_OUTCOME_CRASH || result->outcome == CF_OUTCOME_TIMEOUT;
}

/* Any answer will do, but a crash or a hang becomes the result. Gives the reply's body, if that is "ok". */
static const cJSON *follow_up(cf_exam *exam, const cf_operation *op, const char *tensor, cf_result *result)
{
    cJSON *const request = cf_json_copy(exam->scope, exam->trial->request);

    if (!has(exam, op) || has_broken_down(result))
        return NULL;
    if (tensor) {
        const char *const out = cf_trial_path(exam->trial, op->out_name);

        cf_folder_remove(out);
        cf_json_put_text(request, "tensor", tensor);
        cf_json_put_text(request, "out", out);
    }

    const exchange answer = send(exam, request, op);
    const cf_reply *const reply = &answer.reply;
    if (answer.was_asked && (reply->status == CF_REPLY_CRASH || reply->status == CF_REPLY_TIMEOUT))
        *result = (cf_result){
            .op = op,
            .outcome = reply->status == CF_REPLY_CRASH ? CF_OUTCOME_CRASH : CF_OUTCOME_TIMEOUT,
            .expected = cf_sprintf(exam->scope, "any answer%s%.200s, or else a refusal to open the file",
                                   tensor ? " for " : "", tensor ? tensor : ""),
            .happened = cf_sprintf(exam->scope, "it accepted the file, and then: %s", reply->summary),
            .message = reply->message,
            .seconds = answer.seconds};
    return answer.was_asked && reply->status == CF_REPLY_OK ? reply->body : NULL;
}

/* A reader that lets a fault in must be able to live with it. */
static void use_faulty_file(cf_exam *exam, cf_result *result)
{
    const cJSON *const listed = cf_json_get(follow_up(exam, &cf_operation_list, NULL, result), "tensors");
    size_t count = 0;
    const char **const names = has(exam, &cf_operation_dequantize)
                                   ? cf_suspect_tensors(exam->scope, exam->trial, listed, &count)
                                   : NULL;

    for (size_t i = 0; i < count; i++)
        follow_up(exam, &cf_operation_dequantize, names[i], result);
}

/* How much a result says, where two operations answered one case. */
static int weight(const cf_result *result)
{
    static const int weights[CF_OUTCOME_COUNT] = {
        [CF_OUTCOME_UNSCORED] = 0, [CF_OUTCOME_SKIPPED] = 2, [CF_OUTCOME_UNSUPPORTED] = 2,
        [CF_OUTCOME_PASS] = 1,     [CF_OUTCOME_FAIL] = 3,    [CF_OUTCOME_CRASH] = 3,
        [CF_OUTCOME_TIMEOUT] = 3};
    return weights[result->outcome];
}

static cf_result ask_all(cf_exam *exam)
{
    cf_result result = ask(exam, exam->ops[0]);

    if (exam->op_count > 1 && !cf_is_failure(&result) && result.outcome != CF_OUTCOME_SKIPPED) {
        const cf_result second = ask(exam, exam->ops[1]);

        if (weight(&second) > weight(&result))
            result = second;
    }
    if (may_lack_feature(exam, &result)) {
        /* A command has no other way to refuse a size, whatever it made of the twin. */
        result.may_lack_feature =
            exam->examiner->run->is_adapter || !cf_is_sizes_profile(exam->test->profile);
        result.outcome = CF_OUTCOME_UNSUPPORTED;
    }
    if (cf_is_container_op(exam->test->op) && exam->test->expect != CF_EXPECT_ACCEPT && exam->was_accepted)
        use_faulty_file(exam, &result);
    return result;
}

static const char *without_folders(const cf_exam *exam, const char *text)
{
    cf_scope *const scope = exam->scope;

    if (!text)
        return NULL;
    text = cf_replace(scope, text, cf_trial_path(exam->trial, ""), "");
    return cf_replace(scope, text, cf_sprintf(scope, "%s/", exam->folder), "");
}

cf_result cf_exam_sit(cf_exam *exam, cf_sitting *sitting)
{
    cf_scope *const scope = exam->scope;

    exam->sitting = sitting;

    cf_result result = exam->trial ? ask_all(exam) : skipped(exam->test, exam->ops[0]);
    end_turn(sitting);
    if (!exam->trial)
        return result;
    result.test = exam->test;
    result.is_strict = exam->trial->test != exam->test;
    result.size = exam->size;
    result.altered = exam->altered;
    result.happened = without_folders(exam, result.happened);
    result.message = without_folders(exam, result.message);
    result.sent = cf_json_print(scope, cf_with_paths_moved(scope, exam->sent, exam->folder, CF_CASE_FOLDER));
    return result;
}
