/* Beyond cf_name_pairs: experts, fused tensors, hybrid models and draft heads, which P64 cannot run.
 */
#include "sources/gguf/meaning.h"

#include "base/text.h"

static const char *const layer_parts[][2] = {
    {"ffn_gate_exps.weight", "mlp.experts.gate_proj"},
    {"ffn_up_exps.weight", "mlp.experts.up_proj"},
    {"ffn_gate_up_exps.weight", "mlp.experts.gate_up_proj"},
    {"ffn_down_exps.weight", "mlp.experts.down_proj"},
    {"post_attention_norm.weight", "post_attention_layernorm.weight"},
    {"attn_qkv.weight", "self_attn.qkv_proj.weight"},
    {"attn_qkv.bias", "self_attn.qkv_proj.bias"},
    {0},
};

static const char *const linear_parts[][2] = {
    {"attn_qkv.weight", "linear_attn.in_proj_qkv.weight"},
    {"attn_gate.weight", "linear_attn.in_proj_z.weight"},
    {"attn_qkv_gate.weight", "linear_attn.in_proj_qkv_z.weight"},
    {"ssm_in.weight", "linear_attn.in_proj_qkvz.weight"},
    {"ssm_ba.weight", "linear_attn.in_proj_ba.weight"},
    {"ssm_beta_alpha.weight", "linear_attn.in_proj_b_a.weight"},
    {"ssm_alpha.weight", "linear_attn.in_proj_a.weight"},
    {"ssm_beta.weight", "linear_attn.in_proj_b.weight"},
    {"ssm_a", "linear_attn.A_log"},
    {"ssm_dt.bias", "linear_attn.dt_bias"},
    {"ssm_conv1d.weight", "linear_attn.conv1d.weight"},
    {"ssm_norm.weight", "linear_attn.norm.weight"},
    {"ssm_out.weight", "linear_attn.out_proj.weight"},
    {0},
};

static const char *const draft_parts[][2] = {
    {"nextn.eh_proj.weight", "eh_proj.weight"},
    {"nextn.enorm.weight", "enorm.weight"},
    {"nextn.hnorm.weight", "hnorm.weight"},
    {"nextn.shared_head_norm.weight", "norm.weight"},
    {0},
};

static const char *looked_up(const char *const (*table)[2], const char *part)
{
    while ((*table)[0] && strcmp((*table)[0], part) != 0)
        table++;
    return (*table)[1];
}

/* Early Mixtral files have a tensor for each expert: ffn_gate.3.weight. */
static const char *unstacked_expert(cf_scope *scope, const char *part)
{
    static const char *const roles[][2] = {{"ffn_gate.", "gate"}, {"ffn_up.", "up"}, {"ffn_down.", "down"}};
    uint64_t expert;

    for (size_t i = 0; i < CF_COUNT(roles); i++) {
        const char *rest = cf_after_prefix(part, roles[i][0]);

        if (rest && cf_take_uint(rest, &expert, &rest) && strcmp(rest, ".weight") == 0)
            return cf_sprintf(scope, "mlp.experts.%" PRIu64 ".%s_proj.weight", expert, roles[i][1]);
    }
    return NULL;
}

/* attn_qkv is a name in both kinds of attention. */
static const char *rarer_part(cf_scope *scope, const char *part, bool is_linear)
{
    const char *const linear = looked_up(linear_parts, part);
    const char *const usual = looked_up(layer_parts, part);

    if (linear && (is_linear || !usual))
        return linear;
    return usual ? usual : unstacked_expert(scope, part);
}

const char *gguf_tensor_meaning(cf_scope *scope, const char *name, cf_block_style style,
                                const cf_settings *settings)
{
    const char *const usual = cf_hf_name(scope, name, style);
    const char *part = cf_after_prefix(name, "blk.");
    uint64_t layer;

    if (!part || !cf_take_uint(part, &layer, &part) || *part++ != '.')
        return usual ? usual : name;

    const bool is_draft = layer >= settings->layers && layer - settings->layers < settings->mtp.layers;
    const bool is_linear =
        layer < settings->layers && cf_layer_kind_of(settings, layer) == CF_LINEAR_ATTENTION;
    if (is_draft && layer == settings->layers && looked_up(draft_parts, part))
        return cf_sprintf(scope, "model.mtp.%s", looked_up(draft_parts, part));

    part = usual ? strchr(usual + strlen("model.layers."), '.') + 1 : rarer_part(scope, part, is_linear);
    if (!part)
        return name;
    return cf_sprintf(scope, "model.%slayers.%" PRIu64 ".%s", is_draft ? "mtp." : "",
                      is_draft ? layer - settings->layers : layer, part);
}
