#include "cli/edit.h"
#include "producer/edit/signing.h"

static int run(cf_scope *scope, const cli_args *args)
{
    cf_edit *const edit = cli_edit_begin(scope, args, cli_value(args, "-o"));

    cf_edit_sign(edit, args->operands[0], cli_required(args, "--key"));
    return cli_edit_end(args, edit);
}

const cli_command cli_command_edit_sign = {
    .name = "edit sign",
    .operands = "FILE",
    .summary = "write a detached signature, FILE.sig",
    .details = "The file is verified first. Each shard of a set gets a signature of its own.",
    .examples = "conform edit sign model.cmf --key release.key\n"
                "conform check model.cmf --key PUBLIC_KEY",
    .options = (const cli_option[]){{"--key", "KEY", "the file from `edit keygen` (required)"},
                                    {"-o", "OUT", "write the signature elsewhere"},
                                    CLI_EDIT_OPTIONS,
                                    {0}},
    .run = run,
};
