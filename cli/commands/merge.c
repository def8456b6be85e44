#include "cli/run_report.h"
#include "cli/selection.h"
#include "conformance/report/json.h"

static int run(cf_scope *scope, const cli_args *args)
{
    const cf_suite *const suite = cli_suite(scope, args);

    cli_check_outputs(scope, args);
    return cli_report_run(scope, args, cf_run_merge(scope, suite, args->operands, args->operand_count),
                          cli_earlier_run(scope, args, suite));
}

const cli_command cli_command_merge = {
    .name = "merge",
    .operands = "REPORT...",
    .summary = "join the JSON reports of a run's shards",
    .details = "Shows them, and exits, as the whole run would have. Each shard must be there once.\n"
               "The report of a run that was not sharded is simply shown again.",
    .examples = "conform run --shard 1/2 --json -- ./my-reader > 1.json\n"
                "conform run --shard 2/2 --json -- ./my-reader > 2.json\n"
                "conform merge 1.json 2.json --junit junit.xml",
    .options = (const cli_option[]){CLI_RUN_REPORT_OPTIONS, CLI_SUITE_OPTION, {0}},
    .run = run,
};
