#include "cli/edit.h"
#include "producer/edit/repack.h"

static int run(cf_scope *scope, const cli_args *args)
{
    cf_edit *const edit = cli_edit_begin(scope, args, cli_required(args, "-o"));

    cf_edit_compact(edit, args->operands[0]);
    return cli_edit_end(args, edit);
}

const cli_command cli_command_edit_merge = {
    .name = "edit merge",
    .operands = "SHARD",
    .summary = "merge a set of CMF shards into one file",
    .details = "Name any one shard: the others are found beside it.",
    .examples = "conform edit merge model-00001-of-00003.cmf -o model.cmf",
    .options = (const cli_option[]){CLI_OUTPUT_OPTION, CLI_THREADS_OPTION, CLI_JSON_OPTION, {0}},
    .run = run,
};
