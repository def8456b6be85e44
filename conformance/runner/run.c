#include "conformance/runner/run.h"

#include "base/clock.h"
#include "base/parallel.h"
#include "base/text.h"
#include "conformance/runner/checksum_mistakes.h"
#include "conformance/runner/editions.h"
#include "conformance/runner/judge.h"
#include "conformance/runner/retry.h"

#include <errno.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    cf_scope *scope; /* the run's: used under the lock */
    const cf_run_plan *plan;
    cf_run *run;
    cf_executor *executor;
    const cf_case **queue; /* the first are those of --after */
    size_t queued, done, failures;
    sem_t *turns;         /* beside the queue, and one more */
    cf_asked_case *asked; /* in the order in which they got their processes */
    atomic_size_t asked_count;
    cf_result *results; /* for each case of the suite */
    pthread_mutex_t lock, huge_lock;
} runner;

bool cf_run_names(const cf_run *run, const cf_profile *profile)
{
    const cf_profile *const *named = run->required;

    while (*named && *named != profile)
        named++;
    return *named != NULL;
}

bool cf_run_requires(const cf_run *run, const cf_profile *profile)
{
    return profile->is_container || cf_run_names(run, profile);
}

static int compare_results(const void *a, const void *b)
{
    return strcmp(((const cf_result *)a)->test->id, ((const cf_result *)b)->test->id);
}

const cf_result *cf_run_find(const cf_run *run, const cf_case *test)
{
    return bsearch(&(cf_result){.test = test}, run->results, run->count, sizeof *run->results,
                   compare_results);
}

void cf_run_sort(cf_run *run)
{
    qsort(run->results, run->count, sizeof *run->results, compare_results);
}

static void record(cf_scope *scope, runner *r, cf_result result)
{
    const char **const texts[] = {&result.expected, &result.happened, &result.message,
                                  &result.mistake,  &result.altered,  &result.sent};
    CF_SCRATCH(holding, scope);

    cf_lock(holding, &r->lock);
    for (size_t i = 0; i < CF_COUNT(texts); i++)
        *texts[i] = *texts[i] && **texts[i] ? cf_sprintf(r->scope, "%s", *texts[i]) : NULL;
    r->results[result.test->index] = result;
    r->failures += cf_is_failure(&result);
    if (r->plan->progress)
        r->plan->progress(++r->done, r->queued, r->failures);
}

/* A lone process gets the cases in the order of the queue, whichever is built first. */
static void await_turn(sem_t *turn)
{
    TEMP_FAILURE_RETRY(sem_wait(turn));
    sem_post(turn);
}

/* A case that fails to build must pass its turn on too. */
static void pass_turn(void *arg)
{
    sem_t *const turn = arg;

    await_turn(turn);
    sem_post(turn + 1);
}

typedef struct {
    cf_scope *scope;
    runner *runner;
    size_t position;
    cf_prepared_case *prepared;
} queued_case;

/* Whether this case is run by the thread of the one before it, with that one's files. */
static bool follows(const runner *r, size_t position)
{
    return position > 0 && position < r->queued && r->queue[position]->files_key &&
           r->queue[position]->files_key == r->queue[position - 1]->files_key && !follows(r, position - 1);
}

static void run_next(void *arg);

/* On entry, queued.prepared is the case that this one follows, or NULL. */
static void run_queued(queued_case queued)
{
    runner *const r = queued.runner;
    const cf_case *const test = r->queue[queued.position];
    cf_scope *const waiting = cf_scope_new(queued.scope);

    cf_defer(waiting, pass_turn, &r->turns[queued.position]);
    queued.prepared = queued.prepared ? cf_case_prepare_after(queued.scope, queued.prepared, test)
                                      : cf_case_prepare(queued.scope, r->executor, test);

    cf_execution execution = {.lease = cf_scope_new(queued.scope),
                              .then = follows(r, queued.position + 1) ? run_next : NULL,
                              .arg = &queued};
    await_turn(&r->turns[queued.position]);
    if (test->is_huge)
        cf_lock(execution.lease, &r->huge_lock);
    execution.worker = cf_worker_take(execution.lease, r->executor->implementation);

    cf_asked_case *const asked = &r->asked[r->asked_count++];
    cf_scope_free(waiting);

    const cf_result result = cf_case_execute(queued.prepared, &execution);
    *asked = (cf_asked_case){test, execution.process};
    record(queued.scope, r, result);
}

static void run_next(void *arg)
{
    const queued_case *const first = arg;
    CF_SCRATCH(scope, first->scope);

    run_queued((queued_case){scope, first->runner, first->position + 1, first->prepared});
}

static void run_case(cf_scope *scope, void *arg, size_t position)
{
    runner *const r = arg;

    if (follows(r, position))
        return;
    if (follows(r, position + 1)) /* which may never be reached */
        cf_defer(scope, pass_turn, &r->turns[position + 1]);
    run_queued((queued_case){scope, r, position, NULL});
}

static cf_result not_asked(const runner *r, const cf_case *test)
{
    const char *const why = !r->executor->implementation->reads[test->format] ? CF_NOT_READ
                            : cf_is_newer_than_reader(r->executor->implementation, test)
                                ? "is of an older edition"
                            : r->run->is_adapter ? CF_NOT_LISTED
                                                 : "needs an adapter for this operation";

    return (cf_result){.test = test, .op = test->op, .outcome = CF_OUTCOME_UNSUPPORTED, .happened = why};
}

static void queue_earlier_cases(cf_scope *scope, runner *r, const bool *is_selected)
{
    for (size_t i = 0; i < r->plan->after.count; i++) {
        const char *const id = r->plan->after.items[i];
        const cf_case *const test = cf_suite_find(r->run->suite, id);

        if (!test || !cf_can_execute(r->executor, test))
            cf_fail(CF_USAGE, "--after names \"%.200s\", %s", id,
                    test ? "which needs a format or an operation that it lacks"
                         : "which is not the id of a case (see conform cases)");
        if (is_selected[test->index])
            cf_fail(CF_USAGE, "%s is both selected and named by --after", id);
        *CF_PUSH(scope, r->queue, r->queued) = test;
    }
}

static void queue_cases(cf_scope *scope, runner *r, const bool *is_needed)
{
    const cf_suite *const suite = r->run->suite;

    /* The valid ones first, so that they run before time-outs have used up the budget. */
    for (cf_expectation expect = CF_EXPECT_ACCEPT; expect <= CF_EXPECT_EITHER; expect++)
        for (const cf_case *test = suite->cases; test < suite->cases + suite->count; test++)
            if (is_needed[test->index] && test->expect == expect && cf_can_execute(r->executor, test))
                *CF_PUSH(scope, r->queue, r->queued) = test;
}

/* Twins that were not selected go last, so that nothing comes between --after's cases and the selected. */
static void fill_queue(cf_scope *scope, runner *r, const bool *is_selected)
{
    const cf_suite *const suite = r->run->suite;
    bool *const is_only_twin = CF_NEW(scope, bool, suite->count);

    for (const cf_case *test = suite->cases; test < suite->cases + suite->count; test++) {
        if (is_selected[test->index] && test->twin)
            is_only_twin[test->twin->index] = !is_selected[test->twin->index];
        r->results[test->index] = not_asked(r, test);
    }
    queue_earlier_cases(scope, r, is_selected);
    queue_cases(scope, r, is_selected);
    queue_cases(scope, r, is_only_twin);
    r->turns = CF_NEW(scope, sem_t, r->queued + 1);
    r->asked = CF_NEW(scope, cf_asked_case, r->queued);
    for (size_t i = 0; i <= r->queued; i++)
        sem_init(&r->turns[i], 0, i == 0 || r->executor->implementation->command.jobs > 1);
}

static void drop_unread_formats(const runner *r, bool *is_selected)
{
    const cf_suite *const suite = r->run->suite;
    const char *why_not = NULL;
    bool has_any = false;

    for (size_t i = 0; i < suite->count; i++) {
        const cf_case *const test = &suite->cases[i];

        if (is_selected[i])
            why_not = r->executor->implementation->why_not_read[test->format];
        is_selected[i] &=
            r->executor->implementation->reads[test->format] || cf_run_names(r->run, test->profile);
        has_any |= is_selected[i];
    }
    if (!has_any)
        cf_fail(CF_USAGE, "the selected cases are all of a format that it does not read: %s", why_not);
}

static void describe_implementation(cf_scope *scope, cf_run *run, const cf_implementation *implementation)
{
    run->name = cf_sprintf(scope, "%s", implementation->name);
    run->version = implementation->version ? cf_sprintf(scope, "%s", implementation->version) : NULL;
    run->command = cf_command_text(scope, &implementation->command, NULL);
    run->is_adapter = implementation->command.is_adapter;
    run->arithmetic = implementation->arithmetic;
    CF_EACH_TESTED_FORMAT (format)
        if (implementation->why_not_read[format])
            run->why_not_read[format] = cf_sprintf(scope, "%s", implementation->why_not_read[format]);
}

/* A command that refuses a plain file is taken not to read that format. But one that reads none, or that is
 * seen to hash it wrongly, was surely meant to: the run then ends with no verdict. */
static void require_first_probe(cf_scope *scope, runner *r)
{
    cf_implementation *const implementation = r->executor->implementation;
    cf_run refusals = *r->run;
    const char *mistake = NULL;

    CF_EACH_TESTED_FORMAT (format) {
        if (refusals.is_adapter || !refusals.why_not_read[format])
            continue;

        const cf_case *const plain = refusals.suite->plain[format];
        const cf_result refusal = {
            .test = plain,
            .op = implementation->command.op,
            .outcome = CF_OUTCOME_FAIL,
            .mistake = cf_name_checksum_mistake(scope, implementation, plain, implementation->command.op)};
        if (refusal.mistake || !cf_implementation_reads_any(implementation))
            *CF_PUSH(scope, refusals.results, refusals.count) = refusal;
        mistake = refusal.mistake ? refusal.mistake : mistake;
    }
    if (refusals.count > 0 && r->plan->explain_refusal)
        r->plan->explain_refusal(r->plan->arg, &refusals);
    if (mistake)
        cf_fail(CF_UNSUPPORTED, "%s refuses a plain valid file, and accepts it with other hashes: %s",
                implementation->command.argv[0], mistake);
    cf_require_some_format(scope, implementation);
}

/* An adapter lists its formats, so a wrong checksum shows only when it refuses valid files. */
static void name_checksum_mistakes(cf_scope *scope, const runner *r)
{
    const cf_suite *const suite = r->run->suite;

    CF_EACH_TESTED_FORMAT (format) {
        const cf_case *const plain = suite->plain[format];
        cf_result *const result = &r->results[plain->index];

        if (result->outcome == CF_OUTCOME_FAIL && result->is_refusal)
            result->mistake = cf_name_checksum_mistake(scope, r->executor->implementation, plain, result->op);
    }
}

/* Each result is adjusted by its twin's original result, not by the twin's adjusted one. */
static cf_result *settled_results(const runner *r, const bool *is_selected)
{
    const cf_suite *const suite = r->run->suite;
    const bool *const is_known = r->plan->known ? r->plan->known->is_listed : NULL;
    cf_result *const settled = CF_NEW(r->scope, cf_result, suite->count);

    for (size_t i = 0; i < suite->count; i++) {
        const cf_case *const twin = suite->cases[i].twin;
        cf_result *const result = &settled[i];

        *result = r->results[i];
        if (is_selected[i])
            cf_judge_by_twin(r->scope, result, twin ? &r->results[twin->index] : NULL);
        result->is_known =
            is_known &&
            (is_known[i] || (twin && result->outcome == CF_OUTCOME_INCONCLUSIVE && is_known[twin->index]));
    }
    return settled;
}

cf_run *cf_run_suite(cf_scope *scope, const cf_suite *suite, const cf_run_plan *plan)
{
    const double started = cf_seconds();
    bool *const is_selected = cf_select(scope, suite, &plan->selection);
    cf_run *const run = CF_NEW(scope, cf_run, 1);

    *run = (cf_run){.suite = suite,
                    .required =
                        cf_select_required(scope, suite, plan->required,
                                           plan->known ? plan->known->required : (cf_globs){0}, is_selected),
                    .allows_flaky = plan->allows_flaky,
                    .is_strict = plan->is_strict,
                    .has_baseline = plan->known && plan->known->required.count > 0,
                    .shard = plan->selection.shard,
                    .shard_count = plan->selection.shard_count};

    cf_scope *const running = cf_scope_new(scope);
    cf_implementation *const implementation = cf_implementation_start(running, suite, &plan->command);
    runner r = {.scope = scope,
                .plan = plan,
                .run = run,
                .executor = cf_executor_new(running, run, implementation),
                .results = CF_NEW(scope, cf_result, suite->count),
                .lock = PTHREAD_MUTEX_INITIALIZER,
                .huge_lock = PTHREAD_MUTEX_INITIALIZER};
    describe_implementation(scope, run, implementation);
    require_first_probe(running, &r);
    drop_unread_formats(&r, is_selected);
    cf_select_shard(suite, &plan->selection, is_selected);
    fill_queue(running, &r, is_selected);
    /* While one thread waits for an answer, others build the next case and judge the last. A lone process
     * needs more of them, since it takes the cases in order. */
    const size_t jobs = implementation->command.jobs;
    cf_parallel(running, jobs + (jobs > 1 ? 1 : 6), r.queued, run_case, &r);
    name_checksum_mistakes(running, &r);

    run->results = settled_results(&r, is_selected);
    cf_retry_failures(scope, r.executor, r.asked, r.queued, is_selected, run->results);
    cf_scope_free(running);
    for (size_t i = 0; i < suite->count; i++)
        if (is_selected[i])
            run->results[run->count++] = run->results[i];
    run->seconds = cf_seconds() - started;
    return run;
}
