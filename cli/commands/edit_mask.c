#include "cli/edit.h"

static int run(cf_scope *scope, const cli_args *args)
{
    cf_edit *const edit = cli_edit_begin(scope, args, cli_required(args, "-o"));
    const cf_new_mask mask = {.name = cli_required(args, "--name"),
                              .description = cli_value(args, "--description"),
                              .is_default = cli_flag(args, "--default"),
                              .replaces = cli_flag(args, "--replace"),
                              .held_out = cli_sample_file(args, "--measure")};
    cf_pruning pruning;

    if (!cli_pruning(scope, args, &pruning))
        cf_fail(CF_USAGE, "say what the mask keeps, with --rules, --rule, --counts or --calibrate");
    cf_edit_add_mask(edit, args->operands[0], &pruning, &mask);
    return cli_edit_end(args, edit);
}

const cli_command cli_command_edit_mask = {
    .name = "edit mask",
    .operands = "FILE",
    .summary = "add a task mask to a CMF model",
    .details =
        "A rule is: keep|drop neurons|heads|experts|layers LIST [in layers LIST] [in passes LIST]\n"
        "LIST is \"all\", or numbers and ranges from 0, such as 0-15, 40. What no rule names stays on.",
    .examples =
        "conform edit mask model.cmf --name short --rule \"drop layers 20-23\" -o masked.cmf\n"
        "conform edit mask model.cmf --name code --rules code.rules --measure held-out.txt -o masked.cmf\n"
        "conform edit mask moe.cmf --name code --counts routing.json --cover 0.9 -o masked.cmf",
    .options = (const cli_option[]){CLI_OUTPUT_OPTION,
                                    {"--name", "NAME", "the task's name (required)"},
                                    CLI_PRUNING_OPTIONS,
                                    {"--measure", "FILE", "measure its quality on these held-out samples"},
                                    CLI_IDS_OPTION,
                                    {"--description", "TEXT", "what it is for"},
                                    {"--default", NULL, "make it the file's default_task"},
                                    {"--replace", NULL, "replace a mask of the same name"},
                                    CLI_EDIT_OPTIONS,
                                    {0}},
    .run = run,
};
