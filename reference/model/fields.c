#include "reference/model/fields.h"
#include "base/text.h"

#include <float.h>

#define AT(member) offsetof(cf_settings, member)

/* Of two rows for one member, the later wins. */
const cf_field cf_fields[] = {
    {{"hidden_size", "hidden_size"}, CF_A_COUNT, AT(hidden), true},
    {{"intermediate_size", "intermediate_size"}, CF_A_COUNT, AT(intermediate), true},
    {{"num_layers", "num_hidden_layers"}, CF_A_COUNT, AT(layers), true},
    {{"num_attention_heads", "num_attention_heads"}, CF_A_COUNT, AT(heads), true},
    {{"num_kv_heads", "num_key_value_heads"}, CF_A_COUNT, AT(kv_heads), true},
    {{"head_dim", "head_dim"}, CF_A_COUNT, AT(head_dim), true},
    {{"vocab_size", "vocab_size"}, CF_A_COUNT, AT(vocab), true},
    {{"max_position_embeddings", "max_position_embeddings"}, CF_A_COUNT, AT(max_positions), true},
    {{"tie_word_embeddings", "tie_word_embeddings"}, CF_A_FLAG, AT(ties_embeddings), true},
    {{"rms_norm_eps", "rms_norm_eps"}, CF_A_NUMBER, AT(rms_eps), true},
    {{"norm_style", NULL}, CF_A_NORM_STYLE, AT(norm_style), true},
    {{"hidden_act", "hidden_act"}, CF_AN_ACTIVATION, AT(activation), false},
    {{NULL, "hidden_activation"}, CF_AN_ACTIVATION, AT(activation), false},
    {{"embed_multiplier", NULL}, CF_A_NUMBER, AT(embed_multiplier), false},
    {{"logit_multiplier", NULL}, CF_A_NUMBER, AT(logit_multiplier), false},
    {{"final_logit_softcapping", "final_logit_softcapping"}, CF_A_NUMBER, AT(logit_cap), false},
    {{"num_loops", NULL}, CF_A_COUNT, AT(loops), false},
    {{"loop_final_norm", NULL}, CF_A_FLAG, AT(norms_between_loops), false},

    {{"attention_heads_per_layer", "num_attention_heads_per_layer"}, CF_A_LIST, AT(heads_by_layer), false},
    {{"query_pre_attn_scalar", "query_pre_attn_scalar"}, CF_A_NUMBER, AT(query_scalar), false},
    {{"attn_logit_softcapping", "attn_logit_softcapping"}, CF_A_NUMBER, AT(score_cap), false},
    {{"sliding_window", "sliding_window"}, CF_A_COUNT, AT(window), false},
    {{"sliding_window_pattern", "sliding_window_pattern"}, CF_A_COUNT, AT(window_pattern), false},
    {{"kv_heads_per_layer", NULL}, CF_A_LIST, AT(kv_heads_by_layer), false},
    {{"v_head_dim", NULL}, CF_A_COUNT, AT(value_dim), false},
    {{"attn_v_norm", NULL}, CF_A_FLAG, AT(norms_values), false},
    {{"qk_norm_after_rope", NULL}, CF_A_FLAG, AT(norms_after_rope), false},
    {{"global_head_dim", "global_head_dim"}, CF_A_COUNT, AT(global.head_dim), false},
    {{"num_global_kv_heads", "num_global_key_value_heads"}, CF_A_COUNT, AT(global.kv_heads), false},
    {{"global_partial_rotary_factor", NULL}, CF_A_NUMBER, AT(global.turning_fraction), false},

    {{"mla.kv_lora_rank", "kv_lora_rank"}, CF_A_COUNT, AT(latent.kv_rank), true},
    {{"mla.qk_rope_head_dim", "qk_rope_head_dim"}, CF_A_COUNT, AT(latent.rope_dim), true},
    {{"mla.qk_nope_head_dim", "qk_nope_head_dim"}, CF_A_COUNT, AT(latent.plain_dim), true},
    {{"mla.v_head_dim", "v_head_dim"}, CF_A_COUNT, AT(latent.value_dim), true},
    {{"mla.q_lora_rank", "q_lora_rank"}, CF_A_COUNT, AT(latent.q_rank), false},
    {{"mla.nope", NULL}, CF_A_FLAG, AT(latent.skips_rope), false},

    {{"anchor_core.window", NULL}, CF_A_COUNT, AT(bounded.window), true},
    {{"anchor_core.sink", NULL}, CF_A_COUNT, AT(bounded.sinks), true},
    {{"anchor_core.group_windows", NULL}, CF_A_LIST, AT(bounded.windows_by_kv_head), false},

    {{"rope_theta", "rope_theta"}, CF_A_NUMBER, AT(rope.theta), true},
    {{"partial_rotary_factor", "partial_rotary_factor"}, CF_A_NUMBER, AT(rope.fraction), true},
    {{"rope_local_base_freq", "rope_local_base_freq"}, CF_A_NUMBER, AT(rope.local_theta), false},
    {{"local_partial_rotary_factor", NULL}, CF_A_NUMBER, AT(rope.local_fraction), false},
    {{"rope_freq_factors", NULL}, CF_A_LIST, AT(rope.divisors), false},
    {{"yarn.factor", NULL}, CF_A_NUMBER, AT(yarn.factor), false},
    {{"yarn.original_max_position_embeddings", NULL}, CF_A_COUNT, AT(yarn.original_positions), true},
    {{"yarn.beta_fast", NULL}, CF_A_NUMBER, AT(yarn.beta_fast), true},
    {{"yarn.beta_slow", NULL}, CF_A_NUMBER, AT(yarn.beta_slow), true},
    {{"yarn.attention_factor", NULL}, CF_A_NUMBER, AT(yarn.amplitude), true},
    {{"yarn.mscale_all_dim", NULL}, CF_A_NUMBER, AT(yarn.score_growth), false},

    {{"linear_conv_kernel_dim", "linear_conv_kernel_dim"}, CF_A_COUNT, AT(linear.conv_width), false},
    {{NULL, "conv_L_cache"}, CF_A_COUNT, AT(linear.conv_width), false},
    {{"linear_num_key_heads", "linear_num_key_heads"}, CF_A_COUNT, AT(linear.key_heads), false},
    {{"linear_num_value_heads", "linear_num_value_heads"}, CF_A_COUNT, AT(linear.value_heads), false},
    {{"linear_key_head_dim", "linear_key_head_dim"}, CF_A_COUNT, AT(linear.key_dim), false},
    {{"linear_value_head_dim", "linear_value_head_dim"}, CF_A_COUNT, AT(linear.value_dim), false},
    {{"linear_core.num_heads", NULL}, CF_A_COUNT, AT(linear.value_heads), false},
    {{"linear_core.value_head_dim", NULL}, CF_A_COUNT, AT(linear.value_dim), false},

    {{"moe.num_experts", "num_experts"}, CF_A_COUNT, AT(moe.experts), false},
    {{NULL, "num_local_experts"}, CF_A_COUNT, AT(moe.experts), false},
    {{"moe.top_k", "num_experts_per_tok"}, CF_A_COUNT, AT(moe.top_k), true},
    {{"moe.moe_intermediate_size", "moe_intermediate_size"}, CF_A_COUNT, AT(moe.intermediate), true},
    {{"moe.norm_topk_prob", "norm_topk_prob"}, CF_A_FLAG, AT(moe.renormalises), true},
    {{"moe.shared_expert_intermediate_size", "shared_expert_intermediate_size"},
     CF_A_COUNT,
     AT(moe.shared_intermediate),
     false},
    {{"moe.router_sigmoid", NULL}, CF_A_FLAG, AT(moe.uses_sigmoid), false},
    {{"moe.router_resonance", NULL}, CF_A_FLAG, AT(moe.uses_resonance), false},
    {{"moe.routed_scaling_factor", "moe_routed_scaling_factor"}, CF_A_NUMBER, AT(moe.scale), false},

    {{"mtp.num_layers", "mtp_num_hidden_layers"}, CF_A_COUNT, AT(mtp.layers), false},
    {{"mtp.share_lm_head", NULL}, CF_A_FLAG, AT(mtp.shares_head), true},
    {{"mtp.share_embed", NULL}, CF_A_FLAG, AT(mtp.shares_embedding), true},
};

const size_t cf_field_count = CF_COUNT(cf_fields);

static const char *const type_names[] = {"a whole number below 2^32",
                                         "a finite number, zero or more",
                                         "true or false",
                                         "a list of positive numbers",
                                         "qwen or gemma",
                                         "a string"};
const size_t cf_field_sizes[] = {sizeof(uint64_t),   sizeof(double),        sizeof(bool),
                                 sizeof(cf_numbers), sizeof(cf_norm_style), sizeof(cf_activation)};

/* CMF's names, in the order of their enums. */
const char *const cf_norm_styles[] = {"qwen", "gemma"};
const char *const cf_activations[] = {"silu", "gelu_tanh", "gelu"};

static const char *const activation_synonyms[][2] = {
    {"swish", "silu"}, {"gelu_pytorch_tanh", "gelu_tanh"}, {"gelu_new", "gelu_tanh"}};

cf_key_path cf_split_key(const char *key)
{
    const char *const dot = strchr(key, '.');
    cf_key_path path = {.member = dot ? dot + 1 : key};

    memcpy(path.block, key, dot ? (size_t)(dot - key) : 0);
    return path;
}

static const cJSON *find(const cJSON *object, const char *key)
{
    const cf_key_path path = cf_split_key(key);

    return cf_json_get(*path.block ? cf_json_get(object, path.block) : object, path.member);
}

static bool is_magnitude(const cJSON *value)
{
    return cJSON_IsNumber(value) && value->valuedouble >= 0 && value->valuedouble <= FLT_MAX;
}

static bool read_numbers(cf_scope *scope, cf_numbers *numbers, const cJSON *list)
{
    double *items = NULL;
    size_t count = 0;

    CF_EACH_JSON (item, list) {
        if (!is_magnitude(item) || item->valuedouble < FLT_MIN)
            return false;
        *CF_PUSH(scope, items, count) = item->valuedouble;
    }
    *numbers = (cf_numbers){items, count};
    return cJSON_IsArray(list);
}

static bool read_activation(cf_report *report, cf_activation *activation, const char *key, const cJSON *value)
{
    const char *name = cJSON_GetStringValue(value);

    if (!name)
        return false;
    for (size_t i = 0; i < CF_COUNT(activation_synonyms); i++)
        if (strcmp(name, activation_synonyms[i][0]) == 0)
            name = activation_synonyms[i][1];

    const size_t index = cf_texts_index(cf_activations, CF_COUNT(cf_activations), name);
    if (CF_CHECK(report, MODEL_UNSUPPORTED, cf_at(CF_NOWHERE, key), index < CF_COUNT(cf_activations),
                 "%s names the activation %.80s, which is unsupported", key, name))
        *activation = (cf_activation)index;
    return true;
}

static bool read_value(cf_scope *scope, cf_report *report, void *to, cf_field_type type, const char *key,
                       const cJSON *value)
{
    switch (type) {
    case CF_A_COUNT:
        return cf_json_as_uint(value, to) && *(uint64_t *)to <= UINT32_MAX;
    case CF_A_NUMBER:
        *(double *)to = value->valuedouble;
        return is_magnitude(value);
    case CF_A_FLAG:
        *(bool *)to = cJSON_IsTrue(value);
        return cJSON_IsBool(value);
    case CF_A_LIST:
        return read_numbers(scope, to, value);
    case CF_A_NORM_STYLE:
        *(cf_norm_style *)to = (cf_norm_style)cf_texts_index(cf_norm_styles, CF_COUNT(cf_norm_styles),
                                                             cJSON_GetStringValue(value));
        return *(cf_norm_style *)to < CF_COUNT(cf_norm_styles);
    default:
        return read_activation(report, to, key, value);
    }
}

void cf_fields_read(cf_scope *scope, cf_report *report, cf_settings *settings, const cJSON *object,
                    cf_spelling spelling)
{
    const cf_settings defaults = cf_settings_default();

    for (const cf_field *f = cf_fields; f < cf_fields + cf_field_count; f++) {
        const char *const key = f->keys[spelling];
        const cJSON *const value = key ? find(object, key) : NULL;
        char *const member = (char *)settings + f->offset;

        if (value && !CF_CHECK(report, MODEL_SETTING, cf_at(CF_NOWHERE, key),
                               read_value(scope, report, member, f->type, key, value), "%s is not %s", key,
                               type_names[f->type]))
            memcpy(member, (const char *)&defaults + f->offset, cf_field_sizes[f->type]);
    }
}

bool cf_fields_know(const char *arch_key)
{
    for (const cf_field *f = cf_fields; f < cf_fields + cf_field_count; f++) {
        const char *const key = f->keys[CF_ARCH_KEYS];

        if (key && (strcmp(key, arch_key) == 0 || strcmp(cf_split_key(key).block, arch_key) == 0))
            return true;
    }
    return false;
}

static bool is_neutral(const cJSON *value)
{
    return !value || cJSON_IsFalse(value) || (cJSON_IsArray(value) && !value->child) ||
           (cJSON_IsNumber(value) && value->valuedouble == 0);
}

void cf_refuse_foreign_keys(cf_report *report, const cJSON *object, const cf_foreign_key *keys)
{
    for (; keys->key; keys++)
        CF_CHECK(report, MODEL_UNSUPPORTED, cf_at(CF_NOWHERE, keys->key), is_neutral(find(object, keys->key)),
                 "%s asks for %s, which is unsupported", keys->key, keys->feature);
}

void cf_layer_kinds_read(cf_scope *scope, cf_report *report, cf_settings *settings, const cJSON *object,
                         const char *const *names)
{
    const cJSON *const list = cf_json_get(object, "layer_types");
    const cJSON *item;
    const cf_place place = cf_at(CF_NOWHERE, "layer_types");
    cf_layer_kind *kinds = NULL;
    size_t count = 0;

    if (!list)
        return;
    cJSON_ArrayForEach (item, list) {
        const size_t kind = cf_texts_index(names, CF_LAYER_KIND_COUNT, cJSON_GetStringValue(item));

        if (!cJSON_IsString(item))
            break;
        if (!CF_CHECK(report, MODEL_UNSUPPORTED, place, kind < CF_LAYER_KIND_COUNT,
                      "layer_types makes layer %zu %.80s, which is unsupported", count, item->valuestring))
            return;
        *CF_PUSH(scope, kinds, count) = (cf_layer_kind)kind;
    }
    if (CF_CHECK(report, MODEL_SETTING, place, cJSON_IsArray(list) && !item && count == settings->layers,
                 "the model cannot run, as layer_types is not a list of %" PRIu64 " names", settings->layers))
        settings->layer_kinds = kinds;
    if (cf_has_layer_kind(settings, CF_SLIDING_ATTENTION)) /* the tags say it all */
        settings->window_pattern = 0;
}
