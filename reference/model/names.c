#include "reference/model/names.h"

#include "base/text.h"

enum { TWO = 1 << CF_TWO_NORMS, FOUR = 1 << CF_FOUR_NORMS, ANY = TWO | FOUR };

static const char *const layer_prefixes[] = {[CF_GGUF_NAME] = CF_GGUF_LAYERS, [CF_HF_NAME] = CF_HF_LAYERS};

const cf_name_pair cf_name_pairs[] = {
    {{"token_embd", "model.embed_tokens"}, ANY, true},
    {{"output_norm", "model.norm"}, ANY, true},
    {{"output", "lm_head"}, ANY, true},
    {{"attn_norm", "input_layernorm"}, ANY, false},
    {{"attn_q", "self_attn.q_proj"}, ANY, false},
    {{"attn_k", "self_attn.k_proj"}, ANY, false},
    {{"attn_v", "self_attn.v_proj"}, ANY, false},
    {{"attn_output", "self_attn.o_proj"}, ANY, false},
    {{"attn_q_norm", "self_attn.q_norm"}, ANY, false},
    {{"attn_k_norm", "self_attn.k_norm"}, ANY, false},
    {{"ffn_norm", "post_attention_layernorm"}, TWO, false},
    {{"ffn_norm", "pre_feedforward_layernorm"}, FOUR, false},
    {{"post_attention_norm", "post_attention_layernorm"}, FOUR, false},
    {{"post_ffw_norm", "post_feedforward_layernorm"}, FOUR, false},
    {{"ffn_gate", "mlp.gate_proj"}, ANY, false},
    {{"ffn_up", "mlp.up_proj"}, ANY, false},
    {{"ffn_down", "mlp.down_proj"}, ANY, false},
    {{"ffn_gate_inp", "mlp.gate"}, ANY, false},
    {{"ffn_gate_inp_shexp", "mlp.shared_expert_gate"}, ANY, false},
    {{"ffn_gate_shexp", "mlp.shared_expert.gate_proj"}, ANY, false},
    {{"ffn_up_shexp", "mlp.shared_expert.up_proj"}, ANY, false},
    {{"ffn_down_shexp", "mlp.shared_expert.down_proj"}, ANY, false},
};

const size_t cf_name_pair_count = CF_COUNT(cf_name_pairs);

static bool marks_four_norms(const char *name)
{
    return cf_ends_with(name, ".post_ffw_norm.weight") ||
           cf_ends_with(name, ".pre_feedforward_layernorm.weight");
}

cf_block_style cf_block_style_of(const cf_tensors *tensors)
{
    for (size_t i = 0; i < tensors->count; i++)
        if (marks_four_norms(tensors->items[i].name))
            return CF_FOUR_NORMS;
    return CF_TWO_NORMS;
}

static char *translate(cf_scope *scope, const char *name, int from, cf_block_style style)
{
    const int to = from == CF_GGUF_NAME ? CF_HF_NAME : CF_GGUF_NAME;
    const char *const number = cf_after_prefix(name, layer_prefixes[from]);
    const int digits = number ? (int)cf_min(strspn(number, "0123456789"), 10) : 0;
    const bool is_global = digits == 0 || number[digits] != '.';

    for (const cf_name_pair *t = cf_name_pairs; t < cf_name_pairs + cf_name_pair_count; t++) {
        const char *const ending = cf_after_prefix(is_global ? name : number + digits + 1, t->stems[from]);

        if (!ending || t->is_global != is_global || !(t->styles & 1u << style) ||
            (strcmp(ending, ".weight") != 0 && strcmp(ending, ".bias") != 0))
            continue;
        if (is_global)
            return cf_sprintf(scope, "%s%s", t->stems[to], ending);
        return cf_sprintf(scope, "%s%.*s.%s%s", layer_prefixes[to], digits, number, t->stems[to], ending);
    }
    return NULL;
}

char *cf_gguf_name(cf_scope *scope, const char *hf_name, cf_block_style style)
{
    return translate(scope, hf_name, CF_HF_NAME, style);
}

char *cf_hf_name(cf_scope *scope, const char *gguf_name, cf_block_style style)
{
    return translate(scope, gguf_name, CF_GGUF_NAME, style);
}
