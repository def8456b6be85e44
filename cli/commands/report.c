#include "cli/run_report.h"
#include "cli/selection.h"
#include "conformance/report/json.h"

#include <stdio.h>

static int run(cf_scope *scope, const cli_args *args)
{
    const cf_suite *const suite = cli_suite(scope, args);
    const cf_run **const items = CF_NEW(scope, const cf_run *, args->operand_count);
    const cf_runs runs = {.items = items, .count = args->operand_count};
    cf_buffer summary = {.scope = scope};
    size_t suite_count;

    cli_values(scope, args, "--suite", &suite_count);
    cli_check_outputs(scope, args);
    for (size_t i = 0; i < runs.count; i++)
        items[i] = cf_run_read(scope, suite, args->operands[i], CF_REFUSE_UNKNOWN_CASES);
    cli_write_documents(scope, args, runs);
    if (args->setting_count == suite_count) {
        cf_write_markdown(&summary, runs);
        fputs(cf_buffer_text(&summary), stdout);
    }
    return CLI_ALL_WELL;
}

const cli_command cli_command_report = {
    .name = "report",
    .operands = "REPORT...",
    .summary = "set the JSON reports of several runs side by side",
    .details = "Without an option, prints Markdown. The exit status does not depend on the runs' verdicts.",
    .examples = "conform run --json -- cortiq verify > cortiq.json\n"
                "conform report cortiq.json mine.json --html report.html",
    .options = (const cli_option[]){CLI_DOCUMENT_OPTIONS, CLI_SUITE_OPTION, {0}},
    .run = run,
};
