#include "conformance/runner/verdict.h"

#include "base/text.h"

const char *const cf_profile_status_names[] = {"met",     "partly run", "failed",
                                               "not met", "unscored",   "not run"};
const char *const cf_conclusion_names[] = {"passed", "failed", "no verdict"};

static bool can_pass(const cf_result *result)
{
    return result->test->expect != CF_EXPECT_EITHER || result->is_strict;
}

bool cf_falls_short(const cf_run *run, const cf_result *result)
{
    switch (result->outcome) {
    case CF_OUTCOME_PASS:
        return false;
    case CF_OUTCOME_UNSCORED: /* a pass is lost in this way by a reader that drops verify */
        return run->has_baseline && cf_run_names(run, result->test->profile) && can_pass(result);
    case CF_OUTCOME_INCONCLUSIVE:
        return !result->is_unjudged && cf_run_requires(run, result->test->profile) &&
               (!result->test->twin || cf_run_requires(run, result->test->twin->profile));
    case CF_OUTCOME_UNSUPPORTED:
        return cf_run_requires(run, result->test->profile) && can_pass(result);
    default:
        return !(result->is_flaky && run->allows_flaky);
    }
}

bool cf_is_stale(const cf_run *run, const cf_result *result)
{
    return result->is_known && !cf_falls_short(run, result) && !cf_is_failure(result) &&
           result->outcome != CF_OUTCOME_INCONCLUSIVE;
}

bool cf_counts_against(const cf_run *run, const cf_result *result)
{
    return result->is_lost || (result->is_known ? cf_is_stale(run, result) : cf_falls_short(run, result));
}

bool cf_is_lacking(const cf_run *run, const cf_result *result)
{
    return (result->outcome == CF_OUTCOME_UNSUPPORTED || result->outcome == CF_OUTCOME_UNSCORED) &&
           !result->is_known && cf_falls_short(run, result);
}

bool cf_is_new_failure(const cf_result *result)
{
    return cf_is_failure(result) && !result->is_known;
}

bool cf_is_scored(const cf_result *result)
{
    return result->outcome != CF_OUTCOME_UNSCORED && (can_pass(result) || cf_is_failure(result));
}

void cf_tally_add(cf_tally *tally, const cf_run *run, const cf_result *result)
{
    tally->total++;
    tally->outcomes[result->outcome]++;
    tally->scored += cf_is_scored(result);
    tally->failures += cf_is_failure(result);
    tally->tracebacks += result->has_traceback;
    tally->flaky += result->is_flaky;
    tally->known += result->is_known && cf_falls_short(run, result);
    tally->stateful += result->is_stateful;
    tally->unjudged += result->is_unjudged;
    tally->altered += result->altered != NULL;
    tally->lost += result->is_lost;
    tally->lacking += cf_is_lacking(run, result);
    tally->stale += cf_is_stale(run, result);
    tally->against += cf_counts_against(run, result);
}

cf_tally cf_tally_of(const cf_run *run, const cf_profile *profile)
{
    cf_tally tally = {0};

    for (size_t i = 0; i < run->count; i++)
        if (!profile || run->results[i].test->profile == profile)
            cf_tally_add(&tally, run, &run->results[i]);
    return tally;
}

char *cf_tally_text(cf_scope *scope, const cf_tally *tally)
{
    cf_buffer text = {.scope = scope};

    for (size_t i = 0; i < CF_OUTCOME_COUNT; i++)
        if (tally->outcomes[i])
            cf_buffer_printf(&text, "%s%zu %s", text.size ? ", " : "", tally->outcomes[i],
                             cf_outcome_names[i]);
    return cf_buffer_text(&text);
}

cf_profile_status cf_profile_status_of(const cf_run *run, const cf_profile *profile, const cf_tally *tally)
{
    size_t in_suite = 0;
    bool has_gap = false;

    for (size_t i = 0; i < run->suite->count; i++)
        in_suite += run->suite->cases[i].profile == profile;
    for (const cf_result *result = run->results; result < run->results + run->count; result++)
        has_gap |= result->test->profile == profile && result->test->expect != CF_EXPECT_EITHER &&
                   result->outcome != CF_OUTCOME_PASS && result->outcome != CF_OUTCOME_UNSCORED;
    if (tally->total == 0)
        return CF_PROFILE_NOT_RUN;
    if (tally->failures)
        return CF_PROFILE_FAILED;
    if (has_gap || tally->outcomes[CF_OUTCOME_PASS] + tally->outcomes[CF_OUTCOME_UNSCORED] == 0)
        return CF_PROFILE_NOT_MET;
    if (tally->outcomes[CF_OUTCOME_PASS] == 0)
        return CF_PROFILE_UNSCORED;
    return tally->total < in_suite ? CF_PROFILE_PARTLY_RUN : CF_PROFILE_MET;
}

cf_conclusion cf_run_verdict(const cf_run *run)
{
    const cf_tally tally = cf_tally_of(run, NULL);

    if (tally.against)
        return CF_RUN_FAILED;
    return tally.outcomes[CF_OUTCOME_PASS] && !tally.unjudged ? CF_RUN_PASSED : CF_RUN_UNDECIDED;
}

static bool is_unlisted(const cf_result *result)
{
    return result->happened && strcmp(result->happened, CF_NOT_LISTED) == 0;
}

/* What the selected cases need and the adapter lacks: "chat, mtp". */
static const char *unlisted_operations(cf_scope *scope, const cf_run *run)
{
    cf_buffer names = {.scope = scope};

    for (const cf_operation *const *op = cf_operations; *op; op++)
        for (const cf_result *result = run->results; result < run->results + run->count; result++)
            if (result->op == *op && is_unlisted(result)) {
                cf_buffer_printf(&names, "%s%s", names.size ? ", " : "", (*op)->name);
                break;
            }
    return cf_buffer_text(&names);
}

static bool lacks_container_ops(const cf_run *run)
{
    for (const cf_result *result = run->results; result < run->results + run->count; result++)
        if (result->test->profile->is_container && is_unlisted(result))
            return true;
    return false;
}

/* A command is taken to do `verify`, unless it is told otherwise. */
static bool fails_only_to_verify(const cf_run *run, const cf_tally *tally)
{
    size_t count = 0;

    for (const cf_result *result = run->results; result < run->results + run->count; result++)
        count += result->outcome == CF_OUTCOME_FAIL && result->test->op == &cf_operation_verify;
    return !run->is_adapter && count > 1 && count == tally->failures;
}

const char **cf_run_remarks(cf_scope *scope, const cf_run *run, size_t *count)
{
    const cf_tally tally = cf_tally_of(run, NULL);
    const struct {
        size_t count;
        const char *noun, *rest;
    } counted[] = {
        {tally.tracebacks, "rejection", "came with a traceback, which may be a bug and not a check"},
        {tally.flaky, "failure", "did not repeat, alone or after the same requests: flaky"},
        {tally.stateful, "failure", "came only after earlier requests to the same process: a state bug"},
        {tally.altered, "case", "had an input file changed or removed by the implementation"},
        {tally.unjudged, "answer", "could not be judged"},
        {tally.lost, "case", "passed in the earlier run, and did not in this one"},
        {tally.lacking, "case", "of a required profile went unsupported or unscored"},
        {tally.known, "known failure", "did not count against the run"},
        {tally.stale, "known failure", "no longer failed, and must come off the list"},
        {tally.outcomes[CF_OUTCOME_INCONCLUSIVE] - tally.unjudged, "rejection",
         "earned no pass, since the valid twin was not accepted"},
        {tally.outcomes[CF_OUTCOME_SKIPPED], "case", "did not run, after too many time-outs"},
    };
    const char **const remarks =
        CF_NEW(scope, const char *, CF_COUNT(counted) + CF_COUNT(run->why_not_read) + 5);
    const char *const unlisted = unlisted_operations(scope, run);

    *count = 0;
    CF_EACH_TESTED_FORMAT (format)
        if (run->why_not_read[format])
            remarks[(*count)++] = cf_sprintf(scope, "No %s case was run: %s", cf_format_names[format],
                                             run->why_not_read[format]);
    if (*unlisted)
        remarks[(*count)++] =
            cf_sprintf(scope, "Not asked, since the adapter does not list them: %s.", unlisted);
    if (lacks_container_ops(run))
        remarks[(*count)++] = "The container profiles are always required, and need open or verify. To run "
                              "others alone, use --profile.";
    if (fails_only_to_verify(run, &tally))
        remarks[(*count)++] =
            "Only verify has to find these faults. If the command is meant to read GGUF's header "
            "alone, or to skip CMF's hashes, say --op open.";
    for (size_t i = 0; i < CF_COUNT(counted); i++)
        if (counted[i].count)
            remarks[(*count)++] = cf_sprintf(
                scope, "%s %s.", cf_counted(scope, counted[i].count, counted[i].noun), counted[i].rest);
    if (run->shard_count > 1)
        remarks[(*count)++] =
            cf_sprintf(scope, "This is shard %ju of %ju: conform merge joins their reports.",
                       (uintmax_t)run->shard, (uintmax_t)run->shard_count);
    if (tally.outcomes[CF_OUTCOME_PASS] == 0)
        remarks[(*count)++] = "Nothing passed.";
    return remarks;
}

const char *cf_run_title(cf_scope *scope, const cf_run *run)
{
    return run->version ? cf_sprintf(scope, "%s %s", run->name, run->version) : run->name;
}
