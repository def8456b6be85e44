#include "conformance/report/comparison.h"

const char *const cf_change_names[] = {"regressed", "fixed", "changed"};

static cf_change_kind kind_of(const cf_result *before, const cf_result *after)
{
    const bool failed = before && cf_is_failure(before),
               passed = before && before->outcome == CF_OUTCOME_PASS;

    if (passed || (cf_is_failure(after) && !failed))
        return CF_REGRESSED;
    if (after->outcome == CF_OUTCOME_PASS || (failed && after->outcome == CF_OUTCOME_UNSCORED))
        return CF_FIXED;
    return CF_OTHER_CHANGE;
}

cf_comparison *cf_compare_runs(cf_scope *scope, const cf_run *before, const cf_run *after)
{
    cf_comparison *const comparison = CF_NEW(scope, cf_comparison, 1);

    for (const cf_result *now = after->results; now < after->results + after->count; now++) {
        const cf_result *const then = cf_run_find(before, now->test);

        if (then ? then->outcome != now->outcome : cf_is_failure(now)) {
            const cf_change_kind kind = kind_of(then, now);
            *CF_PUSH(scope, comparison->changes[kind], comparison->counts[kind]) = (cf_change){then, now};
        }
    }
    return comparison;
}

const char *cf_change_before(const cf_change *change)
{
    return change->before ? cf_outcome_names[change->before->outcome] : "not run";
}

void cf_comparison_to_json(const cf_comparison *comparison, cJSON *object)
{
    for (size_t kind = 0; kind < CF_CHANGE_KINDS; kind++) {
        cJSON *const list = cf_json_put_array(object, cf_change_names[kind]);

        for (size_t i = 0; i < comparison->counts[kind]; i++) {
            const cf_change *const change = &comparison->changes[kind][i];
            cJSON *const entry = cf_json_put_object(list, NULL);

            cf_json_put_text(entry, "id", change->after->test->id);
            cf_json_put_text(entry, "before", cf_change_before(change));
            cf_json_put_text(entry, "after", cf_outcome_names[change->after->outcome]);
        }
    }
}
