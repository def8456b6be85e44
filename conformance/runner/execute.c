#include "conformance/runner/execute.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "conformance/coverage/golden.h"
#include "conformance/runner/editions.h"
#include "conformance/runner/judge.h"
#include "conformance/runner/snapshot.h"
#include "conformance/runner/suspects.h"
#include "conformance/suite/profiles.h"

#include <sys/statvfs.h>

struct cf_prepared_case {
    cf_scope *scope;
    cf_executor *executor;
    const cf_case *test;
    const cf_operation *ops[2];
    size_t op_count;
    cf_trial *trial;    /* NULL if the case is no longer worth asking */
    const char *folder; /* the implementation's */
    const cf_snapshot *snapshot;

    cf_execution *execution;
    cf_buffer sent; /* see cf_question */
    const char *altered;
    bool was_accepted;
};

cf_executor *cf_executor_new(cf_scope *scope, const cf_run *run, cf_implementation *implementation)
{
    return CF_COPY(scope, &(cf_executor){.run = run,
                                         .implementation = implementation,
                                         .budget = cf_budget_new(scope, &implementation->command),
                                         .own_folder = cf_folder_temporary(scope)});
}

/* A container case goes to both open and verify, since a mistake may be in only one of them. */
static size_t operations_for(const cf_executor *executor, const cf_case *test, const cf_operation *ops[2])
{
    const cf_implementation *const implementation = executor->implementation;
    const cf_operation *const other =
        test->op == &cf_operation_open ? &cf_operation_verify : &cf_operation_open;
    const bool suits_command =
        !executor->run->is_adapter && test->op->suits_file_mode && cf_run_names(executor->run, test->profile);
    size_t count = 0;

    if (!implementation->reads[test->format] || cf_is_newer_than_reader(implementation, test))
        return 0;
    if (suits_command || cf_implementation_has(implementation, test->op))
        ops[count++] = test->op;
    if (cf_is_container_op(test->op) && cf_implementation_has(implementation, other))
        ops[count++] = other;
    return count;
}

bool cf_can_execute(const cf_executor *executor, const cf_case *test)
{
    const cf_operation *ops[2];

    return operations_for(executor, test, ops) > 0;
}

static bool has(const cf_prepared_case *prepared, const cf_operation *op)
{
    return cf_implementation_has(prepared->executor->implementation, op);
}

/* A validator is held to what `check` finds; a reader that only opens, to what opening can find. */
static bool has_error(const cf_prepared_case *prepared)
{
    cf_trial *const trial = prepared->trial;

    if (!cf_is_container_op(prepared->test->op) || has(prepared, &cf_operation_verify))
        return cf_case_findings(trial)->totals[CF_ERROR] > 0;
    return cf_trial_parse(trial, trial->test->edition, CF_DEPTH_OPEN)->totals[CF_ERROR] > 0;
}

/* The trial gets a case of its own, which must be rejected by the deepest operation that there is. */
static void apply_strictness(cf_prepared_case *prepared)
{
    const bool pins_key =
        cf_json_get(prepared->trial->request, "key"); /* which the protocol does not ask of it */

    if (prepared->test->expect != CF_EXPECT_EITHER || prepared->test->op->out_name || pins_key ||
        !has_error(prepared))
        return;

    cf_case *const strict = CF_COPY(prepared->scope, prepared->test);

    strict->expect = CF_EXPECT_REJECT;
    if (cf_is_container_op(strict->op))
        strict->op = has(prepared, &cf_operation_verify) ? &cf_operation_verify : &cf_operation_open;
    prepared->trial->test = strict;
}

/* The implementation gets copies of the case's files. The judge reads the originals, which are in memory if
 * they can be. */
static void build(cf_prepared_case *prepared, const cf_prepared_case *first)
{
    cf_scope *const scope = prepared->scope;
    const cf_case *const test = prepared->test;
    const char *const own_folder = prepared->executor->own_folder;
    cf_trial *trial;

    if (first) {
        trial = cf_trial_build_beside(scope, test, first->trial);
        prepared->snapshot = first->snapshot;
    } else if (cf_trial_can_be_held(test)) {
        trial = cf_trial_build_held(scope, test,
                                    cf_sprintf(scope, "%s/%s", own_folder, cf_path_name(prepared->folder)));
        prepared->snapshot = cf_snapshot_of_held(scope, trial->folder, trial->held_paths, trial->held_count);
    } else {
        trial = cf_trial_build(scope, test, cf_folder_temporary_in(scope, own_folder));
        prepared->snapshot = cf_snapshot_of(scope, trial->folder);
    }
    cf_snapshot_move(prepared->snapshot, first ? first->folder : NULL, prepared->folder);
    if (trial->out)
        trial->out = cf_sprintf(scope, "%s%s", prepared->folder, trial->out + strlen(trial->folder));
    prepared->trial = trial;
}

static cf_prepared_case *prepare(cf_scope *scope, cf_executor *executor, const cf_case *test,
                                 const cf_prepared_case *first)
{
    cf_prepared_case *const prepared = CF_COPY(
        scope,
        &(cf_prepared_case){.scope = scope, .executor = executor, .test = test, .sent = {.scope = scope}});

    prepared->op_count = operations_for(executor, test, prepared->ops);
    if (cf_budget_timeout(executor->budget, test, prepared->ops[0]) == 0)
        return prepared;
    prepared->folder = cf_numbered_folder(scope, executor->implementation->folder);
    build(prepared, first);
    if (executor->run->is_strict)
        apply_strictness(prepared);
    return prepared;
}

cf_prepared_case *cf_case_prepare(cf_scope *scope, cf_executor *executor, const cf_case *test)
{
    return prepare(scope, executor, test, NULL);
}

cf_prepared_case *cf_case_prepare_after(cf_scope *scope, const cf_prepared_case *first, const cf_case *test)
{
    return prepare(scope, first->executor, test, first->trial ? first : NULL);
}

static cf_result skipped(const cf_case *test, const cf_operation *op)
{
    return (cf_result){.test = test,
                       .op = op,
                       .outcome = CF_OUTCOME_SKIPPED,
                       .happened = "not run, after too many time-outs"};
}

static const char full_disk[] = "the disk under TMPDIR is nearly full";

/* Whether the largest answer might not fit. Some file systems give no sizes at all. */
static bool is_nearly_full(const char *folder)
{
    enum { ROOM_FOR_AN_ANSWER = 16 << 20 };
    struct statvfs disk;

    return statvfs(folder, &disk) == 0 &&
           ((disk.f_blocks > 0 && disk.f_bavail * disk.f_frsize < ROOM_FOR_AN_ANSWER) ||
            (disk.f_files > 0 && disk.f_favail == 0));
}

typedef struct {
    cf_reply reply;
    double seconds;
    bool was_asked;
    bool lacked_room; /* for a file that it was asked to write */
} exchange;

static exchange send(cf_prepared_case *prepared, const cJSON *arguments, const cf_operation *op)
{
    const cf_executor *const executor = prepared->executor;
    cJSON *const request =
        cf_with_paths_moved(prepared->scope, arguments, prepared->trial->folder, prepared->folder);
    cf_question question = {.request = request,
                            .timeout = cf_budget_timeout(executor->budget, prepared->test, op),
                            .needs_fresh_process =
                                prepared->execution->needs_fresh_process && prepared->sent.size == 0,
                            .sent = &prepared->sent,
                            .files = prepared->snapshot,
                            .folder = prepared->folder};

    if (question.timeout == 0)
        return (exchange){.was_asked = false};
    cf_json_put_text(request, "op", op->name);
    if (prepared->trial->earlier && op == prepared->test->op && !prepared->execution->omits_earlier)
        question.earlier = cf_with_paths_moved(prepared->scope, prepared->trial->earlier,
                                               prepared->trial->folder, prepared->folder);

    cf_reply reply =
        cf_worker_ask(prepared->scope, executor->implementation, prepared->execution->worker, &question);
    const bool is_timeout = reply.status == CF_REPLY_TIMEOUT;

    prepared->execution->process = cf_worker_process(prepared->execution->worker);
    cf_budget_note_answer(executor->budget, prepared->test, op, is_timeout,
                          is_timeout ? question.timeout : question.seconds);
    if (is_timeout && question.timeout < executor->implementation->command.timeout)
        reply.summary =
            cf_sprintf(prepared->scope, "%s (the wait was cut after other time-outs)", reply.summary);
    if (question.altered)
        prepared->altered = question.altered;

    bool writes = cf_json_get(request, "out") != NULL;
    CF_EACH_JSON (earlier, question.earlier)
        writes |= cf_json_get(earlier, "out") != NULL;
    return (exchange){reply, question.seconds, true, writes && is_nearly_full(prepared->folder)};
}

static void release_worker(cf_execution *execution)
{
    void (*const then)(void *) = execution->then;

    cf_scope_free(execution->lease);
    execution->lease = NULL;
    execution->then = NULL;
    if (then)
        then(execution->arg);
}

static cf_result judge(cf_prepared_case *prepared, const cf_operation *op, const cf_reply *reply)
{
    cf_budget *const budget = prepared->executor->budget;
    const bool names_mistake = !prepared->execution->is_repeat && cf_budget_allows(budget, CF_NAMING);
    const double started = cf_seconds();
    cf_result result = (names_mistake ? cf_judge : cf_judge_briefly)(prepared->trial, op, reply);

    if (result.outcome != CF_OUTCOME_FAIL || reply->status != CF_REPLY_OK || !op->judge)
        return result;
    cf_budget_spend(budget, CF_NAMING, cf_seconds() - started);
    if (!prepared->trial->is_held && cf_snapshot_altered(prepared->snapshot, prepared->trial->folder))
        cf_leave_unjudged(prepared->scope, &result, "the judge's own copy of the files has changed");
    return result;
}

/* -1 if there is no file at `out`. */
static off_t size_of_out(const cf_trial *trial)
{
    struct stat info;

    return trial->out && stat(trial->out, &info) == 0 && S_ISREG(info.st_mode) ? info.st_size : -1;
}

static cf_result ask(cf_prepared_case *prepared, const cf_operation *op)
{
    const exchange answer = send(prepared, prepared->trial->request, op);
    /* By the time of judging, it may have had other requests, and flushed what it owed this one. */
    const off_t size_at_reply = size_of_out(prepared->trial);

    if (!answer.was_asked)
        return skipped(prepared->test, op);
    prepared->was_accepted |= answer.reply.status == CF_REPLY_OK;
    if (answer.reply.status == CF_REPLY_OK && op->judge)
        release_worker(prepared->execution);

    cf_result result = judge(prepared, op, &answer.reply);
    result.seconds = answer.seconds;
    if (result.outcome == CF_OUTCOME_PASS && answer.reply.status == CF_REPLY_OK &&
        size_of_out(prepared->trial) > size_at_reply) {
        result.outcome = CF_OUTCOME_FAIL;
        result.happened = "it replied before it had written all of `out`";
    }
    if (answer.lacked_room && cf_is_failure(&result))
        cf_leave_unjudged(prepared->scope, &result, full_disk);
    return result;
}

/* A reader that lacks a dtype or a feature must reject the file, and a command has no other way to say so. */
static bool may_lack_feature(cf_prepared_case *prepared, const cf_result *result)
{
    const cf_case *const test = prepared->test;

    if (result->outcome != CF_OUTCOME_FAIL || !result->is_refusal || test->expect != CF_EXPECT_ACCEPT ||
        test->profile->is_container)
        return false;
    if (test->needs_feature || cf_is_container_op(test->op) || !prepared->executor->run->is_adapter)
        return true;

    const cf_operation *const opener =
        has(prepared, &cf_operation_open) ? &cf_operation_open : &cf_operation_verify;
    return has(prepared, opener) &&
           cf_ends_with(prepared->trial->file,
                        cf_format_names[test->format]) /* and not a converter's source */
           && ask(prepared, opener).is_refusal;
}

static bool has_broken_down(const cf_result *result)
{
    return result->outcome == CF_OUTCOME_CRASH || result->outcome == CF_OUTCOME_TIMEOUT;
}

/* Any answer will do, but a crash or a hang becomes the result. Gives the reply's body, if that is "ok". */
static const cJSON *follow_up(cf_prepared_case *prepared, const cf_operation *op, const char *tensor,
                              cf_result *result)
{
    cJSON *const request = cf_json_copy(prepared->scope, prepared->trial->request);

    if (!has(prepared, op) || has_broken_down(result))
        return NULL;
    if (tensor) {
        const char *const out = cf_sprintf(prepared->scope, "%s/%s", prepared->folder, op->out_name);

        cf_folder_remove(out);
        cf_json_put_text(request, "tensor", tensor);
        cf_json_put_text(request, "out", out);
    }

    const exchange answer = send(prepared, request, op);
    const cf_reply *const reply = &answer.reply;
    const bool broke_down =
        answer.was_asked && (reply->status == CF_REPLY_CRASH || reply->status == CF_REPLY_TIMEOUT);
    if (broke_down && answer.lacked_room && !cf_is_failure(result))
        cf_leave_unjudged(prepared->scope, result, full_disk);
    if (broke_down && !answer.lacked_room)
        *result = (cf_result){
            .op = op,
            .outcome = reply->status == CF_REPLY_CRASH ? CF_OUTCOME_CRASH : CF_OUTCOME_TIMEOUT,
            .expected = cf_sprintf(prepared->scope, "any answer%s%.200s, or else a refusal to open the file",
                                   tensor ? " for " : "", tensor ? tensor : ""),
            .happened = cf_sprintf(prepared->scope, "it accepted the file, and then: %s", reply->summary),
            .message = reply->message,
            .seconds = answer.seconds};
    return answer.was_asked && reply->status == CF_REPLY_OK ? reply->body : NULL;
}

/* A reader that accepts a faulty file must not then crash or hang when it lists or decodes it. */
static void use_faulty_file(cf_prepared_case *prepared, cf_result *result)
{
    const cJSON *const listed = cf_json_get(follow_up(prepared, &cf_operation_list, NULL, result), "tensors");
    size_t count = 0;
    const char **const names = has(prepared, &cf_operation_dequantize)
                                   ? cf_suspect_tensors(prepared->scope, prepared->trial, listed, &count)
                                   : NULL;

    for (size_t i = 0; i < count; i++)
        follow_up(prepared, &cf_operation_dequantize, names[i], result);
}

/* Where two operations answered one case, the result of greater weight is reported. */
static int weight(const cf_result *result)
{
    static const int weights[CF_OUTCOME_COUNT] = {
        [CF_OUTCOME_UNSCORED] = 0, [CF_OUTCOME_SKIPPED] = 2, [CF_OUTCOME_UNSUPPORTED] = 2,
        [CF_OUTCOME_PASS] = 1,     [CF_OUTCOME_FAIL] = 3,    [CF_OUTCOME_CRASH] = 3,
        [CF_OUTCOME_TIMEOUT] = 3};
    return weights[result->outcome];
}

static cf_result ask_all(cf_prepared_case *prepared)
{
    cf_result result = ask(prepared, prepared->ops[0]);

    if (prepared->op_count > 1 && !cf_is_failure(&result) && result.outcome != CF_OUTCOME_SKIPPED) {
        const cf_result second = ask(prepared, prepared->ops[1]);

        if (weight(&second) > weight(&result))
            result = second;
    }
    if (result.outcome == CF_OUTCOME_FAIL &&
        cf_is_later_answer(prepared->executor->implementation, prepared->trial, result.is_refusal)) {
        result.outcome = CF_OUTCOME_UNSCORED;
        result.happened =
            cf_sprintf(prepared->scope, "%s, but a later edition reads this file otherwise", result.happened);
    }
    if (may_lack_feature(prepared, &result)) {
        /* A command has no other way to refuse a size, whatever it made of the twin. */
        result.may_lack_feature =
            prepared->executor->run->is_adapter || !cf_is_sizes_profile(prepared->test->profile);
        result.outcome = CF_OUTCOME_UNSUPPORTED;
    }
    if (cf_is_container_op(prepared->test->op) && prepared->test->expect != CF_EXPECT_ACCEPT &&
        prepared->was_accepted)
        use_faulty_file(prepared, &result);
    return result;
}

static const char *without_folders(const cf_prepared_case *prepared, const char *text)
{
    cf_scope *const scope = prepared->scope;

    if (!text)
        return NULL;
    text = cf_replace_all(scope, text, cf_trial_path(prepared->trial, ""), "");
    return cf_replace_all(scope, text, cf_sprintf(scope, "%s/", prepared->folder), "");
}

/* As in cf_result. */
static const char *sent_text(cf_prepared_case *prepared)
{
    cf_scope *const scope = prepared->scope;
    char *const opening =
        cf_json_print(scope, &(cJSON){.type = cJSON_String, .valuestring = (char *)prepared->folder});

    *strrchr(opening, '"') = '\0';
    return cf_sprintf(scope, "[%s]",
                      cf_replace_all(scope, cf_buffer_text(&prepared->sent) + (prepared->sent.size > 0),
                                     opening, "\"" CF_CASE_FOLDER));
}

cf_result cf_case_execute(cf_prepared_case *prepared, cf_execution *execution)
{
    prepared->execution = execution;

    cf_result result = prepared->trial ? ask_all(prepared) : skipped(prepared->test, prepared->ops[0]);
    release_worker(execution);
    if (!prepared->trial)
        return result;
    result.test = prepared->test;
    result.is_strict = prepared->trial->test != prepared->test;
    result.size =
        cf_snapshot_size(prepared->snapshot, prepared->trial->file + strlen(prepared->trial->folder) + 1);
    result.altered = prepared->altered;
    result.happened = without_folders(prepared, result.happened);
    result.message = without_folders(prepared, result.message);
    result.sent = sent_text(prepared);
    return result;
}
