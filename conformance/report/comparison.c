#include "conformance/report/comparison.h"

const char *const cf_change_names[] = {"regressed", "fixed", "changed"};

static cf_change_kind kind_of(const cf_result *before, const cf_result *after)
{
    const bool failed = before && cf_is_failure(before);
    const bool passed = before && before->outcome == CF_OUTCOME_PASS;

    if (after->is_unjudged)
        return CF_OTHER_CHANGE;
    if (passed || (cf_is_failure(after) && !failed))
        return CF_REGRESSED;
    if (after->outcome == CF_OUTCOME_PASS || (failed && after->outcome == CF_OUTCOME_UNSCORED))
        return CF_FIXED;
    return CF_OTHER_CHANGE;
}

/* Cases of a format that is no longer read have no results, so they are added as unsupported. In a sharded
 * run, each is added to one shard only. */
static void add_unread_cases(cf_scope *scope, const cf_run *before, cf_run *after)
{
    const cf_run old = *after;

    if (after->shard != 1 && before->shard_count == 1)
        return;
    after->results = memcpy(CF_NEW(scope, cf_result, old.count + before->count), old.results,
                            old.count * sizeof *old.results);
    for (const cf_result *then = before->results; then < before->results + before->count; then++)
        if (then->outcome == CF_OUTCOME_PASS && after->why_not_read[then->test->format] &&
            !cf_run_names(after, then->test->profile) && !cf_run_find(&old, then->test))
            after->results[after->count++] = (cf_result){.test = then->test,
                                                         .op = then->op,
                                                         .outcome = CF_OUTCOME_UNSUPPORTED,
                                                         .happened = CF_NOT_READ};
    cf_run_sort(after);
}

static void mark_lost_passes(const cf_run *before, cf_run *after)
{
    for (cf_result *now = after->results; now < after->results + after->count; now++) {
        const cf_result *const then = cf_run_find(before, now->test);

        now->is_lost = then && then->outcome == CF_OUTCOME_PASS && now->outcome != CF_OUTCOME_PASS &&
                       !now->is_unjudged && !(now->is_flaky && after->allows_flaky);
    }
}

cf_run_comparison *cf_compare_runs(cf_scope *scope, const cf_run *before, cf_run *after)
{
    cf_run_comparison *const comparison = CF_NEW(scope, cf_run_comparison, 1);

    add_unread_cases(scope, before, after);
    mark_lost_passes(before, after);
    for (const cf_result *now = after->results; now < after->results + after->count; now++) {
        const cf_result *const then = cf_run_find(before, now->test);

        if (then ? then->outcome != now->outcome : cf_is_failure(now)) {
            const cf_change_kind kind = kind_of(then, now);
            *CF_PUSH(scope, comparison->changes[kind], comparison->counts[kind]) =
                (cf_result_change){then, now};
        }
    }
    return comparison;
}

const char *cf_change_before(const cf_result_change *change)
{
    return change->before ? cf_outcome_names[change->before->outcome] : "not run";
}

void cf_comparison_to_json(const cf_run_comparison *comparison, cJSON *object)
{
    for (size_t kind = 0; kind < CF_CHANGE_KINDS; kind++) {
        cJSON *const list = cf_json_put_array(object, cf_change_names[kind]);

        for (size_t i = 0; i < comparison->counts[kind]; i++) {
            const cf_result_change *const change = &comparison->changes[kind][i];
            cJSON *const entry = cf_json_put_object(list, NULL);

            cf_json_put_text(entry, "id", change->after->test->id);
            cf_json_put_text(entry, "before", cf_change_before(change));
            cf_json_put_text(entry, "after", cf_outcome_names[change->after->outcome]);
        }
    }
}
