#include "conformance/runner/retry.h"

#include "base/clock.h"
#include "conformance/runner/judge.h"
#include "conformance/runner/verdict.h"

enum {
    CONFIRMATIONS = 3, /* repeats that tell a state bug from a flaky failure */
    WORTH_THINNING = 32,
};

typedef struct {
    const cf_case **cases;
    size_t count;
} sequence;

typedef struct {
    cf_scope *scope;
    cf_executor *executor;
    const cf_asked_case *turns;
    cf_result *results;
    sequence *triggers; /* each has brought on a failure, and may be behind more */
    size_t trigger_count;
} triage;

/* Gives whether the case fails. */
static bool run_once(const triage *t, const cf_case *test, cf_execution execution)
{
    CF_SCRATCH(scope, t->scope);
    cf_result result = cf_case_execute(cf_case_prepare(scope, t->executor, test), &execution);

    cf_judge_by_twin(scope, &result, test->twin ? &t->results[test->twin->index] : NULL);
    /* A case that could not be asked or judged has not shown that it passes. */
    return cf_is_failure(&result) || result.outcome == CF_OUTCOME_SKIPPED || result.is_unjudged;
}

/* Sends the sequence and then the case to a fresh process. fails, unless it is NULL, is set by case. */
static bool replay(const triage *t, sequence before, const cf_case *test, bool *fails)
{
    CF_SCRATCH(lease, t->scope);
    cf_worker *const worker = cf_worker_take(lease, t->executor->implementation);
    bool has_failed = false;

    for (size_t i = 0; i <= before.count; i++) {
        const cf_case *const next = i < before.count ? before.cases[i] : test;

        has_failed = run_once(
            t, next, (cf_execution){.worker = worker, .needs_fresh_process = i == 0, .is_repeat = true});
        if (fails)
            fails[next->index] = has_failed;
    }
    return has_failed;
}

static bool may_search(const triage *t)
{
    return cf_budget_allows(t->executor->budget, CF_SEARCHING);
}

static bool fails_after(const triage *t, sequence before, const cf_case *test)
{
    const double started = cf_seconds();
    const bool fails = replay(t, before, test, NULL);

    cf_budget_spend(t->executor->budget, CF_SEARCHING, cf_seconds() - started);
    return fails;
}

static sequence part(sequence whole, size_t start, size_t end)
{
    return (sequence){whole.cases + start, end - start};
}

/* What the process of this turn had been asked before it. */
static sequence history_of(const triage *t, size_t turn)
{
    sequence history = {CF_NEW(t->scope, const cf_case *, turn), 0};

    for (size_t i = 0; i < turn; i++)
        if (t->turns[i].process == t->turns[turn].process && t->turns[i].process != 0)
            history.cases[history.count++] = t->turns[i].test;
    return history;
}

/* Drops as much from one end as leaves the failure, by bisection. */
static sequence trimmed(const triage *t, sequence run, const cf_case *test, bool from_start)
{
    size_t too_few = 0;

    while (run.count - too_few > 1 && may_search(t)) {
        const size_t size = (too_few + run.count) / 2;
        const sequence shorter = from_start ? part(run, run.count - size, run.count) : part(run, 0, size);

        if (fails_after(t, shorter, test))
            run = shorter;
        else
            too_few = size;
    }
    return run;
}

static sequence thinned(const triage *t, sequence run, const cf_case *test)
{
    for (size_t i = 1; run.count <= WORTH_THINNING && i + 1 < run.count && may_search(t);) {
        const sequence fewer = {CF_NEW(t->scope, const cf_case *, run.count), run.count - 1};

        for (size_t k = 0; k < fewer.count; k++)
            fewer.cases[k] = run.cases[k + (k >= i)];
        if (fails_after(t, fewer, test))
            run = fewer;
        else
            i++;
    }
    return run;
}

/* The case fails after the whole run. Most often the request just before is to blame, or else one other. */
static sequence shortest_run(const triage *t, sequence run, const cf_case *test)
{
    if (run.count > 1 && fails_after(t, part(run, run.count - 1, run.count), test))
        return part(run, run.count - 1, run.count);
    while (run.count > 1 && may_search(t)) {
        const sequence early = part(run, 0, run.count / 2);
        const sequence late = part(run, run.count / 2, run.count);

        if (fails_after(t, late, test))
            run = late;
        else if (fails_after(t, early, test))
            run = early;
        else
            break;
    }
    return thinned(t, trimmed(t, trimmed(t, run, test, true), test, false), test);
}

static bool is_confirmed(const triage *t, sequence trigger, const cf_case *test)
{
    bool holds = true;

    for (int i = 0; holds && i < CONFIRMATIONS && may_search(t); i++)
        holds = fails_after(t, trigger, test) && !fails_after(t, (sequence){0}, test);
    return holds;
}

static void blame(const triage *t, cf_result *result, sequence trigger)
{
    cf_buffer ids = {.scope = t->scope};

    result->sent_before = CF_NEW(t->scope, const char *, trigger.count);
    for (size_t i = 0; i < trigger.count; i++) {
        cf_buffer_printf(&ids, "%s%s", i ? "," : "", trigger.cases[i]->id);
        result->sent_before[i] = t->results[trigger.cases[i]->index].sent;
    }
    result->after = cf_buffer_text(&ids);
}

/* The failure has repeated after its whole history. With no time left, that is all that is known. */
static void explain(triage *t, size_t turn)
{
    const cf_case *const test = t->turns[turn].test;
    cf_result *const result = &t->results[test->index];

    result->is_stateful = true;
    if (!may_search(t))
        return;
    if (t->trigger_count > 0 && fails_after(t, t->triggers[t->trigger_count - 1], test)) {
        blame(t, result, t->triggers[t->trigger_count - 1]);
        return;
    }

    const sequence trigger = shortest_run(t, history_of(t, turn), test);
    result->is_stateful = trigger.count > 0 && is_confirmed(t, trigger, test);
    if (result->is_stateful)
        blame(t, result, *CF_PUSH(t->scope, t->triggers, t->trigger_count) = trigger);
}

static bool passes_without_earlier(const triage *t, const cf_case *test)
{
    CF_SCRATCH(lease, t->scope);

    return !run_once(t, test,
                     (cf_execution){.worker = cf_worker_take(lease, t->executor->implementation),
                                    .needs_fresh_process = true,
                                    .omits_earlier = true,
                                    .is_repeat = true});
}

/* Retries that fail again draw on a small budget of time, and those that pass on a larger one. */
static bool passes_afresh(const triage *t, const cf_case *test)
{
    cf_budget *const budget = t->executor->budget;
    const double started = cf_seconds();

    if (!cf_budget_allows(budget, CF_RETRYING) || !cf_budget_allows(budget, CF_CLEARING))
        return false;

    const bool passes = !replay(t, (sequence){0}, test, NULL);
    cf_result *const result = &t->results[test->index];
    result->is_stateful = !passes && test->has_earlier && passes_without_earlier(t, test);
    cf_budget_spend(budget, passes || result->is_stateful ? CF_CLEARING : CF_RETRYING,
                    cf_seconds() - started);
    return passes;
}

/* Each clause's smallest failure goes first: it is the one that is shown, and one bug with many failures
 * must not use up the time. */
static bool *find_suspects(const triage *t, const bool *is_selected)
{
    const size_t count = t->executor->run->suite->count;
    bool *const is_suspect = CF_NEW(t->scope, bool, count);
    const cf_result *smallest[CF_MAX_CLAUSES] = {NULL};

    for (const cf_result *result = t->results; result < t->results + count; result++) {
        const cf_result **const least = &smallest[result->test->clauses[0]];

        if (is_selected[result->test->index] && cf_is_new_failure(result) &&
            (!*least || result->size < (*least)->size))
            *least = result;
    }
    for (size_t clause = 0; clause < cf_clause_count; clause++)
        if (smallest[clause])
            is_suspect[smallest[clause]->test->index] = passes_afresh(t, smallest[clause]->test);
    for (const cf_result *result = t->results; result < t->results + count; result++)
        if (is_selected[result->test->index] && cf_is_new_failure(result) &&
            result != smallest[result->test->clauses[0]])
            is_suspect[result->test->index] = passes_afresh(t, result->test);
    return is_suspect;
}

void cf_retry_failures(cf_scope *scope, cf_executor *executor, const cf_asked_case *turns, size_t count,
                       const bool *is_selected, cf_result *results)
{
    triage t = {.scope = scope, .executor = executor, .turns = turns, .results = results};
    const bool *const is_suspect = find_suspects(&t, is_selected);
    bool *const fails_again = CF_NEW(scope, bool, executor->run->suite->count);
    bool *const is_replayed = CF_NEW(scope, bool, count);

    /* One replay of a process, up to its last suspect, serves all of them. */
    for (size_t turn = count; turn-- > 0;) {
        if (!is_suspect[turns[turn].test->index] || is_replayed[turn] || turns[turn].process == 0)
            continue;
        replay(&t, history_of(&t, turn), turns[turn].test, fails_again);
        for (size_t i = 0; i < turn; i++)
            is_replayed[i] |= turns[i].process == turns[turn].process;
    }
    for (size_t turn = 0; turn < count; turn++) {
        const size_t index = turns[turn].test->index;

        if (is_suspect[index] && fails_again[index])
            explain(&t, turn);
        results[index].is_flaky = is_suspect[index] && !results[index].is_stateful;
    }
}
