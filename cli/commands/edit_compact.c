#include "cli/edit.h"
#include "producer/edit/repack.h"

int cli_edit_compact(cf_scope *scope, const cli_args *args)
{
    cf_edit *const edit = cli_edit_begin(scope, args, cli_required(args, "-o"));

    cf_edit_compact(edit, args->operands[0]);
    return cli_edit_end(args, edit);
}

const cli_command cli_command_edit_compact = {
    .name = "edit compact",
    .operands = "FILE",
    .summary = "rewrite a CMF file without its dead space, or merge its shards",
    .details = "Tensors, masks and the tokenizer keep their bytes. The deprecated sparse index is left out.",
    .examples = "conform edit compact grown.cmf -o model.cmf",
    .options = (const cli_option[]){CLI_OUTPUT_OPTION, CLI_EDIT_OPTIONS, {0}},
    .run = cli_edit_compact,
};
