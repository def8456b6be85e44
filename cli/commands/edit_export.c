#include "cli/edit.h"
#include "producer/edit/skill.h"

static int run(cf_scope *scope, const cli_args *args)
{
    cf_edit *const edit = cli_edit_begin(scope, args, cli_required(args, "-o"));

    cf_edit_export_skill(edit, args->operands[0], cli_required(args, "--base"), cli_required(args, "--id"),
                         cli_value(args, "--name"));
    return cli_edit_end(args, edit);
}

const cli_command cli_command_edit_export = {
    .name = "edit export",
    .operands = "SPECIALIST",
    .summary = "write a skill file: what a CMF model has other than its base",
    .details =
        "It holds the tensors whose bytes differ, and the specialist's masks. It fits that base file only.",
    .examples = "conform edit export tuned.cmf --base base.cmf --id sql -o sql-skill.cmf",
    .options = (const cli_option[]){CLI_OUTPUT_OPTION,
                                    {"--base", "MODEL", "the model that it was made from (required)"},
                                    {"--id", "ID", "the skill's id (required)"},
                                    {"--name", "TEXT", "a name for people"},
                                    CLI_EDIT_OPTIONS,
                                    {0}},
    .run = run,
};
