/* The features that came after the spec (C38). A bit is set exactly when the header has its content. */
#include "base/text.h"
#include "reference/cmf/members.h"
#include "reference/cmf/parse.h"

const cmf_feature cmf_later_features[32] = {
    [3] = {.name = "DELTA_MASKS"},
    [4] = {.name = "HOT_PACKS"},
    [7] = {"PRISM_HADAMARD", "0.6.9", "arch.prism_hadamard"},
    [8] = {"PRISM_AFFINE", "0.6.9", "arch.prism_hadamard.affine"},
    [9] = {"SKILLS_V2", "0.8.1", "a skill with a kind"},
    [10] = {"ROUTER_V2", "0.8.1", "a router"},
    [11] = {"DECISION", "0.7.8", "an arch_name that starts with cortiq-decision-"},
    [12] = {"BOUNDED_STATE", "0.8.1", "arch.anchor_core"},
    [13] = {"GENOME", "0.8.1", "a genome"},
    [15] = {"BLOCK_DIFFUSION", "0.8.40", "arch.block_diffusion"},
};

/* The bits that a header's content calls for. The parser checks against these, and the writer sets them. */
uint32_t cmf_later_features_of(const cJSON *header)
{
    const cJSON *const arch = cf_json_get(header, "arch");
    const cJSON *const prism = cf_json_get(arch, "prism_hadamard");
    const char *const name = cf_json_text(arch, "arch_name");
    uint32_t features = (prism ? CMF_FEATURE_PRISM : 0) |
                        (cf_json_get(prism, "affine") ? CMF_FEATURE_PRISM_AFFINE : 0) |
                        (cf_json_get(header, "router") ? CMF_FEATURE_ROUTER : 0) |
                        (name && cf_after_prefix(name, "cortiq-decision-") ? CMF_FEATURE_DECISION : 0) |
                        (cf_json_get(arch, "anchor_core") ? CMF_FEATURE_BOUNDED_STATE : 0) |
                        (cf_json_get(header, "genome") ? CMF_FEATURE_GENOME : 0) |
                        (cf_json_get(arch, "block_diffusion") ? CMF_FEATURE_BLOCK_DIFFUSION : 0);

    CF_EACH_JSON (skill, cf_json_get(header, "skills"))
        if (cf_json_get(skill, "kind"))
            features |= CMF_FEATURE_SKILL_KINDS;
    return features;
}

/* §1.1: a bit is what makes an older reader refuse content that it would otherwise pass over. */
void cmf_check_later_features(const cf_parser *p, const cmf_file *file)
{
    const uint32_t needed = cmf_later_features_of(file->header);

    for (unsigned bit = 0; file->header && bit < CF_COUNT(cmf_later_features); bit++) {
        const cmf_feature *const feature = &cmf_later_features[bit];
        const bool is_set = file->features >> bit & 1;

        if (feature->content)
            CF_CHECK(p->report, CMF_FEATURES_PAIRED, cmf_features_field(), is_set == (needed >> bit & 1),
                     "feature bit %u (%s) is %s %s", bit, feature->name,
                     is_set ? "set, but the header lacks" : "clear, but the header has", feature->content);
    }
}

/* The newest first. Where the first release that has one is not known, it is the edition's. */
cmf_feature cmf_unannounced_feature(const cJSON *arch, const cf_tensors *tensors)
{
    const char *const name = cf_json_text(arch, "arch_name");
    bool has_sinks = false, has_tubes = false;

    for (size_t i = 0; i < tensors->count; i++) {
        has_sinks |= cf_ends_with(tensors->items[i].name, ".self_attn.sinks");
        has_tubes |= cf_ends_with(tensors->items[i].name, ".gate_proj.tube1.weight");
    }

    const struct {
        bool is_used;
        const char *name, *release;
    } features[] = {
        {CMF_SAYS(arch, "arch_name", "lfm3", "spark2_5", "minimax_m3_vl", "sensenova_loop", "unlimited-ocr"),
         name, "0.8.54"},
        {CMF_SAYS(arch, "hidden_act", "gelu"), "exact GELU", "0.8.54"},
        {cf_json_get(arch, "global_partial_rotary_factor") && !cf_json_get(arch, "global_head_dim"),
         "global_partial_rotary_factor without global_head_dim", "0.8.54"},
        {cf_json_get(arch, "g3n") && name && cf_after_prefix(name, "gemma4"), "Gemma 4's E-series", "0.8.54"},
        {cJSON_IsTrue(cf_json_get(cf_json_get(arch, "moe"), "router_resonance")), "router_resonance",
         "0.8.54"},
        {cf_json_get(arch, "head_clusters"), "head_clusters", "0.8.54"},
        {has_tubes, "tubes", "0.8.54"},
        {CMF_SAYS(arch, "arch_name", "flint"), name, "0.8.30"},
        {cf_json_get(arch, "kv_heads_per_layer"), "kv_heads_per_layer", "0.7.7"},
        {cf_json_get(arch, "v_head_dim"), "v_head_dim", "0.7.7"},
        {has_sinks, "attention sinks", "0.7.7"},
        {cJSON_IsTrue(cf_json_get(arch, "qk_norm_after_rope")), "qk_norm_after_rope", "0.7.0"},
        {cf_json_get(arch, "deepseek_v41"), "deepseek_v41", "0.6.7"},
        {cf_json_get(arch, "qwen4_exp"), "qwen4_exp", "0.6.3"},
    };
    for (size_t i = 0; i < CF_COUNT(features); i++)
        if (features[i].is_used)
            return (cmf_feature){.name = features[i].name, .release = features[i].release};
    return (cmf_feature){0};
}
