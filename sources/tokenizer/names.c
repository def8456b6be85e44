#include "sources/tokenizer/names.h"

static const char *const names[][16] = {
    [CF_MARKUP] = {"<|channel|>", "<|message|>", "<|start|>", "<|constrain|>"},
    [CF_FILL_PREFIX] = {"<|fim_prefix|>", "<fim-prefix>", "<fim_prefix>", "<｜fim▁begin｜>", "<PRE>",
                        "▁<PRE>", "<|code_prefix|>", "<|prefix|>"},
    [CF_FILL_SUFFIX] = {"<|fim_suffix|>", "<fim-suffix>", "<fim_suffix>", "<｜fim▁hole｜>", "<SUF>", "▁<SUF>",
                        "<|code_suffix|>", "<|suffix|>"},
    [CF_FILL_MIDDLE] = {"<|fim_middle|>", "<fim-middle>", "<fim_middle>", "<｜fim▁end｜>", "<MID>", "▁<MID>",
                        "<|code_middle|>", "<|middle|>"},
    [CF_FILL_PAD] = {"<|fim_pad|>", "<fim-pad>", "<fim_pad>", "<PAD>", "[PAD]"},
    [CF_FILL_REPOSITORY] = {"<|fim_repo|>", "<|repo_name|>", "<fim-repo>", "<REPO>", "<reponame>"},
    [CF_FILL_FILE] = {"<|file_sep|>"},
    [CF_ENDS_TEXT] = {"<|endoftext|>", "<|end_of_text|>", "</s>", "<eos>", "[EOS]", "<｜end▁of▁sentence｜>",
                      "<EOT>", "_<EOT>", "[EOT]"},
    [CF_ENDS_TURN] = {"<|eot_id|>", "<|eom_id|>", "<|eot|>", "<|im_end|>", "<|ifm|im_end|>", "<|end|>",
                      "<|return|>", "<|call|>", "<|calls|>", "<|flush|>", "<end_of_turn>",
                      "<end_of_utterance>", "<turn|>", "<|tool_response>", "[e~["},
};

cf_name_use cf_use_of_name(cf_span name)
{
    if (name.size == 0 || (name.data[name.size - 1] != '>' && name.data[0] != '['))
        return CF_UNKNOWN_NAME;
    for (size_t use = 0; use < CF_COUNT(names); use++)
        for (size_t i = 0; i < CF_COUNT(names[use]) && names[use][i]; i++)
            if (cf_span_equal(name, cf_span_of(names[use][i])))
                return (cf_name_use)use;
    return CF_UNKNOWN_NAME;
}
