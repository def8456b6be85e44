#include "conformance/coverage/coverage.h"

#include "base/escape.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/selection.h"
#include "cli/terminal.h"
#include "conformance/coverage/golden.h"
#include "conformance/coverage/sentences.h"

#include <stdio.h>

/* printf pads by bytes, and each § is two. */
static int padding_for(const char *text, int columns)
{
    for (const char *mark = text; (mark = strstr(mark, "§")); mark++)
        columns++;
    return columns;
}

static void print_row(cf_scope *scope, const cJSON *row, bool is_measured)
{
    const char *const section = cf_json_text(row, "section");
    const char *const gap = cf_json_text(row, "gap");
    const char *const untestable = cf_json_text(row, "untestable");
    const cJSON *const site = cJSON_GetArrayItem(cf_json_get(row, "enforced_at"), 0);
    const cJSON *const planted = cf_json_get(row, "planted");
    const int sites = cf_coverage_count(row, "enforced_at");

    printf("%-34s %-*s %-6s %-7s %6d %6d %8d  %-6s", cf_json_text(row, "id"), padding_for(section, 22),
           section, cf_json_text(row, "level"), cf_json_text(row, "binds"),
           cf_coverage_count(row, "accepting"), cf_coverage_count(row, "rejecting"),
           cf_coverage_count(row, "unscored"), cf_json_get(row, "golden") ? "yes" : "-");
    if (is_measured)
        printf(" %-7s %-5s %-6s", cf_coverage_mutants_text(scope, row), cf_coverage_lines_text(scope, row),
               cf_coverage_fuzzed_text(row));
    printf(" %s%s\n", site ? site->valuestring : "by its cases",
           sites > 1 ? cf_sprintf(scope, " +%d", sites - 1) : "");
    if (gap)
        printf("  %sgap:%s %s\n", cli_styled(CLI_RED), cli_styled(CLI_PLAIN), gap);
    if (planted)
        printf("  planted: %s; caught by %s\n", cf_json_text(planted, "mistake"),
               cf_json_text(planted, "case"));
    if (cf_json_text(row, "note"))
        printf("  note: %s\n", cf_json_text(row, "note"));
    if (untestable)
        printf("  %suntestable:%s %s\n", cli_styled(CLI_YELLOW), cli_styled(CLI_PLAIN), untestable);
}

static void print_totals(const cJSON *totals)
{
    const uint64_t mutants = cf_json_uint(totals, "mutants", 0);
    const uint64_t survived = cf_json_uint(totals, "survived", 0);
    const uint64_t equivalent = cf_json_uint(totals, "equivalent", 0);

    printf("%" PRIu64 " clauses: %" PRIu64 " with cases, %" PRIu64 " with golden reports, %" PRIu64
           " untestable, %" PRIu64 " with a gap\n",
           cf_json_uint(totals, "clauses", 0), cf_json_uint(totals, "with_cases", 0),
           cf_json_uint(totals, "with_golden", 0), cf_json_uint(totals, "untestable", 0),
           cf_json_uint(totals, "gaps", 0));
    if (cf_json_uint(totals, "program_musts", 0) > 0)
        printf("%" PRIu64 " MUSTs that only a program can break: %" PRIu64
               " with a planted mistake that a case catches\n",
               cf_json_uint(totals, "program_musts", 0), cf_json_uint(totals, "planted", 0));
    if (mutants > 0)
        printf("%" PRIu64 " mutants: %" PRIu64 " killed, %" PRIu64 " equivalent, %" PRIu64 " survived\n",
               mutants, mutants - equivalent - survived, equivalent, survived);
}

static void print_table(cf_scope *scope, const cJSON *document, bool is_measured, bool only_gaps)
{
    if (!only_gaps || cf_json_uint(cf_json_get(document, "totals"), "gaps", 0) > 0)
        printf("%s%-34s %-22s level  binds   accept reject unscored  golden%s enforced at%s\n",
               cli_styled(CLI_BOLD), "clause", "section", is_measured ? " mutants lines fuzzed" : "",
               cli_styled(CLI_PLAIN));
    CF_EACH_JSON (row, cf_json_get(document, "clauses"))
        if (!only_gaps || cf_json_get(row, "gap"))
            print_row(scope, row, is_measured);
    print_totals(cf_json_get(document, "totals"));
}

static void print_sentences(cf_scope *scope, const cJSON *document)
{
    const char *const path = cf_escape_terminal(scope, cf_json_text(document, "spec"));
    const cJSON *const totals = cf_json_get(document, "totals");

    CF_EACH_JSON (row, cf_json_get(document, "sentences"))
        if (!cf_json_says(row, "state", "tested"))
            printf("%s%s:%" PRIu64 ": %s%s%s%s\n  %s\n", cli_styled(CLI_BOLD), path,
                   cf_json_uint(row, "line", 0),
                   cJSON_IsTrue(cf_json_get(row, "gap")) ? cf_json_text(row, "state") : "no clause, as it is",
                   cJSON_IsTrue(cf_json_get(row, "gap")) ? ": " : " ",
                   cf_escape_terminal(scope, cf_json_text(row, "detail")), cli_styled(CLI_PLAIN),
                   cf_escape_terminal(scope, cf_json_text(row, "text")));
    printf("%s: %" PRIu64 " normative sentences: %" PRIu64 " tested, %" PRIu64 " marked informative, %" PRIu64
           " with a gap\n",
           path, cf_json_uint(totals, "sentences", 0), cf_json_uint(totals, "tested", 0),
           cf_json_uint(totals, "informative", 0), cf_json_uint(totals, "gaps", 0));
}

/* This function and the next give the number of gaps. */
static size_t cover_sentences(cf_scope *scope, const cli_args *args, const cf_suite *suite)
{
    if (args->operand_count > 0 || cli_flag(args, "--golden") || cli_flag(args, "--mutants") ||
        cli_flag(args, "--lcov") || cli_flag(args, "--fuzzed"))
        cf_fail(CF_USAGE,
                "--spec lists sentences, so it takes no clause, --golden, --mutants, --lcov or --fuzzed");

    const cf_sentences sentences = cf_sentences_find(
        scope, suite,
        cf_locked_spec_read(scope, cli_required(args, "--spec"), cli_value(args, "--lock"), NULL));
    cJSON *const document = cli_json_document(scope);

    cf_sentences_describe(scope, &sentences, document);
    if (cli_value(args, "--html"))
        cf_file_write(scope, cli_value(args, "--html"), cf_sentences_page(scope, &sentences));
    if (cli_flag(args, "--json"))
        cli_print_json(scope, document);
    else
        print_sentences(scope, document);
    return sentences.gap_count;
}

static size_t cover_clauses(cf_scope *scope, const cli_args *args, const cf_suite *suite)
{
    const cf_coverage_evidence evidence = {cli_value(args, "--mutants"), cli_value(args, "--lcov"),
                                           cli_value(args, "--fuzzed")};
    const char *const glob = args->operand_count > 0 ? args->operands[0] : "*";
    cJSON *const document = cli_json_document(scope);
    const size_t gaps = cf_coverage_describe(scope, suite, &evidence, glob, document);

    if (cf_coverage_count(document, "clauses") == 0)
        cf_fail(CF_USAGE, "no clause matches %s%s", glob, cf_clause_hint(scope, glob));
    if (cli_value(args, "--golden"))
        cf_golden_write(scope, suite, cli_value(args, "--golden"));
    if (cli_value(args, "--html"))
        cf_file_write(scope, cli_value(args, "--html"), cf_coverage_page(scope, document, glob));
    if (cli_flag(args, "--json"))
        cli_print_json(scope, document);
    else if (!cli_value(args, "--golden"))
        print_table(scope, document, evidence.mutants || evidence.lcov || evidence.fuzzed,
                    cli_flag(args, "--gaps"));
    return gaps;
}

static int run(cf_scope *scope, const cli_args *args)
{
    const bool starts_from_text = cli_flag(args, "--spec") || cli_flag(args, "--lock");
    const size_t gaps =
        (starts_from_text ? cover_sentences : cover_clauses)(scope, args, cli_suite(scope, args));

    return gaps > 0 && cli_flag(args, "--gaps") ? CLI_AT_FAULT : CLI_ALL_WELL;
}

const cli_command cli_command_coverage = {
    .name = "coverage",
    .operands = "[CLAUSE_GLOB]",
    .summary = "show, for each clause, where it is enforced and what tests it",
    .details = "A gap is a MUST without a case, a finding without a golden report, or a surviving mutant.",
    .examples = "conform coverage 'p64.blob.*'\n"
                "conform coverage --gaps\n"
                "conform coverage --spec CMF_V2_SPEC.md --html spec.html\n"
                "conform coverage --html coverage.html",
    .options =
        (const cli_option[]){
            {"--gaps", NULL, "show only the clauses with a gap, and exit 1 if there is one"},
            {"--spec", "SPEC.md", "list that text's normative sentences that lack a clause or a case"},
            {"--lock", "FILE", "the lock for --spec"},
            {"--html", "FILE", "also write one self-contained page"},
            {"--mutants", "FILE", "add the results of `make mutation`"},
            {"--lcov", "FILE", "add whether each check ran, from an lcov tracefile"},
            {"--fuzzed", "FILE", "add which clauses fuzzing raised, from a list of ids"},
            {"--golden", "DIR", "write each clause's golden report there, in place of the table"},
            CLI_JSON_OPTION,
            CLI_SUITE_OPTION,
            {0}},
    .run = run,
};
