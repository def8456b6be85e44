/* The feature bits that came after the spec (C38). Each is set exactly when the header has its content. */
#include "base/text.h"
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
