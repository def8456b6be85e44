/* A summary for a pull request or a job's page: profiles, then the smallest failing case of each clause. */
#include "base/escape.h"
#include "base/version.h"
#include "conformance/report/documents.h"
#include "conformance/wording.h"

/* One line of plain text, which may stand in a table's cell. */
static const char *plain(cf_scope *scope, const char *text)
{
    cf_buffer escaped = {.scope = scope};

    for (const char *at = cf_escape_terminal(scope, cf_replace(scope, text, "\n", " ")); *at; at++)
        cf_buffer_printf(&escaped, "%s%c", strchr("\\`*_[]<>|&~#!$@", *at) ? "\\" : "", *at);
    return cf_buffer_text(&escaped);
}

static void write_profile_row(cf_buffer *out, cf_runs runs, const cf_profile *profile)
{
    cf_buffer_printf(out, "| `%s` |", profile->name);
    for (size_t r = 0; r < runs.count; r++) {
        const cf_tally tally = cf_tally_of(runs.items[r], profile);
        const cf_profile_status status = cf_profile_status_of(runs.items[r], profile, &tally);
        const size_t passes = tally.outcomes[CF_OUTCOME_PASS];
        const char *const stress = status == CF_PROFILE_FAILED ? "**" : "";

        cf_buffer_printf(out, " %s%s%s", stress, cf_profile_status_names[status], stress);
        if (passes || tally.failures)
            cf_buffer_printf(out, " %zu/%zu", passes, tally.total - tally.outcomes[CF_OUTCOME_UNSCORED]);
        cf_buffer_printf(out, " |");
    }
    cf_buffer_printf(out, "\n");
}

static void write_profiles(cf_buffer *out, cf_runs runs)
{
    const cf_suite *const suite = runs.items[0]->suite;

    cf_buffer_printf(out, "\n| Profile |");
    for (size_t r = 0; r < runs.count; r++)
        cf_buffer_printf(out, " %s |", plain(out->scope, cf_run_title(out->scope, runs.items[r])));
    cf_buffer_printf(out, "\n|---|");
    for (size_t r = 0; r < runs.count; r++)
        cf_buffer_printf(out, "---|");
    cf_buffer_printf(out, "\n");
    for (size_t p = 0; p < suite->profile_count; p++)
        if (cf_runs_have_profile(runs, suite->profiles[p]))
            write_profile_row(out, runs, suite->profiles[p]);
}

static void write_failures(cf_buffer *out, const cf_run *run)
{
    cf_scope *const scope = out->scope;
    size_t count;
    const cf_clause_group *const groups = cf_group_by_clause(scope, run, cf_is_failure, &count);

    if (count > 0)
        cf_buffer_printf(
            out, "\n| Clause | Failures | Smallest case | Expected | Happened |\n|---|--:|---|---|---|\n");
    for (const cf_clause_group *group = groups; group < groups + count; group++) {
        const cf_result *const first = group->results[0];
        const char *const why = first->mistake ? first->mistake : first->is_refusal ? first->message : NULL;

        cf_buffer_printf(out, "| `%s` (%s) | %zu | `%s` (%s%s): %s | %s | %s%s%s |\n", group->clause->id,
                         plain(scope, group->clause->section), group->count, first->test->id,
                         cf_size_text(scope, first->size), first->is_known ? ", known" : "",
                         plain(scope, first->test->description),
                         plain(scope, first->expected ? first->expected : ""),
                         plain(scope, first->happened ? first->happened : ""), why ? ": " : "",
                         why ? plain(scope, cf_sprintf(scope, "%.160s", why)) : "");
    }
}

static void write_run(cf_buffer *out, const cf_run *run)
{
    cf_scope *const scope = out->scope;
    const cf_tally tally = cf_tally_of(run, NULL);
    size_t count;
    const char **const remarks = cf_run_remarks(scope, run, &count);

    cf_buffer_printf(out, "\n## %s: %s\n\n%s.\n%s", plain(scope, cf_run_title(scope, run)),
                     cf_verdict_names[cf_run_verdict(run)], cf_tally_text(scope, &tally), count ? "\n" : "");
    for (size_t i = 0; i < count; i++)
        cf_buffer_printf(out, "- %s\n", plain(scope, remarks[i]));
    for (const cf_result *result = run->results; result < run->results + run->count; result++)
        if (cf_is_stale(result))
            cf_buffer_printf(out, "- `%s` is listed as a known failure, but no longer fails.\n",
                             result->test->id);
    write_failures(out, run);
}

void cf_write_markdown(cf_buffer *out, cf_runs runs)
{
    cf_buffer_printf(out, "# Conformance report\n\nMade by conform " CF_VERSION
                          ". The figures are cases passed, of those that are scored.\n");
    write_profiles(out, runs);
    for (size_t r = 0; r < runs.count; r++)
        write_run(out, runs.items[r]);
}
