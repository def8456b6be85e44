#include "producer/dump.h"
#include "cli/command.h"

static int run(cf_scope *scope, const cli_args *args)
{
    const cf_ops ops = cli_ops(scope, args);

    cf_dump(scope, &ops, args->operands[0], args->operands[1], cli_required(args, "-o"));
    return CLI_ALL_WELL;
}

const cli_command cli_command_dump = {
    .name = "dump",
    .operands = "FILE TENSOR",
    .summary = "write a tensor's decoded values",
    .details = "The values are little-endian f32, in stored order. If OUT ends in .npy, it is a NumPy array\n"
               "whose last dimension varies fastest: a matrix is [out, in] in every format.\n"
               "FILE may also be GGUF or safetensors. `conform show` lists the tensors' names.",
    .examples = "conform dump model.cmf model.embed_tokens.weight -o embedding.npy\n"
                "conform dump model.p64 blk.0.attn_q.weight -o q.f32 --engine reference",
    .options =
        (const cli_option[]){{"-o", "OUT", "where to write"}, CLI_ENGINE_OPTION, CLI_THREADS_OPTION, {0}},
    .run = run,
};
