#include "cli/edit.h"
#include "producer/edit/repack.h"

static int run(cf_scope *scope, const cli_args *args)
{
    cf_edit *const edit = cli_edit_begin(scope, args, cli_required(args, "-o"));
    const uint64_t size = cli_size(args, "--shard-size", 0, 1, UINT64_MAX);
    const uint64_t count = cli_uint(args, "--shards", 0, 1, UINT32_MAX);

    if ((size == 0) == (count == 0))
        cf_fail(CF_USAGE, "give either --shards or --shard-size");
    cf_edit_split(edit, args->operands[0], size, count);
    return cli_edit_end(args, edit);
}

const cli_command cli_command_edit_split = {
    .name = "edit split",
    .operands = "FILE",
    .summary = "split a CMF model into shards",
    .details = "-o model.cmf gives model-00001-of-0000N.cmf and so on. None appears until all are whole.",
    .examples = "conform edit split big.cmf --shards 4 -o model.cmf\n"
                "conform edit split big.cmf --shard-size 2G -o model.cmf",
    .options =
        (const cli_option[]){{"-o", "OUT", "what the shards are named after (required)"},
                             {"--shards", "N", "make N shards of about one size"},
                             {"--shard-size", "SIZE", "or put at most this much in each, such as 500M"},
                             CLI_EDIT_OPTIONS,
                             {0}},
    .run = run,
};
