/* A summary for a pull request or a job's page: profiles, then the smallest failing case of each clause. */
#include "base/escape.h"
#include "base/text.h"
#include "base/version.h"
#include "conformance/report/documents.h"
#include "conformance/runner/causes.h"

/* One line of plain text, which may stand in a table's cell. */
static const char *plain(cf_scope *scope, const char *text)
{
    cf_buffer escaped = {.scope = scope};

    for (const char *at = cf_escape_terminal(scope, cf_replace_all(scope, text, "\n", " ")); *at; at++)
        cf_buffer_printf(&escaped, "%s%c", strchr("\\`*_[]<>|&~#!$@", *at) ? "\\" : "", *at);
    return cf_buffer_text(&escaped);
}

/* "A: ", where there are several runs to tell apart. */
static const char *run_letter(cf_scope *scope, cf_runs runs, size_t index)
{
    if (runs.count == 1)
        return "";
    return index < 26 ? cf_sprintf(scope, "%c: ", (int)('A' + index))
                      : cf_sprintf(scope, "R%zu: ", index + 1);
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
            cf_buffer_printf(out, " %zu/%zu", passes, tally.scored);
        cf_buffer_printf(out, " |");
    }
    cf_buffer_printf(out, "\n");
}

static void write_profiles(cf_buffer *out, cf_runs runs)
{
    const cf_suite *const suite = runs.items[0]->suite;

    cf_buffer_printf(
        out, "\n## Profiles\n\nThe figures are cases passed, of those that are scored.\n\n| Profile |");
    for (size_t r = 0; r < runs.count; r++)
        cf_buffer_printf(out, " %s%s |", run_letter(out->scope, runs, r),
                         plain(out->scope, cf_run_title(out->scope, runs.items[r])));
    cf_buffer_printf(out, "\n|---|");
    for (size_t r = 0; r < runs.count; r++)
        cf_buffer_printf(out, "---|");
    cf_buffer_printf(out, "\n");
    for (size_t p = 0; p < suite->profile_count; p++)
        if (cf_runs_have_profile(runs, suite->profiles[p]))
            write_profile_row(out, runs, suite->profiles[p]);
}

static const char *what_happened(cf_scope *scope, const cf_result *result)
{
    const char *const happened = result->happened ? result->happened : cf_outcome_names[result->outcome];
    const bool has_reason = result->is_refusal || result->outcome == CF_OUTCOME_CRASH;
    const char *const why = result->is_stateful ? "only after earlier requests to the same process"
                            : result->mistake   ? result->mistake
                            : has_reason        ? result->message
                                                : NULL;

    return plain(scope, why ? cf_sprintf(scope, "%s: %.160s", happened, why) : happened);
}

typedef struct {
    const cf_cause *items;
    size_t count;
} causes;

/* A failure counts under the clause of the case that shows its cause. Writes nothing if no run has one. */
static void write_clause_row(cf_buffer *out, cf_runs runs, const causes *of_run, cf_clause_id clause)
{
    cf_scope *const scope = out->scope;
    cf_buffer counts = {.scope = scope};
    const cf_result *smallest = NULL;

    for (size_t r = 0; r < runs.count; r++) {
        size_t count = 0;

        for (size_t i = 0; i < of_run[r].count; i++) {
            const cf_result *const first = of_run[r].items[i].results[0];

            if (cf_result_clause(first) == clause) {
                count += of_run[r].items[i].count;
                smallest = !smallest || first->size < smallest->size ? first : smallest;
            }
        }
        if (count > 0)
            cf_buffer_printf(&counts, "%s%s%zu", counts.size ? ", " : "", run_letter(scope, runs, r), count);
    }
    if (smallest)
        cf_buffer_printf(out, "| `%s` (%s) | %s | `%s` (%s%s): %s | %s | %s |\n", cf_clauses[clause].id,
                         plain(scope, cf_clauses[clause].section), cf_buffer_text(&counts),
                         smallest->test->id, cf_size_text(scope, smallest->size),
                         smallest->is_known ? ", known" : "", plain(scope, smallest->test->description),
                         plain(scope, smallest->expected ? smallest->expected : ""),
                         what_happened(scope, smallest));
}

static void write_failures(cf_buffer *out, cf_runs runs)
{
    cf_buffer rows = {.scope = out->scope};
    causes *const of_run = CF_NEW(out->scope, causes, runs.count);

    for (size_t r = 0; r < runs.count; r++)
        of_run[r].items = cf_group_by_cause(out->scope, runs.items[r], true, &of_run[r].count);
    for (cf_clause_id clause = 0; clause < cf_clause_count; clause++)
        write_clause_row(&rows, runs, of_run, clause);
    if (rows.size > 0)
        cf_buffer_printf(
            out,
            "\n## Failures by clause\n\n| Clause | Failures | Smallest case | Expected | Happened |\n"
            "|---|---|---|---|---|\n%s",
            cf_buffer_text(&rows));
}

static bool is_lost(const cf_run *run, const cf_result *result)
{
    (void)run;
    return result->is_lost;
}

static void write_cases(cf_buffer *out, const cf_run *run, cf_result_filter *filter, const char *phrase)
{
    enum { LISTED = 20 };
    size_t count = 0;

    for (const cf_result *result = run->results; result < run->results + run->count; result++)
        if (filter(run, result) && count++ < LISTED)
            cf_buffer_printf(out, "  - `%s` %s.\n", result->test->id, phrase);
    if (count > LISTED)
        cf_buffer_printf(out, "  - The same goes for %zu more.\n", count - LISTED);
}

static void write_verdict(cf_buffer *out, cf_runs runs, size_t index)
{
    const cf_run *const run = runs.items[index];
    cf_scope *const scope = out->scope;
    const cf_tally tally = cf_tally_of(run, NULL);
    size_t count;
    const char **const remarks = cf_run_remarks(scope, run, &count);

    cf_buffer_printf(out, "- %s%s: **%s**, with %s.\n", run_letter(scope, runs, index),
                     plain(scope, cf_run_title(scope, run)), cf_conclusion_names[cf_run_verdict(run)],
                     cf_tally_text(scope, &tally));
    for (size_t i = 0; i < count; i++)
        cf_buffer_printf(out, "  - %s\n", plain(scope, remarks[i]));
    write_cases(out, run, cf_is_stale, "is listed as a known failure, but no longer fails");
    write_cases(out, run, cf_is_lacking, "is required, and unsupported or unscored");
    write_cases(out, run, is_lost, "passed in the earlier run");
}

void cf_write_markdown(cf_buffer *out, cf_runs runs)
{
    cf_buffer_printf(out, "## Verdict of conform " CF_VERSION "\n\n");
    for (size_t r = 0; r < runs.count; r++)
        write_verdict(out, runs, r);
    write_profiles(out, runs);
    write_failures(out, runs);
}
