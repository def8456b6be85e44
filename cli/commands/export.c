#include "conformance/runner/export.h"
#include "base/escape.h"
#include "base/text.h"
#include "cli/selection.h"
#include "cli/terminal.h"

#include <stdio.h>

static int run(cf_scope *scope, const cli_args *args)
{
    const cf_suite *const suite = cli_suite(scope, args);
    const cf_selection selection = cli_selection(scope, args);
    const char *const folder = args->operands[0];
    cJSON *const manifest = cli_json_document(scope);

    cf_export(scope, suite, cf_select(scope, suite, &selection), folder, manifest);
    if (cli_flag(args, "--json"))
        cli_print_json(scope, manifest);
    else
        printf("Wrote %s, listed in %s/manifest.json\n",
               cf_counted(scope, (size_t)cJSON_GetArraySize(cf_json_get(manifest, "cases")), "case"),
               cf_escape_terminal(scope, folder));
    return CLI_ALL_WELL;
}

const cli_command cli_command_export = {
    .name = "export",
    .operands = "DIR",
    .summary = "write all cases as plain files, with manifest.json",
    .details = "A few cases, marked \"huge\", are sparse files of several GiB that take almost no disk.\n"
               "Copy them with a tool that keeps holes, or leave them out with --no-huge.",
    .examples = "conform export cases\n"
                "conform export --profile p64.container --no-huge tests/conformance",
    .options = (const cli_option[]){CLI_FORMAT_OPTION,
                                    CLI_SELECTION_OPTIONS,
                                    CLI_SUITE_OPTION,
                                    {"--json", NULL, "print the manifest too"},
                                    {0}},
    .run = run,
};
