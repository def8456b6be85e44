#include "cli/edit.h"
#include "producer/edit/repack.h"

static int run(cf_scope *scope, const cli_args *args)
{
    cf_edit *const edit = cli_edit_begin(scope, args, cli_required(args, "-o"));
    const cf_dtype *const dtype = cf_cmf_dtype_named(scope, cli_required(args, "--dtype"));

    cf_edit_requantize(edit, args->operands[0], dtype, cli_tensor_choice(scope, args));
    return cli_edit_end(args, edit);
}

const cli_command cli_command_edit_requantize = {
    .name = "edit requantize",
    .operands = "FILE",
    .summary = "store a CMF model's matrices in another dtype",
    .details =
        "Vectors and routers become f16, and a matrix whose shape does not suit the dtype becomes q8_2f.",
    .examples = "conform edit requantize model.cmf --dtype q4tp -o small.cmf\n"
                "conform edit requantize model.cmf --dtype q4_tiled --tensors '*.mlp.*' -o mixed.cmf",
    .options =
        (const cli_option[]){CLI_OUTPUT_OPTION,
                             {"--dtype", "NAME", "such as f16, q8_row, q4_tiled or vbit_ro (required)"},
                             {"--tensors", "GLOB", "change only these; may be repeated"},
                             CLI_EDIT_OPTIONS,
                             {0}},
    .run = run,
};
