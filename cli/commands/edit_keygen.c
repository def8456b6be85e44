#include "cli/edit.h"
#include "producer/edit/signing.h"

static int run(cf_scope *scope, const cli_args *args)
{
    cf_edit *const edit = cli_edit_begin(scope, args, args->operands[0]);

    cf_edit_make_key(edit);
    return cli_edit_end(args, edit);
}

const cli_command cli_command_edit_keygen = {
    .name = "edit keygen",
    .operands = "KEY",
    .summary = "make a signing key, and print its public half",
    .details = "Only its owner can read the file. An existing file is never replaced.",
    .examples = "conform edit keygen release.key",
    .options = (const cli_option[]){CLI_JSON_OPTION, {0}},
    .run = run,
};
