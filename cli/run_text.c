#include "cli/run_text.h"

#include "base/escape.h"
#include "cli/terminal.h"
#include "conformance/report/documents.h"
#include "conformance/wording.h"

#include <stdio.h>

enum { LISTED = 10, ALSO_LISTED = 3, FIRST_LINES = 3, LAST_LINES = 4, LINE_WIDTH = 100 };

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
    cf_fact facts[CF_MAX_FACTS];
    const size_t count = cf_result_facts(scope, result, facts);

    printf("  %s %s (%s): %s\n", styled(scope, CLI_RED, cf_outcome_names[result->outcome]), result->test->id,
           cf_size_text(scope, result->size), cf_escape_terminal(scope, result->test->description));
    for (size_t i = 0; i < count; i++)
        print_fact(scope, &facts[i], is_verbose);
}

static void print_failures(cf_scope *scope, const cf_run *run, bool is_verbose)
{
    size_t count;
    const cf_clause_group *const groups =
        cf_group_by_clause(scope, run, is_verbose ? cf_is_failure : cf_is_new_failure, &count);

    for (const cf_clause_group *group = groups; group < groups + count; group++) {
        const size_t shown = is_verbose ? group->count : 1, named = cf_min(group->count, shown + ALSO_LISTED);

        printf("%s (%s): %s\n  %s\n", styled(scope, CLI_BOLD, group->clause->id),
               cf_clause_source(scope, group->clause), cf_counted(scope, group->count, "failure"),
               group->clause->summary);
        for (size_t i = 0; i < shown; i++)
            print_result(scope, group->results[i], is_verbose);
        for (size_t i = shown; i < named; i++)
            printf("%s%s", i == shown ? "  also " : ", ", group->results[i]->test->id);
        if (named < group->count)
            printf(" and %zu more (see --verbose)", group->count - named);
        printf(shown < named ? "\n\n" : "\n");
    }
}

static bool is_unscored(const cf_result *result)
{
    return result->outcome == CF_OUTCOME_UNSCORED;
}

static bool is_inconclusive(const cf_result *result)
{
    return result->outcome == CF_OUTCOME_INCONCLUSIVE && !result->is_known;
}

static bool has_traceback(const cf_result *result)
{
    return result->has_traceback;
}

static void print_list(cf_scope *scope, const cf_run *run, const char *title, cf_result_filter *filter,
                       size_t most)
{
    size_t count = 0;

    for (const cf_result *result = run->results; result < run->results + run->count; result++) {
        if (!filter(result) || count++ >= most)
            continue;
        if (count == 1)
            printf("%s\n", styled(scope, CLI_BOLD, title));
        printf("  %s: %s\n", result->test->id,
               cf_escape_terminal(scope, result->happened ? result->happened : ""));
    }
    if (count > most)
        printf("  and %zu more (see --verbose)\n", count - most);
    if (count > 0)
        printf("\n");
}

static void print_comparison(cf_scope *scope, const cf_comparison *comparison, size_t most)
{
    static const cli_style styles[CF_CHANGE_KINDS] = {CLI_RED, CLI_GREEN, CLI_YELLOW};

    printf("%s %zu regressed, %zu fixed, %zu otherwise changed\n",
           styled(scope, CLI_BOLD, "Since the earlier run:"), comparison->counts[CF_REGRESSED],
           comparison->counts[CF_FIXED], comparison->counts[CF_OTHER_CHANGE]);
    for (size_t kind = 0; kind < CF_CHANGE_KINDS; kind++) {
        for (size_t i = 0; i < cf_min(most, comparison->counts[kind]); i++) {
            const cf_change *const change = &comparison->changes[kind][i];

            printf("  %s %s: %s, now %s\n", styled(scope, styles[kind], cf_change_names[kind]),
                   change->after->test->id, cf_change_before(change),
                   cf_outcome_names[change->after->outcome]);
        }
        if (comparison->counts[kind] > most)
            printf("  and %zu more (see --verbose)\n", comparison->counts[kind] - most);
    }
    printf("\n");
}

/* Optional profiles that are met, or mostly unsupported, are many: those are only named. */
static bool gets_own_row(const cf_run *run, const cf_profile *profile, const cf_tally *tally)
{
    const cf_profile_status status = cf_profile_status_of(run, profile, tally);

    return cf_run_requires(run, profile) || status == CF_PROFILE_FAILED ||
           (status == CF_PROFILE_NOT_MET &&
            tally->outcomes[CF_OUTCOME_PASS] >= tally->outcomes[CF_OUTCOME_UNSUPPORTED]);
}

static const char *status_text(cf_scope *scope, cf_profile_status status)
{
    static const cli_style styles[] = {CLI_GREEN, CLI_GREEN, CLI_RED, CLI_YELLOW, CLI_DIM};

    return styled(scope, styles[status], cf_sprintf(scope, "%-10s", cf_profile_status_names[status]));
}

static void print_profiles(cf_scope *scope, const cf_run *run, cf_profile_status status, bool is_verbose)
{
    const char **const names = CF_NEW(scope, const char *, run->suite->profile_count);
    size_t count = 0;

    for (size_t i = 0; i < run->suite->profile_count; i++) {
        const cf_profile *const profile = run->suite->profiles[i];
        const cf_tally tally = cf_tally_of(run, profile);

        if (cf_profile_status_of(run, profile, &tally) != status)
            continue;
        if (is_verbose || gets_own_row(run, profile, &tally))
            printf("  %s %s%s: %s\n", status_text(scope, status), profile->name,
                   cf_run_requires(run, profile) ? " (required)" : "", cf_tally_text(scope, &tally));
        else
            names[count++] = profile->name;
    }
    for (size_t i = 0; i < count;) {
        printf("  %s", i == 0 ? status_text(scope, status) : "          ");
        for (size_t width = 0; i < count && (width == 0 || width + strlen(names[i]) < LINE_WIDTH - 14); i++)
            width += (size_t)printf(" %s", names[i]);
        printf("\n");
    }
}

static void print_verdict(cf_scope *scope, const cf_run *run)
{
    static const cli_style styles[] = {CLI_GREEN, CLI_RED, CLI_YELLOW};
    static const char *const words[] = {"PASSED", "FAILED", "NO VERDICT"};
    const cf_conclusion verdict = cf_run_verdict(run);
    const cf_tally tally = cf_tally_of(run, NULL);
    size_t count, refused = 0;
    const char **const remarks = cf_run_remarks(scope, run, &count);

    for (size_t i = 0; i < count; i++)
        printf("%s\n", cf_escape_terminal(scope, remarks[i]));
    for (size_t i = 0; i < run->count; i++)
        refused += is_unscored(&run->results[i]) && run->results[i].is_refusal;
    if (tally.outcomes[CF_OUTCOME_UNSCORED])
        printf("Where the specs leave the choice open (unscored), it accepted %zu and rejected %zu.\n",
               tally.outcomes[CF_OUTCOME_UNSCORED] - refused, refused);
    printf("%s %s: %s, in %.1f s\n", styled(scope, styles[verdict], words[verdict]),
           cf_escape_terminal(scope, cf_run_title(scope, run)),
           run->count ? cf_tally_text(scope, &tally) : "no case", run->seconds);
}

void cli_print_run(cf_scope *scope, const cf_run *run, const cf_comparison *comparison, bool is_verbose)
{
    const size_t most = is_verbose ? SIZE_MAX : LISTED;

    print_failures(scope, run, is_verbose);
    if (is_verbose)
        print_list(scope, run, "Unscored", is_unscored, most);
    print_list(scope, run, "Inconclusive", is_inconclusive, is_verbose ? most : ALSO_LISTED);
    print_list(scope, run, "Rejected with a traceback", has_traceback, is_verbose ? most : ALSO_LISTED);
    print_list(scope, run, "Listed as known failures, but no longer failing", cf_is_stale, SIZE_MAX);
    if (comparison)
        print_comparison(scope, comparison, most);
    printf("%s\n", styled(scope, CLI_BOLD, "Profiles"));
    for (cf_profile_status status = CF_PROFILE_MET; status < CF_PROFILE_NOT_RUN; status++)
        print_profiles(scope, run, status, is_verbose);
    printf("\n");
    print_verdict(scope, run);
}
