#include "cli/edit.h"
#include "producer/edit/pipeline.h"

static int run(cf_scope *scope, const cli_args *args)
{
    cf_edit *const edit = cli_edit_begin(scope, args, cli_required(args, "-o"));

    cf_edit_pack_pipeline(edit, args->operands[0], cli_cmf_dtype(scope, args));
    return cli_edit_end(args, edit);
}

const cli_command cli_command_edit_pack = {
    .name = "edit pack",
    .operands = "FOLDER",
    .summary = "pack a text-to-image pipeline into one CMF file",
    .details =
        "FOLDER is Lumina-Image 2.0 as diffusers saves it: text_encoder/, transformer/, vae/ and tokenizer/.",
    .examples = "conform edit pack Lumina-Image-2.0/ --dtype q4_tiled -o lumina.cmf",
    .options = (const cli_option[]){CLI_OUTPUT_OPTION,
                                    {"--dtype", "NAME", "of the large matrices (default: lose no precision)"},
                                    CLI_EDIT_OPTIONS,
                                    {0}},
    .run = run,
};
