#include "cli/edit.h"

static int run(cf_scope *scope, const cli_args *args)
{
    cf_edit *const edit = cli_edit_begin(scope, args, cli_required(args, "-o"));
    const char *const task = cli_value(args, "--task");
    cf_pruning pruning;

    if (cli_pruning(scope, args, &pruning) == (task != NULL))
        cf_fail(CF_USAGE,
                "say what to keep: with --task, or else with --rules, --rule, --counts or --calibrate");
    cf_edit_defrag(edit, args->operands[0], task, &pruning);
    return cli_edit_end(args, edit);
}

const cli_command cli_command_edit_defrag = {
    .name = "edit defrag",
    .operands = "FILE",
    .summary = "cut a mask's idle neurons and experts out of a CMF model",
    .details =
        "The new file computes what the masked model does, and has no masks. For rules, see `edit mask`.",
    .examples = "conform edit defrag masked.cmf --task code -o code.cmf\n"
                "conform edit defrag moe.cmf --counts routing.json --cover 0.95 -o code.cmf\n"
                "conform edit defrag moe.cmf --calibrate code-samples.txt -o code.cmf",
    .options = (const cli_option[]){CLI_OUTPUT_OPTION,
                                    {"--task", "NAME", "keep what this mask of the file keeps"},
                                    CLI_PRUNING_OPTIONS,
                                    CLI_IDS_OPTION,
                                    CLI_EDIT_OPTIONS,
                                    {0}},
    .run = run,
};
