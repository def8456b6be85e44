#include "sources/hf/config.h"

#include "base/json_literal.h"
#include "base/text.h"
#include "reference/model/fields.h"

#include <float.h>

enum { MAX_LAYERS = 1 << 16 }; /* arrays are sized by it before any shape is seen */

static const cf_foreign_key foreign_keys[] = {
    {"mlp_bias", "biases in the FFN"},
    {"use_bidirectional_attention", "attention that is not causal"},
    {"moe_router_logit_softcapping", "a cap on the router's logits"},
    {"moe_apply_router_weight_on_input", "routing weights on the experts' input"},
    {"per_layer_config", "settings that vary by layer"},
    {"conv_bias", "biases in the convolution"},
    {0},
};

/* These bring tensors, too, of which we do not know what a converter should make. */
static const cf_foreign_key foreign_layouts[] = {
    {"quantization_config", "a checkpoint that is quantised already"},
    {"enable_moe_block", "experts beside the FFN"},
    {0},
};
static const cf_foreign_key small_gemma_layouts[] = {
    {"hidden_size_per_layer_input", "an embedding for each layer"},
    {"num_kv_shared_layers", "layers that share keys and values"},
    {0},
};

/* What can be said of any family, so that P64 can hold its sizes. */
static const char stated_sizes[] =
    "'vocab_size':null,'hidden_size':null,'num_hidden_layers':null,'num_attention_heads':null,"
    "'num_key_value_heads':null,'max_position_embeddings':null";

bool cf_config_holds(const cf_config *config, cf_clause_id clause, bool truth, const char *complaint)
{
    if (!truth)
        cf_raise(config->report, clause, cf_at(CF_NOWHERE, NULL), "%s", complaint);
    return truth;
}

bool cf_config_obeys(const cf_config *config, const char *key)
{
    return cJSON_GetObjectItemCaseSensitive(config->keys, key) != NULL;
}

uint64_t cf_config_count(const cf_config *config, const char *key, uint64_t fallback)
{
    const cJSON *const value = cf_json_get(config->keys, key);
    uint64_t count = fallback;

    if (value && !(cf_json_as_uint(value, &count) && count <= UINT32_MAX)) {
        cf_config_holds(config, MODEL_SETTING, false,
                        cf_sprintf(config->scope, "%s is not a whole number below 2^32", key));
        return fallback;
    }
    return count;
}

double cf_config_factor(const cf_config *config, const char *key, double fallback)
{
    const cJSON *const value = cf_json_get(config->keys, key);

    return value && cf_config_holds(config, MODEL_SETTING,
                                    cJSON_IsNumber(value) && value->valuedouble >= FLT_MIN &&
                                        value->valuedouble <= FLT_MAX,
                                    cf_sprintf(config->scope, "%s is not a positive number", key))
               ? value->valuedouble
               : fallback;
}

/* For these, null switches the feature off or derives the size. For any other key it is as good as absence.
 */
static bool has_meaning_as_null(const char *key)
{
    static const char *const keys[] = {"attention_value_scale",
                                       "attn_logit_softcapping",
                                       "block_ffn_dim_multiplier",
                                       "dim_model_base",
                                       "final_logit_softcapping",
                                       "norm_topk_prob",
                                       "num_key_value_heads",
                                       "partial_rotary_factor",
                                       "q_lora_rank",
                                       "rope_interleave",
                                       "scale_depth",
                                       "sliding_window"}; /* sorted */

    return cf_texts_contain(keys, CF_COUNT(keys), key);
}

static cJSON *obeyed_keys(cf_scope *scope, const cJSON *json, const char *own_keys)
{
    cJSON *const defaults = cf_json_put_literal(scope, cf_json_new_object(scope), cf_common_keys);
    cJSON *const keys = cf_json_new_object(scope);

    cf_json_put_literal(scope, defaults, own_keys);
    for (const cJSON *usual = defaults->child; usual; usual = usual->next) {
        const cJSON *const stated = has_meaning_as_null(usual->string)
                                        ? cJSON_GetObjectItemCaseSensitive(json, usual->string)
                                        : cf_json_get(json, usual->string);

        cf_json_put_copy(keys, usual->string, stated ? stated : usual);
    }
    return keys;
}

static void respell(cJSON *value, const char *from, const char *to)
{
    if (cJSON_IsString(value) && strcmp(value->valuestring, from) == 0 && !cJSON_SetValuestring(value, to))
        cf_fail_memory();
}

/* Families differ in what they call a setting. Where one obeys both names, `wins` says if its own does. */
static void respell_keys(cJSON *keys)
{
    static const struct {
        const char *own, *usual;
        bool wins;
    } names[] = {{"n_routed_experts", "num_experts", false},
                 {"num_shared_experts", "n_shared_experts", false},
                 {"routed_scaling_factor", "moe_routed_scaling_factor", false},
                 {"router_scaling_factor", "moe_routed_scaling_factor", false},
                 {"norm_eps", "rms_norm_eps", false},
                 {"tie_embedding", "tie_word_embeddings", true},
                 {"block_ff_dim", "intermediate_size", true}};

    for (size_t i = 0; i < CF_COUNT(names); i++)
        if (cf_json_get(keys, names[i].own) && (names[i].wins || !cf_json_get(keys, names[i].usual)))
            cf_json_put_copy(keys, names[i].usual, cf_json_get(keys, names[i].own));
}

/* Other ways in which transformers says the same thing. */
static void respell_values(const cf_config *config)
{
    cJSON *const keys = config->keys;
    const char *const two_way = cf_json_text(keys, "use_bidirectional_attention");
    const cJSON *const widths = cf_json_get(keys, "intermediate_size");
    static const char *const activation_keys[] = {"hidden_act", "hidden_activation"};
    static const char *const tanh_forms[] = {"gelu_fast", "gelu_accurate", "gelu_python_tanh"};
    cJSON *kind;

    for (size_t k = 0; k < CF_COUNT(activation_keys); k++) {
        cJSON *const activation = cJSON_GetObjectItemCaseSensitive(keys, activation_keys[k]);

        for (size_t i = 0; i < CF_COUNT(tanh_forms); i++)
            respell(activation, tanh_forms[i], "gelu_pytorch_tanh");
        if (config->family->traits & CF_GELU_MEANS_TANH)
            respell(activation, "gelu", "gelu_pytorch_tanh");
    }
    cJSON_ArrayForEach (kind, cf_json_get(keys, "layer_types")) {
        respell(kind, "mamba", cf_config_layer_names[CF_LINEAR_ATTENTION]);
        respell(kind, "attention", cf_config_layer_names[CF_FULL_ATTENTION]);
    }
    if (two_way && strcmp(two_way, "vision") == 0) /* among an image's tokens only */
        cf_json_put_bool(keys, "use_bidirectional_attention", false);
    if (cf_config_obeys(config, "altup_num_inputs") && cJSON_IsArray(widths)) /* the tensors tell the rest */
        cf_json_put_copy(keys, "intermediate_size", cf_json_copy(config->scope, widths)->child);
}

/* Of the keys that the table of fields does not read. */
static void check_types(const cf_config *config)
{
    static const char *const flags[] = {"use_sliding_window", "attention_bias",   "qkv_bias",
                                        "is_causal",          "attention_k_eq_v", "block_auto_adjust_ff_dim"};
    static const char *const counts[] = {"max_window_layers", "full_attention_interval"};

    for (size_t i = 0; i < CF_COUNT(flags); i++) {
        const cJSON *const value = cf_json_get(config->keys, flags[i]);

        cf_config_holds(config, MODEL_SETTING, !value || cJSON_IsBool(value),
                        cf_sprintf(config->scope, "%s is not true or false", flags[i]));
    }
    for (size_t i = 0; i < CF_COUNT(counts); i++)
        cf_config_count(config, counts[i], 0);
}

/* And every other plain key but those of RoPE, which a block may override. */
static bool read_sizes(cf_config *config)
{
    static const char *const rope_keys[] = {"rope_theta", "rope_local_base_freq", "partial_rotary_factor"};
    cJSON *const keys = cf_json_copy(config->scope, config->keys);
    cf_settings *const s = &config->settings;

    for (size_t i = 0; i < CF_COUNT(rope_keys); i++)
        cJSON_DeleteItemFromObjectCaseSensitive(keys, rope_keys[i]);
    cf_fields_read(config->scope, config->report, s, keys, CF_CONFIG_KEYS);
    s->kv_heads = s->kv_heads ? s->kv_heads : s->heads;
    s->head_dim = s->head_dim || !s->heads ? s->head_dim : s->hidden / s->heads;
    s->intermediate = s->intermediate ? s->intermediate : s->moe.intermediate;
    s->moe.intermediate = s->moe.intermediate || !s->moe.experts ? s->moe.intermediate : s->intermediate;
    return cf_config_holds(config, MODEL_SETTING,
                           s->hidden && s->heads && s->vocab && s->layers && s->layers <= MAX_LAYERS,
                           "the configuration needs hidden_size, num_attention_heads, vocab_size and "
                           "num_hidden_layers (at most 65536)") &&
           cf_config_holds(config, MODEL_SETTING, s->head_dim <= CF_MAX_HEAD_DIM,
                           "head_dim is more than 65536");
}

/* The family's, less each that a key of its own switches off. */
static unsigned traits_in_force(const cf_config *config)
{
    static const struct {
        const char *key;
        cf_family_trait trait;
    } switches[] = {{"rope_interleave", CF_ADJACENT_ROPE},
                    {"use_attention_gate", CF_HEAD_GATE},
                    {"use_expert_bias", CF_SELECTION_BIAS},
                    {"use_sandwich_norm", CF_OUTPUT_NORMS}};
    unsigned traits = config->family->traits;

    for (size_t i = 0; i < CF_COUNT(switches); i++)
        if (cf_config_obeys(config, switches[i].key) &&
            !cJSON_IsTrue(cf_json_get(config->keys, switches[i].key)))
            traits &= ~(unsigned)switches[i].trait;
    return traits;
}

static void refuse_foreign_keys(cf_config *config)
{
    const uint64_t before = config->report->raised[MODEL_UNSUPPORTED];

    cf_refuse_foreign_keys(config->report, config->keys, foreign_layouts);
    if (config->family->traits & CF_LAYER_SCALAR) /* in Gemma 3n, the g3n block describes them */
        cf_refuse_foreign_keys(config->report, config->keys, small_gemma_layouts);
    config->has_foreign_layout = config->report->raised[MODEL_UNSUPPORTED] > before;
    cf_refuse_foreign_keys(config->report, config->keys, foreign_keys);
    cf_config_holds(config, MODEL_UNSUPPORTED, !cJSON_IsFalse(cf_json_get(config->keys, "is_causal")),
                    "is_causal asks for attention that is not causal, which is unsupported");
}

static void read_family(cf_config *config, cJSON *keys)
{
    const unsigned traits = config->family->traits;
    cf_settings *const s = &config->settings;

    config->keys = cf_json_put_literal(config->scope, keys, config->family->fixed);
    respell_keys(keys);
    respell_values(config);
    check_types(config);
    config->layout.traits = traits_in_force(config);
    if (read_sizes(config)) {
        s->norm_style = traits & CF_PLUS_ONE_NORMS ? CF_NORM_PLUS_ONE : CF_NORM_PLAIN;
        s->norms_values = traits & CF_NORMS_VALUES;
        s->norms_after_rope = traits & CF_NORMS_AFTER_ROPE;
        s->gates_by_sigmoid = traits & CF_GATES_BY_SIGMOID;
        s->moe.uses_sigmoid = traits & CF_SIGMOID_ROUTER;
        cf_config_read_factors(config);
        cf_config_read_layers(config);
        cf_config_read_rope(config);
        cf_config_read_other_maths(config);
    }
    refuse_foreign_keys(config);
}

static void read_foreign_family(cf_config *config, const cJSON *json)
{
    const cJSON *const text = cf_json_get(json, "text_config");
    cf_report *const heard = config->report;

    if (cf_config_holds(config, MODEL_SETTING, cf_json_text(json, "model_type"),
                        "the configuration has no model_type, which names the model's family"))
        cf_raise(heard, MODEL_UNSUPPORTED, cf_at(CF_NOWHERE, "model_type"),
                 "model_type names the family %.80s, which is unsupported", config->settings.name);
    config->report = cf_report_new(config->scope, heard->path); /* its keys may follow other rules */
    config->keys = obeyed_keys(config->scope, text ? text : json, stated_sizes);
    read_sizes(config);
    config->settings.rope.theta = cf_json_number(cf_json_get(config->keys, "rope_parameters"), "rope_theta",
                                                 cf_json_number(config->keys, "rope_theta", 0));
    config->report = heard;
}

/* The wrapper owns the head, and most cap no logits. Releases disagree on which of the two configs says that
 * the head is tied; a head that is stored is used in any case. */
static void apply_wrapper(cJSON *keys, const cf_wrapper *wrapper, const cJSON *json)
{
    const cJSON *const ties = cf_json_get(json, "tie_word_embeddings");

    if (ties ? cJSON_IsTrue(ties) : wrapper->ties_embeddings)
        cf_json_put_bool(keys, "tie_word_embeddings", true);
    if (cf_json_get(json, "quantization_config"))
        cf_json_put_copy(keys, "quantization_config", cf_json_get(json, "quantization_config"));
    if (cJSON_IsFalse(cf_json_get(json, "is_causal")))
        cf_json_put_bool(keys, "is_causal", false);
    if (!wrapper->caps_logits)
        cJSON_DeleteItemFromObjectCaseSensitive(keys, "final_logit_softcapping");
}

static const char *text_type(const char *type, const cf_wrapper *wrapper, const cJSON *text)
{
    const char *const stated = cf_json_text(text, "model_type");

    if (wrapper)
        return stated && !wrapper->has_fixed_text_type ? stated : wrapper->text_type;

    const cf_family *const family = cf_family_named(type);
    return family && family->with_layer_types && cJSON_GetObjectItemCaseSensitive(text, "layer_types")
               ? family->with_layer_types
               : type;
}

cf_config cf_config_read(cf_scope *scope, cf_report *report, const cJSON *json)
{
    cf_config config = {scope, report, .settings = cf_settings_default(),
                        .other_maths = cf_json_new_object(scope)};
    const char *const type = cf_json_text(json, "model_type");
    const cf_wrapper *const wrapper = type ? cf_wrapper_named(type) : NULL;
    const cJSON *const text = wrapper ? cf_json_get(json, "text_config") : json;

    if (!cf_config_holds(&config, MODEL_SETTING, cJSON_IsObject(text),
                         wrapper ? "text_config is not a JSON object"
                                 : "the configuration is not a JSON object"))
        return config;

    config.settings.name = type ? text_type(type, wrapper, text) : "unnamed";
    const cf_family *const family = cf_family_named(config.settings.name);
    if (!family) {
        read_foreign_family(&config, json);
        return config;
    }

    cJSON *const keys = obeyed_keys(scope, text, family->keys);
    if (wrapper)
        apply_wrapper(keys, wrapper, json);
    config.family = family;
    config.stated = text;
    config.settings.name = family->model_type;
    read_family(&config, keys);
    return config;
}

cf_settings cf_settings_from_config(cf_scope *scope, cf_report *report, const cJSON *json)
{
    return cf_config_read(scope, report, json).settings;
}
