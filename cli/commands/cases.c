#include "base/escape.h"
#include "cli/selection.h"
#include "cli/terminal.h"
#include "conformance/runner/digest.h"

#include <stdio.h>

static void list_cases(cf_scope *scope, const cf_suite *suite, const bool *is_selected, cJSON *entries)
{
    for (const cf_case *test = suite->cases; test < suite->cases + suite->count; test++) {
        if (!is_selected[test->index])
            continue;
        if (entries)
            cf_case_describe(test, cf_json_put_object(entries, NULL));
        else
            printf("%-56s %-10s %-6s  %s\n", test->id, test->op->name, cf_case_expects(test),
                   cf_escape_terminal(scope, test->description));
    }
}

static void list_profiles(const cf_suite *suite, const bool *is_selected, cJSON *entries)
{
    for (size_t p = 0; p < suite->profile_count; p++) {
        const cf_profile *const profile = suite->profiles[p];
        size_t count = 0;

        for (size_t i = 0; i < suite->count; i++)
            count += is_selected[i] && suite->cases[i].profile == profile;
        if (count > 0 && entries)
            cf_json_put_text(entries, profile->name, profile->description);
        else if (count > 0)
            printf("%-28s %5zu  %s\n", profile->name, count, profile->description);
    }
}

static void list_digests(cf_scope *scope, const cf_suite *suite, const bool *is_selected, cJSON *entries)
{
    const cf_digest *const digests = cf_case_digests(scope, suite, is_selected);

    for (size_t i = 0; i < suite->count; i++)
        if (is_selected[i] && entries)
            cf_json_append(entries, suite->cases[i].id, cJSON_CreateString(digests[i].hex));
        else if (is_selected[i])
            printf("%s %s\n", digests[i].hex, suite->cases[i].id);
}

static int run(cf_scope *scope, const cli_args *args)
{
    const cf_suite *const suite = cli_suite(scope, args);
    const cf_selection selection = cli_selection(scope, args);
    const bool *const is_selected = cf_select(scope, suite, &selection);
    cJSON *const document = cli_flag(args, "--json") ? cli_json_document(scope) : NULL;

    if (cli_flag(args, "--profiles"))
        list_profiles(suite, is_selected, document ? cf_json_put_object(document, "profiles") : NULL);
    else if (cli_flag(args, "--digests"))
        list_digests(scope, suite, is_selected, document ? cf_json_put_object(document, "digests") : NULL);
    else
        list_cases(scope, suite, is_selected, document ? cf_json_put_array(document, "cases") : NULL);
    if (document)
        cli_print_json(scope, document);
    return CLI_ALL_WELL;
}

const cli_command cli_command_cases = {
    .name = "cases",
    .operands = "",
    .summary = "list the cases of the suite, or its profiles",
    .examples = "conform cases --clause 'p64.header.*'\n"
                "conform cases --profiles",
    .options = (const cli_option[]){CLI_FORMAT_OPTION,
                                    CLI_SELECTION_OPTIONS,
                                    CLI_SUITE_OPTION,
                                    {"--profiles", NULL, "list the profiles, with their numbers of cases"},
                                    {"--digests", NULL,
                                     "build each case, and list a digest of its files and request"},
                                    CLI_JSON_OPTION,
                                    {0}},
    .run = run,
};
