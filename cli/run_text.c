#include "cli/reports.h"

#include "base/escape.h"
#include "base/text.h"
#include "cli/terminal.h"
#include "conformance/report/documents.h"
#include "conformance/runner/causes.h"

#include <stdio.h>

enum {
    LISTED = 10,
    ALSO_LISTED = 3,
    FIRST_LINES = 3,
    LAST_LINES = 4,
    QUOTED_BYTES = 100,
    FEW_PROFILES = 6,
    CAUSES_IN_FULL = 8
};

static const char *styled(cf_scope *scope, cli_style style, const char *text)
{
    return cf_sprintf(scope, "%s%s%s", cli_styled(style), cf_escape_terminal(scope, text),
                      cli_styled(CLI_PLAIN));
}

static void print_fact(cf_scope *scope, const cf_fact *fact, bool is_verbose)
{
    size_t count;
    char **const lines = cf_split(scope, fact->text, "\r\n", &count);

    for (size_t i = 0; i < count; i++) {
        const bool is_cut = !is_verbose && i >= FIRST_LINES && i + LAST_LINES < count;

        if (!is_cut || i == FIRST_LINES)
            printf("    %s %s\n", styled(scope, CLI_DIM, cf_sprintf(scope, "%-9s", i ? "" : fact->label)),
                   is_cut ? "..." : cf_escape_terminal(scope, lines[i]));
    }
}

static void print_result(cf_scope *scope, const cf_result *result, bool is_verbose)
{
    printf("  %s %s (%s): %s\n", styled(scope, CLI_RED, cf_outcome_names[result->outcome]), result->test->id,
           cf_size_text(scope, result->size), cf_escape_terminal(scope, result->test->description));
    for (const cf_fact *fact = cf_result_facts(scope, result); fact->label; fact++)
        print_fact(scope, fact, is_verbose);
}

/* "3 failures", or "9 failures, 5 of them under other clauses". */
static const char *extent_of(cf_scope *scope, const cf_cause *cause)
{
    const char *const total = cf_counted(scope, cause->count, "failure");
    size_t others = 0;

    for (size_t i = 0; i < cause->count; i++)
        others += cf_result_clause(cause->results[i]) != cf_result_clause(cause->results[0]);
    return others ? cf_sprintf(scope, "%s, %zu of them under other clauses", total, others) : total;
}

static void print_cause(cf_scope *scope, const cf_cause *cause, bool is_verbose)
{
    const cf_clause *const clause = &cf_clauses[cf_result_clause(cause->results[0])];
    const size_t shown = is_verbose ? cause->count : 1;
    const size_t named = cf_min(cause->count, shown + ALSO_LISTED);

    if (cause->results[0]->is_stateful)
        printf("%s: %s\n  An answer does not depend on earlier requests.\n",
               styled(scope, CLI_BOLD, "State bug"), cf_counted(scope, cause->count, "failure"));
    else
        printf("%s (%s): %s\n  %s\n", styled(scope, CLI_BOLD, clause->id), cf_clause_source(scope, clause),
               extent_of(scope, cause), clause->summary);
    for (size_t i = 0; i < shown; i++)
        print_result(scope, cause->results[i], is_verbose);
    for (size_t i = shown; i < named; i++)
        printf("%s%s", i == shown ? "  also " : ", ", cause->results[i]->test->id);
    if (named < cause->count)
        printf(" and %zu more (see --verbose)", cause->count - named);
    printf(shown < named ? "\n\n" : "\n");
}

static void print_failures(cf_scope *scope, const cf_run *run, bool is_verbose)
{
    size_t count;
    const cf_cause *const causes = cf_group_by_cause(scope, run, is_verbose, &count);
    const size_t in_full = is_verbose ? count : cf_min(count, CAUSES_IN_FULL);

    for (size_t i = 0; i < in_full; i++)
        print_cause(scope, &causes[i], is_verbose);
    if (in_full < count)
        printf("%s (see --verbose, or --only CASE)\n", styled(scope, CLI_BOLD, "Other failures"));
    for (size_t i = in_full; i < count; i++) {
        const cf_result *const first = causes[i].results[0];

        printf("  %s: %s, such as %s%s%s\n",
               first->is_stateful ? "State bug" : cf_clauses[cf_result_clause(first)].id,
               cf_counted(scope, causes[i].count, "failure"), first->test->id, first->mistake ? ": " : "",
               first->mistake ? cf_escape_terminal(scope, first->mistake) : "");
    }
    if (in_full < count)
        printf("\n");
}

static bool is_unscored(const cf_run *run, const cf_result *result)
{
    (void)run;
    return result->outcome == CF_OUTCOME_UNSCORED;
}

static bool is_inconclusive(const cf_run *run, const cf_result *result)
{
    return result->outcome == CF_OUTCOME_INCONCLUSIVE && !result->is_known && cf_falls_short(run, result);
}

static bool is_unjudged(const cf_run *run, const cf_result *result)
{
    (void)run;
    return result->is_unjudged;
}

static bool has_traceback(const cf_run *run, const cf_result *result)
{
    (void)run;
    return result->has_traceback;
}

static bool has_altered_input(const cf_run *run, const cf_result *result)
{
    (void)run;
    return result->altered;
}

/* What happened, and the start of any reason that it gave for lacking something. */
static const char *brief_account(cf_scope *scope, const cf_result *result)
{
    const char *const happened = result->happened ? result->happened : "";

    if (result->outcome != CF_OUTCOME_UNSUPPORTED || !result->message)
        return happened;
    return cf_sprintf(scope, "%s: %.*s", happened,
                      (int)cf_min(strcspn(result->message, "\r\n"), QUOTED_BYTES), result->message);
}

static void print_list(cf_scope *scope, const cf_run *run, const char *title, cf_result_filter *filter,
                       size_t most)
{
    size_t count = 0;

    for (const cf_result *result = run->results; result < run->results + run->count; result++) {
        if (!filter(run, result) || count++ >= most)
            continue;
        if (count == 1)
            printf("%s\n", styled(scope, CLI_BOLD, title));
        printf("  %s: %s\n", result->test->id, cf_escape_terminal(scope, brief_account(scope, result)));
    }
    if (count > most)
        printf("  and %zu more (see --verbose)\n", count - most);
    if (count > 0)
        printf("\n");
}

static void print_comparison(cf_scope *scope, const cf_run_comparison *comparison, size_t most)
{
    static const cli_style styles[CF_CHANGE_KINDS] = {CLI_RED, CLI_GREEN, CLI_YELLOW};

    printf("%s %zu regressed, %zu fixed, %zu otherwise changed\n",
           styled(scope, CLI_BOLD, "Since the earlier run:"), comparison->counts[CF_REGRESSED],
           comparison->counts[CF_FIXED], comparison->counts[CF_OTHER_CHANGE]);
    for (size_t kind = 0; kind < CF_CHANGE_KINDS; kind++) {
        for (size_t i = 0; i < cf_min(most, comparison->counts[kind]); i++) {
            const cf_result_change *const change = &comparison->changes[kind][i];

            printf("  %s %s: %s, now %s\n", styled(scope, styles[kind], cf_change_names[kind]),
                   change->after->test->id, cf_change_before(change),
                   cf_outcome_names[change->after->outcome]);
        }
        if (comparison->counts[kind] > most)
            printf("  and %zu more (see --verbose)\n", comparison->counts[kind] - most);
    }
    printf("\n");
}

static const char *status_text(cf_scope *scope, cf_profile_status status)
{
    static const cli_style styles[] = {CLI_GREEN, CLI_GREEN, CLI_RED, CLI_YELLOW, CLI_DIM};

    return styled(scope, styles[status], cf_sprintf(scope, "%-10s", cf_profile_status_names[status]));
}

typedef struct {
    const cf_profile *profile;
    cf_tally tally;
    cf_profile_status status;
} profile_row;

static profile_row *profile_rows(cf_scope *scope, const cf_run *run, size_t *count)
{
    profile_row *const rows = CF_NEW(scope, profile_row, run->suite->profile_count);

    *count = 0;
    for (size_t i = 0; i < run->suite->profile_count; i++) {
        const cf_profile *const profile = run->suite->profiles[i];
        const cf_tally tally = cf_tally_of(run, profile);

        if (tally.total > 0)
            rows[(*count)++] = (profile_row){profile, tally, cf_profile_status_of(run, profile, &tally)};
    }
    return rows;
}

/* The container profiles get rows, and so do the first that count against the run, and those that were asked
 * for if they are few. The rest are only counted. */
static void print_profiles(cf_scope *scope, const cf_run *run, bool is_verbose)
{
    size_t count;
    const profile_row *const rows = profile_rows(scope, run, &count);
    size_t others[CF_PROFILE_NOT_RUN] = {0};
    size_t named = 0;
    size_t against = 0;
    cf_buffer rest = {.scope = scope};

    while (run->required[named])
        named++;
    printf("%s\n", styled(scope, CLI_BOLD, "Profiles"));
    for (const profile_row *row = rows; row < rows + count; row++) {
        const bool is_required = cf_run_requires(run, row->profile);

        if (is_verbose || count <= FEW_PROFILES || row->profile->is_container ||
            (is_required && named <= FEW_PROFILES) || (row->tally.against && against++ < LISTED))
            printf("  %s %s%s: %s\n", status_text(scope, row->status), row->profile->name,
                   is_required ? " (required)" : "", cf_tally_text(scope, &row->tally));
        else
            others[row->status]++;
    }
    for (size_t status = 0; status < CF_COUNT(others); status++)
        if (others[status])
            cf_buffer_printf(&rest, "%s%zu %s", rest.size ? ", " : "", others[status],
                             cf_profile_status_names[status]);
    if (rest.size > 0)
        printf("  Of the others: %s (see --verbose).\n", cf_buffer_text(&rest));
    printf("\n");
}

static void print_verdict(cf_scope *scope, const cf_run *run)
{
    static const cli_style styles[] = {CLI_GREEN, CLI_RED, CLI_YELLOW};
    static const char *const words[] = {"PASSED", "FAILED", "NO VERDICT"};
    const cf_conclusion verdict = cf_run_verdict(run);
    const cf_tally tally = cf_tally_of(run, NULL);
    size_t count;
    size_t refused = 0;
    const char **const remarks = cf_run_remarks(scope, run, &count);

    for (size_t i = 0; i < count; i++)
        printf("%s\n", cf_escape_terminal(scope, remarks[i]));
    for (size_t i = 0; i < run->count; i++)
        refused += is_unscored(run, &run->results[i]) && run->results[i].is_refusal;
    if (tally.outcomes[CF_OUTCOME_UNSCORED])
        printf("Where the specs leave the choice open (unscored), it accepted %zu and rejected %zu.\n",
               tally.outcomes[CF_OUTCOME_UNSCORED] - refused, refused);
    printf("%s %s: %s, in %.1f s\n", styled(scope, styles[verdict], words[verdict]),
           cf_escape_terminal(scope, cf_run_title(scope, run)),
           run->count ? cf_tally_text(scope, &tally) : "no case", run->seconds);
}

void cli_print_run(cf_scope *scope, const cf_run *run, const cf_run_comparison *comparison, bool is_verbose)
{
    const size_t most = is_verbose ? SIZE_MAX : LISTED;

    print_failures(scope, run, is_verbose);
    if (is_verbose)
        print_list(scope, run, "Unscored", is_unscored, most);
    print_list(scope, run, "Inconclusive", is_inconclusive, is_verbose ? most : ALSO_LISTED);
    print_list(scope, run, "Rejected with a traceback", has_traceback, is_verbose ? most : ALSO_LISTED);
    print_list(scope, run, "Its input was changed or removed", has_altered_input,
               is_verbose ? most : ALSO_LISTED);
    print_list(scope, run, "Not judged", is_unjudged, most);
    print_list(scope, run, "Required, but unsupported or unscored", cf_is_lacking, most);
    print_list(scope, run, "Listed as known failures, but no longer failing", cf_is_stale, SIZE_MAX);
    if (comparison)
        print_comparison(scope, comparison, most);
    print_profiles(scope, run, is_verbose);
    print_verdict(scope, run);
}
