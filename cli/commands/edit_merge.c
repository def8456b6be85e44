#include "cli/edit.h"

const cli_command cli_command_edit_merge = {
    .name = "edit merge",
    .operands = "SHARD",
    .summary = "merge a set of CMF shards into one file",
    .details = "Name any one shard: the others are found beside it.",
    .examples = "conform edit merge model-00001-of-00003.cmf -o model.cmf",
    .options = (const cli_option[]){CLI_OUTPUT_OPTION, CLI_EDIT_OPTIONS, {0}},
    .run = cli_edit_compact,
};
