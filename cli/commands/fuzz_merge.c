#include "cli/reports.h"
#include "cli/terminal.h"
#include "conformance/fuzz/campaign.h"

static int run(cf_scope *scope, const cli_args *args)
{
    cJSON *const report = cli_json_document(scope);

    cf_campaign_merge(scope, args->operands, args->operand_count, report);
    return cli_print_fuzz_report(scope, args, report);
}

const cli_command cli_command_fuzz_merge = {
    .name = "fuzz merge",
    .operands = "REPORT...",
    .summary = "join the JSON reports of fuzzing runs or their shards",
    .details = "Findings with one cause become one, with the smallest file. Each shard must be there once.",
    .examples = "conform fuzz --shard 1/2 --seed 7 --json -- ./my-reader > 1.json\n"
                "conform fuzz --shard 2/2 --seed 7 --json -- ./my-reader > 2.json\n"
                "conform fuzz merge 1.json 2.json",
    .options = (const cli_option[]){CLI_JSON_OPTION, {0}},
    .run = run,
};
