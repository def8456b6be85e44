/* Settings as CMF's header spells them. */
#include "base/text.h"
#include "reference/cmf/members.h"
#include "reference/cmf/model.h"
#include "reference/model/fields.h"

const char *const cmf_layer_names[] = {
    [CF_FULL_ATTENTION] = "FullAttention",       [CF_SLIDING_ATTENTION] = "SlidingAttention",
    [CF_LINEAR_ATTENTION] = "LinearAttention",   [CF_SHORT_CONVOLUTION] = "ShortConv",
    [CF_BOUNDED_ATTENTION] = "BoundedAttention", [CF_LATENT_ATTENTION] = "FullAttention"};

/* What upstream's engines read, up to release 0.8.54. No feature bit announces any of them. */
static const cf_foreign_key foreign_keys[] = {
    {"no_rope_layers", "layers without RoPE"},
    {"attention_sink", "attention sinks"},
    {"activation_situ_beta", "the situ activation"},
    {"activation_situ_linear_beta", "the situ activation"},
    {"head_clusters", "a two-level softmax head"},
    {"kda_gate_lower_bound", "Kimi delta attention"},
    {"linear_core.phase_delta_layers", "phase-delta layers"},
    {"block_diffusion", "block diffusion"},
    {"g3n", "the Gemma-3n network"},
    {"qwen4_exp", "the Qwen4 network"},
    {"deepseek_v41", "the DeepSeek-V4.1 network"},
    {0},
};

/* Upstream's engines change their maths for these names alone. */
static const char *const foreign_networks[] = {"deepseek_v4",    "deepseek_v41", "flint", "minimax_m3_vl",
                                               "sensenova_loop", "unlimited-ocr"}; /* sorted */

/* Those that the table of fields lacks. The rest of anchor_core is checked when the file is opened. */
static const char *const other_keys[] = {
    "anchor_core.kind", "anchor_core.rope", "anchor_core.sink_scores", "anchor_core.train_windows",
    "arch_name",        "layer_types",      "linear_core.kind"}; /* sorted */

/* Whether we know what this key of `arch` does, be it only to refuse it. */
static bool is_known(const char *key)
{
    for (const cf_foreign_key *foreign = foreign_keys; foreign->key; foreign++)
        if (strcmp(foreign->key, key) == 0)
            return true;
    return cf_fields_know(key) || cf_texts_contain(other_keys, CF_COUNT(other_keys), key);
}

void cmf_list_unknown_keys(cf_scope *scope, const cJSON *block, const char *prefix, const char *except,
                           cmf_unknown_keys *keys)
{
    for (const cJSON *item = block->child; item && keys->count < CF_COUNT(keys->names); item = item->next) {
        const char *const key =
            cJSON_IsNull(item) ? NULL : cf_sprintf(scope, "%s%.80s", prefix, item->string);

        if (!key || (except && strcmp(key, except) == 0))
            continue;
        if (!is_known(key))
            keys->names[keys->count++] = key;
        else if (cJSON_IsObject(item))
            cmf_list_unknown_keys(scope, item, cf_sprintf(scope, "%s.", key), except, keys);
    }
}

/* §2: `arch` gives the sizes and constants. Unknown keys are passed over (§1.1), but one that is known to
 * change the maths must stop the run, or the logits would be wrong in silence. */
cf_settings cf_settings_from_arch(cf_scope *scope, cf_report *report, const cJSON *arch)
{
    const char *const name = cf_json_text(arch, "arch_name");
    const char *const core = cf_json_text(cf_json_get(arch, "linear_core"), "kind");
    cf_settings settings = cf_settings_default();

    settings.name = name ? name : "unnamed";
    cf_fields_read(scope, report, &settings, arch, CF_ARCH_KEYS);
    cf_layer_kinds_read(scope, report, &settings, arch, cmf_layer_names);
    settings.gates_by_sigmoid = CMF_SAYS(arch, "arch_name", "lfm3", "spark2_5");
    cf_refuse_foreign_keys(report, arch, foreign_keys);
    CF_CHECK(report, MODEL_UNSUPPORTED, cf_at(CF_NOWHERE, "linear_core.kind"),
             !core || strcmp(core, CMF_DELTA_NET) == 0,
             "linear_core.kind names the mixer %.80s, which is unsupported", core);
    CF_CHECK(report, MODEL_UNSUPPORTED, cf_at(CF_NOWHERE, "arch_name"),
             !cf_texts_contain(foreign_networks, CF_COUNT(foreign_networks), settings.name),
             "arch_name names the network %s, which is unsupported", settings.name);
    CF_CHECK(report, MODEL_SETTING, cf_at(CF_NOWHERE, "yarn"),
             !cf_json_get(arch, "yarn") || settings.yarn.factor > 0, "yarn has no positive factor");
    CF_CHECK(report, MODEL_SETTING, cf_at(CF_NOWHERE, "mla"),
             !cf_json_get(arch, "mla") || settings.latent.kv_rank > 0, "mla has no positive kv_lora_rank");
    CF_CHECK(report, MODEL_UNSUPPORTED, cf_at(CF_NOWHERE, "global_partial_rotary_factor"),
             cf_json_number(arch, "global_partial_rotary_factor", 1) != 0,
             "global_partial_rotary_factor asks for layers without RoPE, which is unsupported");
    return settings;
}
