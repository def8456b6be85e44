#include "cli/edit.h"
#include "producer/edit/skill.h"

static int run(cf_scope *scope, const cli_args *args)
{
    cf_edit *const edit = cli_edit_begin(scope, args, cli_required(args, "-o"));

    cf_edit_apply_skill(edit, args->operands[0], args->operands[1], cli_flag(args, "--force"));
    return cli_edit_end(args, edit);
}

const cli_command cli_command_edit_apply = {
    .name = "edit apply",
    .operands = "BASE SKILL",
    .summary = "lay a skill file over its base, which gives the specialist",
    .details = "A base other than the one that the skill was cut against is refused, with status 1.",
    .examples = "conform edit apply base.cmf sql-skill.cmf -o tuned.cmf",
    .options = (const cli_option[]){CLI_OUTPUT_OPTION,
                                    {"--force", NULL,
                                     "take another base of the same shapes; the result is outside the spec"},
                                    CLI_EDIT_OPTIONS,
                                    {0}},
    .run = run,
};
