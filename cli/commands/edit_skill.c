#include "cli/edit.h"
#include "producer/edit/skill.h"

static int run(cf_scope *scope, const cli_args *args)
{
    cf_edit *const edit = cli_edit_begin(scope, args, NULL);
    const cf_new_skill skill = {.id = cli_required(args, "--id"),
                                .name = cli_value(args, "--name"),
                                .task = cli_value(args, "--task"),
                                .donor_path = cli_required(args, "--from"),
                                .choice = cli_tensor_choice(scope, args),
                                .dtype = cli_cmf_dtype(scope, args),
                                .prompts = cli_sample_file(args, "--prompts"),
                                .phi_layer = cli_uint(args, "--phi-layer", CF_USUAL_PHI_LAYER, 0, UINT32_MAX),
                                .rank = cli_uint(args, "--rank", 4, 0, 256),
                                .held_out = cli_sample_file(args, "--measure")};

    cf_edit_add_skill(edit, args->operands[0], &skill);
    return cli_edit_end(args, edit);
}

const cli_command cli_command_edit_skill = {
    .name = "edit skill",
    .operands = "FILE",
    .summary = "add a skill to a CMF model, in place",
    .details =
        "The donor's tensors that differ from the backbone's go at the end of FILE. No earlier byte changes\n"
        "but the envelope's, and those only once the rest is on the disk.",
    .examples =
        "conform edit skill model.cmf --id sql --from tuned/ --prompts sql-prompts.txt\n"
        "conform edit skill model.cmf --id sql --from tuned.gguf --tensors '*.mlp.*' --dtype q4_tiled",
    .options =
        (const cli_option[]){
            {"--id", "ID", "the skill's id (required)"},
            {"--from", "MODEL", "the donor: a file of any format, or a Hugging Face folder (required)"},
            {"--tensors", "GLOB", "take only these; may be repeated"},
            {"--dtype", "NAME", "store them so (default: as a CMF donor does, or else as the backbone does)"},
            {"--prompts", "FILE", "fit its selection descriptor to these samples, one on each line"},
            {"--phi-layer", "N", "at this layer (default: the other skills', or two thirds of the way up)"},
            {"--rank", "N", "with at most this many axes (default 4)"},
            {"--measure", "FILE", "measure its quality on these held-out samples"},
            CLI_IDS_OPTION,
            {"--task", "NAME", "the mask that goes with it"},
            {"--name", "TEXT", "a name for people"},
            CLI_EDIT_OPTIONS,
            {0}},
    .run = run,
};
