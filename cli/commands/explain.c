#include "base/escape.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/selection.h"
#include "cli/terminal.h"
#include "conformance/report/rulings_page.h"
#include "conformance/suite/case.h"
#include "spec/clause_json.h"
#include "spec/ruling.h"

#include <stdio.h>

enum { CASES_SHOWN = 12 };

static void explain_ruling(const cf_ruling *ruling, cJSON *document)
{
    if (!document) {
        printf("%sRuling %s: %s%s\n  %s\n  %s\n", cli_styled(CLI_BOLD), ruling->id, ruling->title,
               cli_styled(CLI_PLAIN), ruling->conflict, ruling->choice);
        return;
    }

    cJSON *const entry = cf_json_put_object(document, "ruling");
    cf_json_put_text(entry, "id", ruling->id);
    cf_json_put_text(entry, "title", ruling->title);
    cf_json_put_text(entry, "conflict", ruling->conflict);
    cf_json_put_text(entry, "choice", ruling->choice);
}

static void print_clause(const cf_clause *clause)
{
    static const char *const bases[] = {"the spec", "a ruling", "what upstream does", "our own sanity check"};
    static const char *const duties[] = {"must accept such a file", "may accept or reject such a file",
                                         "must reject such a file when they verify it",
                                         "must reject such a file"};

    printf("%s%s%s (%s)\n  %s\n  %s; binds the %s; rests on %s.\n", cli_styled(CLI_BOLD), clause->id,
           cli_styled(CLI_PLAIN), clause->section, clause->summary, cf_level_names[clause->level],
           cf_binds_names[clause->binds], bases[clause->basis]);
    if (clause->severity != CF_SILENT)
        printf("  In check: %s. Readers %s%s%s.\n", cf_severity_names[clause->severity],
               duties[clause->readers], *clause->error_class ? ", as " : "", clause->error_class);
}

static void explain_clause(const cf_suite *suite, cf_clause_id id, cJSON *document)
{
    const cf_ruling *const ruling = cf_ruling_find(cf_clauses[id].ruling);
    size_t count = 0;

    if (document)
        cf_clause_describe(&cf_clauses[id], cf_json_put_object(document, "clause"));
    else
        print_clause(&cf_clauses[id]);
    if (ruling)
        explain_ruling(ruling, document);

    cJSON *const cases = document ? cf_json_put_array(document, "cases") : NULL;
    for (const cf_case *test = suite->cases; test < suite->cases + suite->count; test++) {
        if (!cf_case_tests(test, id))
            continue;
        if (cases)
            cf_json_put_text(cases, NULL, test->id);
        else if (count++ < CASES_SHOWN)
            printf("%s  %-6s  %s: %s\n", count == 1 ? "Cases\n" : "", cf_expectation_names[test->expect],
                   test->id, test->description);
    }
    if (count > CASES_SHOWN)
        printf("  and %zu more (see --json)\n", count - CASES_SHOWN);
}

static void explain_case(cf_scope *scope, const cf_case *test, cJSON *document)
{
    if (document) {
        cJSON *const entry = cf_json_put_object(document, "case");

        cf_case_describe(test, entry);
        if (test->recipe)
            cf_json_put_text(entry, "recipe", test->recipe);
        return;
    }
    printf("%s%s%s: %s\n  Operation %s, in the profile %s. Expected: %s%s%s.\n", cli_styled(CLI_BOLD),
           test->id, cli_styled(CLI_PLAIN), test->description, test->op->name, test->profile->name,
           cf_expectation_names[test->expect], test->error_classes ? ", as " : "",
           test->error_classes ? test->error_classes : "");
    if (test->twin)
        printf("  Its valid twin is %s: %s.\n", test->twin->id, test->twin->description);
    if (test->recipe)
        printf("  Recipe: %s\n", test->recipe);
    if (test->place)
        printf("  Written at %s.\n", cf_escape_terminal(scope, test->place));
    printf("  To get the file: conform export%s --only %s DIR\n",
           test->is_from_folder ? " --suite SUITE" : "", test->id);
    for (size_t i = 0; i < test->clause_count; i++)
        print_clause(&cf_clauses[test->clauses[i]]);
}

_Noreturn static void refuse(cf_scope *scope, const cf_suite *suite, const char *name)
{
    cf_nearest nearest = {.typed = name};

    for (size_t i = 0; i < cf_clause_count; i++)
        cf_nearest_offer(&nearest, cf_clauses[i].id);
    for (size_t i = 0; i < suite->count; i++)
        cf_nearest_offer(&nearest, suite->cases[i].id);
    cf_fail(CF_USAGE, "there is no clause, case or ruling \"%s\"%s", name, cf_nearest_hint(scope, &nearest));
}

static int run(cf_scope *scope, const cli_args *args)
{
    const char *const name = args->operands[0];
    const cf_suite *const suite = cli_suite(scope, args);
    cJSON *const document = cli_flag(args, "--json") ? cli_json_document(scope) : NULL;

    if (cf_clause_find(name) != CF_NO_CLAUSE)
        explain_clause(suite, cf_clause_find(name), document);
    else if (cf_suite_find(suite, name))
        explain_case(scope, cf_suite_find(suite, name), document);
    else if (cf_ruling_find(name))
        explain_ruling(cf_ruling_find(name), document);
    else if (strcmp(name, "rulings") == 0 && !document)
        fputs(cf_rulings_page(scope, suite), stdout);
    else
        refuse(scope, suite, name);
    if (document)
        cli_print_json(scope, document);
    return CLI_ALL_WELL;
}

const cli_command cli_command_explain = {
    .name = "explain",
    .operands = "CLAUSE|CASE|RULING",
    .summary = "describe a clause, a case or a ruling",
    .details = "`conform coverage` lists the clauses, and `conform cases` the cases.\n"
               "`conform explain rulings` prints every ruling, as Markdown.",
    .examples = "conform explain p64.header.page-size\n"
                "conform explain R6",
    .options = (const cli_option[]){CLI_JSON_OPTION, CLI_SUITE_OPTION, {0}},
    .run = run,
};
