#include "conformance/run/run.h"

#include "base/clock.h"
#include "base/file.h"
#include "conformance/parallel.h"
#include "conformance/run/judge.h"
#include "conformance/run/patience.h"
#include "conformance/wording.h"

#include <stdatomic.h>
#include <stdlib.h>

typedef struct {
    cf_scope *scope; /* the run's: used under the lock */
    const cf_run_plan *plan;
    const cf_run *run;
    cf_implementation *implementation;
    cf_patience *patience;
    const cf_case **queue;
    size_t queued, done, failures;
    cf_result *results; /* for each case of the suite */
    atomic_size_t folders;
    pthread_mutex_t lock, huge_lock;
} runner;

static bool is_named(const cf_run *run, const cf_profile *profile)
{
    const cf_profile *const *named = run->required;

    while (*named && *named != profile)
        named++;
    return *named != NULL;
}

bool cf_run_requires(const cf_run *run, const cf_profile *profile)
{
    return profile->is_container || is_named(run, profile);
}

static int compare_with_result(const void *test, const void *result)
{
    return strcmp(((const cf_case *)test)->id, ((const cf_result *)result)->test->id);
}

const cf_result *cf_run_find(const cf_run *run, const cf_case *test)
{
    return bsearch(test, run->results, run->count, sizeof *run->results, compare_with_result);
}

/* A container case goes to both open and verify, since a mistake may be in only one of them. */
static size_t operations_for(const runner *r, const cf_case *test, const cf_operation *ops[2])
{
    const cf_operation *const other =
        test->op == &cf_operation_open ? &cf_operation_verify : &cf_operation_open;
    const bool suits_command =
        !r->run->is_adapter && test->op->suits_file_mode && is_named(r->run, test->profile);
    size_t count = 0;

    if (!r->implementation->reads[test->format])
        return 0;
    if (suits_command || cf_implementation_has(r->implementation, test->op))
        ops[count++] = test->op;
    if (cf_is_container_op(test->op) && cf_implementation_has(r->implementation, other))
        ops[count++] = other;
    return count;
}

static cf_result skipped(const cf_case *test, const cf_operation *op)
{
    return (cf_result){.test = test,
                       .op = op,
                       .outcome = CF_OUTCOME_SKIPPED,
                       .happened = "not run, after too many time-outs"};
}

static cf_result ask(runner *r, cf_trial *trial, const cf_operation *op, bool needs_fresh_process)
{
    cf_question question = {.request = trial->request,
                            .earlier = trial->earlier,
                            .timeout = cf_patience_timeout(r->patience, trial->test, op),
                            .needs_fresh_process = needs_fresh_process};

    if (question.timeout == 0)
        return skipped(trial->test, op);
    cf_json_put_text(trial->request, "op", op->name);

    const cf_reply reply = cf_implementation_ask(trial->scope, r->implementation, &question);
    const bool is_timeout = reply.status == CF_REPLY_TIMEOUT;
    cf_patience_note_answer(r->patience, trial->test, op, is_timeout,
                            is_timeout ? question.timeout : question.seconds);

    cf_result result = cf_judge(trial, op, &reply);
    result.seconds = question.seconds;
    if (is_timeout && question.timeout < r->plan->command.timeout)
        result.happened =
            cf_sprintf(trial->scope, "%s (the wait was cut after other time-outs)", result.happened);
    return result;
}

/* A reader that lacks a dtype or a feature must reject the file, and a command has no other way to say so. */
static bool may_lack_feature(runner *r, cf_trial *trial, const cf_result *result)
{
    const cf_case *const test = trial->test;

    if (result->outcome != CF_OUTCOME_FAIL || !result->is_refusal || test->expect != CF_EXPECT_ACCEPT ||
        test->profile->is_container)
        return false;
    if (test->needs_feature || cf_is_container_op(test->op) || !r->run->is_adapter)
        return true;

    const cf_operation *const opener = cf_implementation_has(r->implementation, &cf_operation_open)
                                           ? &cf_operation_open
                                           : &cf_operation_verify;
    return cf_implementation_has(r->implementation, opener) &&
           cf_ends_with(trial->file, cf_format_names[test->format]) /* and not a converter's source */ &&
           ask(r, trial, opener, false).is_refusal;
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

static void remove_folder(void *folder)
{
    cf_folder_remove(folder);
}

static const char *without_folder(const cf_trial *trial, const char *text)
{
    return text ? cf_replace(trial->scope, text, cf_trial_path(trial, ""), "") : NULL;
}

/* The folder's number does not tell which case it holds. */
static cf_result attempt(cf_scope *scope, runner *r, const cf_case *test, bool needs_fresh_process)
{
    char *const folder = cf_sprintf(scope, "%s/%04zu", r->implementation->folder, ++r->folders);
    const cf_operation *ops[2];
    const size_t op_count = operations_for(r, test, ops);
    struct stat file = {0};

    if (cf_patience_timeout(r->patience, test, ops[0]) == 0)
        return skipped(test, ops[0]);
    cf_defer(scope, remove_folder, folder);

    cf_trial *const trial = cf_trial_build(scope, test, folder);
    stat(trial->file, &file);

    cf_result result = ask(r, trial, ops[0], needs_fresh_process);
    if (op_count > 1 && !cf_is_failure(&result) && result.outcome != CF_OUTCOME_SKIPPED) {
        const cf_result second = ask(r, trial, ops[1], false);

        if (weight(&second) > weight(&result))
            result = second;
    }
    if (may_lack_feature(r, trial, &result)) {
        result.may_lack_feature = true;
        result.outcome = CF_OUTCOME_UNSUPPORTED;
    }
    result.size = (uint64_t)file.st_size;
    result.happened = without_folder(trial, result.happened);
    result.message = without_folder(trial, result.message);
    return result;
}

static bool passes_when_retried(cf_scope *scope, runner *r, const cf_case *test)
{
    const double started = cf_seconds();

    if (!cf_patience_allows_retry(r->patience))
        return false;

    const cf_outcome outcome = attempt(scope, r, test, true).outcome;
    cf_patience_note_retry(r->patience, cf_seconds() - started);
    return outcome == CF_OUTCOME_PASS || outcome == CF_OUTCOME_UNSCORED;
}

static void record(cf_scope *scope, runner *r, cf_result result)
{
    const char **const texts[] = {&result.expected, &result.happened, &result.message, &result.mistake};
    cf_scope *const holding = cf_scope_new(scope);

    cf_lock(holding, &r->lock);
    for (size_t i = 0; i < CF_COUNT(texts); i++)
        *texts[i] = *texts[i] && **texts[i] ? cf_sprintf(r->scope, "%s", *texts[i]) : NULL;
    r->results[result.test->index] = result;
    r->failures += cf_is_failure(&result);
    if (r->plan->progress)
        r->plan->progress(++r->done, r->queued, r->failures);
    cf_scope_free(holding);
}

static void run_case(cf_scope *scope, void *arg, size_t position)
{
    runner *const r = arg;
    const cf_case *const test = r->queue[position];
    const bool is_known = r->plan->is_known && r->plan->is_known[test->index];

    if (test->is_huge)
        cf_lock(scope, &r->huge_lock);

    cf_result result = attempt(scope, r, test, false);
    result.is_flaky = cf_is_failure(&result) && !is_known && passes_when_retried(scope, r, test);
    record(scope, r, result);
}

static cf_result not_asked(const runner *r, const cf_case *test)
{
    const char *const why = !r->implementation->reads[test->format] ? "does not read the format"
                            : r->run->is_adapter                    ? CF_NOT_LISTED
                                                                    : "needs an adapter for this operation";

    return (cf_result){.test = test, .op = test->op, .outcome = CF_OUTCOME_UNSUPPORTED, .happened = why};
}

/* The selected cases and their twins; the valid ones first, so that they run before any patience is lost. */
static void fill_queue(cf_scope *scope, runner *r, const bool *is_selected)
{
    const cf_suite *const suite = r->run->suite;
    bool *const is_needed = CF_NEW(scope, bool, suite->count);
    const cf_operation *ops[2];

    for (const cf_case *test = suite->cases; test < suite->cases + suite->count; test++) {
        is_needed[test->index] |= is_selected[test->index];
        if (is_selected[test->index] && test->twin)
            is_needed[test->twin->index] = true;
        r->results[test->index] = not_asked(r, test);
    }
    for (cf_expectation expect = CF_EXPECT_ACCEPT; expect <= CF_EXPECT_EITHER; expect++)
        for (const cf_case *test = suite->cases; test < suite->cases + suite->count; test++)
            if (is_needed[test->index] && test->expect == expect && operations_for(r, test, ops) > 0)
                *CF_PUSH(scope, r->queue, r->queued) = test;
}

static void drop_unread_formats(const runner *r, bool *is_selected)
{
    const cf_suite *const suite = r->run->suite;
    bool has_any = false;

    for (size_t i = 0; i < suite->count; i++) {
        const cf_case *const test = &suite->cases[i];

        is_selected[i] &= r->implementation->reads[test->format] || is_named(r->run, test->profile);
        has_any |= is_selected[i];
    }
    if (!has_any)
        cf_fail(CF_USAGE, "the selected cases are all of a format that it does not read: %s",
                r->implementation->why_not_read[r->implementation->reads[CF_P64] ? CF_CMF : CF_P64]);
}

static void describe_implementation(cf_scope *scope, cf_run *run, const cf_implementation *implementation)
{
    run->name = cf_sprintf(scope, "%s", implementation->name);
    run->version = implementation->version ? cf_sprintf(scope, "%s", implementation->version) : NULL;
    run->command = cf_command_text(scope, &implementation->command, NULL);
    run->is_adapter = implementation->command.is_adapter;
    run->arithmetic = implementation->arithmetic;
    for (cf_format format = CF_P64; format <= CF_CMF; format++)
        if (implementation->why_not_read[format])
            run->why_not_read[format] = cf_sprintf(scope, "%s", implementation->why_not_read[format]);
}

static void collect_results(cf_scope *scope, cf_run *run, const runner *r, const bool *is_selected)
{
    const bool *const is_known = r->plan->is_known;

    run->results = CF_NEW(scope, cf_result, run->suite->count);
    for (size_t i = 0; i < run->suite->count; i++) {
        if (!is_selected[i])
            continue;

        cf_result *const result = &run->results[run->count++];
        const cf_case *const twin = run->suite->cases[i].twin;
        *result = r->results[i];
        cf_judge_by_twin(scope, result, twin ? &r->results[twin->index] : NULL);
        result->is_known =
            is_known &&
            (is_known[i] || (twin && result->outcome == CF_OUTCOME_INCONCLUSIVE && is_known[twin->index]));
    }
}

cf_run *cf_run_suite(cf_scope *scope, const cf_suite *suite, const cf_run_plan *plan)
{
    const double started = cf_seconds();
    bool *const is_selected = cf_select(scope, suite, &plan->selection);
    cf_run *const run = CF_NEW(scope, cf_run, 1);

    *run = (cf_run){.suite = suite,
                    .required = cf_select_required(scope, suite, plan->required, is_selected),
                    .allows_flaky = plan->allows_flaky,
                    .shard = plan->selection.shard,
                    .shard_count = plan->selection.shard_count};

    cf_scope *const running = cf_scope_new(scope);
    runner r = {.scope = scope,
                .plan = plan,
                .run = run,
                .implementation = cf_implementation_start(running, suite, &plan->command),
                .patience = cf_patience_new(running, &plan->command),
                .results = CF_NEW(scope, cf_result, suite->count),
                .lock = PTHREAD_MUTEX_INITIALIZER,
                .huge_lock = PTHREAD_MUTEX_INITIALIZER};
    describe_implementation(scope, run, r.implementation);
    drop_unread_formats(&r, is_selected);
    cf_select_shard(suite, &plan->selection, is_selected);
    fill_queue(running, &r, is_selected);
    /* While one thread waits for an answer, another builds the next case. */
    cf_parallel(running, plan->command.jobs + 1, r.queued, run_case, &r);
    cf_scope_free(running);

    collect_results(scope, run, &r, is_selected);
    run->seconds = cf_seconds() - started;
    return run;
}
