#include "sources/hf/config.h"

#include "base/json_literal.h"
#include "base/text.h"
#include "reference/model/fields.h"

#include <math.h>

/* Arrays are sized by these before any shape is seen. */
enum { MAX_LAYERS = 1 << 16, MAX_HEAD_DIM = 1 << 16 };

static const char *const layer_names[CF_LAYER_KIND_COUNT] = {"full_attention", "sliding_attention",
                                                             "linear_attention"};

static const cf_foreign_key foreign_keys[] = {
    {"mlp_bias", "biases in the FFN", 0},
    {"use_bidirectional_attention", "attention that is not causal", 0},
    {"moe_router_logit_softcapping", "a cap on the router's logits", 0},
    {"moe_apply_router_weight_on_input", "routing weights on the experts' input", 0},
    {"per_layer_config", "settings that vary by layer", 0},
    {"quantization_config", "a checkpoint that is quantised already", 0},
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

/* For these, null switches the feature off or derives the size. For any other key it is as good as absence.
 */
static bool has_meaning_as_null(const char *key)
{
    static const char *const keys[] = {"attn_logit_softcapping", "final_logit_softcapping",
                                       "num_key_value_heads", "partial_rotary_factor",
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

/* Other names that transformers has for the same thing. */
static void respell_values(cJSON *keys, unsigned traits)
{
    static const char *const activation_keys[] = {"hidden_act", "hidden_activation"};
    static const char *const tanh_forms[] = {"gelu_fast", "gelu_accurate", "gelu_python_tanh"};
    cJSON *kind;

    for (size_t k = 0; k < CF_COUNT(activation_keys); k++) {
        cJSON *const activation = cJSON_GetObjectItemCaseSensitive(keys, activation_keys[k]);

        for (size_t i = 0; i < CF_COUNT(tanh_forms); i++)
            respell(activation, tanh_forms[i], "gelu_pytorch_tanh");
        if (traits & CF_GELU_MEANS_TANH)
            respell(activation, "gelu", "gelu_pytorch_tanh");
    }
    cJSON_ArrayForEach (kind, cf_json_get(keys, "layer_types")) {
        respell(kind, "mamba", layer_names[CF_LINEAR_ATTENTION]);
        respell(kind, "attention", layer_names[CF_FULL_ATTENTION]);
    }
}

/* Of the keys that the table of fields does not read. */
static void check_types(const cf_config *config)
{
    static const char *const flags[] = {"use_sliding_window", "attention_bias", "qkv_bias", "is_causal"};
    static const char *const counts[] = {"max_window_layers", "full_attention_interval"};

    for (size_t i = 0; i < CF_COUNT(flags); i++) {
        const cJSON *const value = cf_json_get(config->keys, flags[i]);

        cf_config_holds(config, MODEL_SETTING, !value || cJSON_IsBool(value),
                        cf_sprintf(config->scope, "%s is not true or false", flags[i]));
    }
    for (size_t i = 0; i < CF_COUNT(counts); i++) {
        const cJSON *const value = cf_json_get(config->keys, counts[i]);

        cf_config_holds(config, MODEL_SETTING, !value || cf_json_as_uint(value, &(uint64_t){0}),
                        cf_sprintf(config->scope, "%s is not a whole number", counts[i]));
    }
}

static cf_layer_kind scheduled_kind(const cf_config *config, uint64_t layer, bool has_window)
{
    const bool is_past_limit = layer >= cf_json_uint(config->keys, "max_window_layers", 0);
    const uint64_t interval = cf_json_uint(config->keys, "full_attention_interval", 0);
    bool slides = false;

    switch (config->family->schedule) {
    case CF_ALL_SLIDING:
        slides = true;
        break;
    case CF_SLIDING_FROM:
        slides = is_past_limit;
        break;
    case CF_EVEN_SLIDING_TO:
        slides = !is_past_limit && layer % 2 == 0;
        break;
    case CF_LINEAR_BY_PERIOD:
        return interval && (layer + 1) % interval == 0 ? CF_FULL_ATTENTION : CF_LINEAR_ATTENTION;
    case CF_SLIDING_BY_PERIOD: /* the settings hold the pattern itself */
    case CF_ALL_FULL:
        break;
    }
    return slides && has_window ? CF_SLIDING_ATTENTION : CF_FULL_ATTENTION;
}

static void read_layer_kinds(cf_config *config)
{
    cf_settings *const s = &config->settings;
    const bool has_window = cf_json_get(config->keys, "sliding_window") &&
                            !cJSON_IsFalse(cf_json_get(config->keys, "use_sliding_window"));

    if (!has_window)
        s->window = 0;
    if (cf_json_get(config->keys, "layer_types")) {
        cf_layer_kinds_read(config->scope, config->report, s, config->keys, layer_names);
        s->window_pattern = 0;
    } else {
        cf_layer_kind *const kinds = CF_NEW(config->scope, cf_layer_kind, s->layers);

        for (uint64_t i = 0; i < s->layers; i++)
            kinds[i] = scheduled_kind(config, i, has_window);
        s->layer_kinds = kinds;
    }
    cf_config_holds(config, MODEL_SETTING,
                    !has_window || s->window > 0 ||
                        (s->window_pattern <= 1 && !cf_has_layer_kind(s, CF_SLIDING_ATTENTION)),
                    "sliding_window is 0, which leaves a token nothing to attend to; null switches it off");
    cf_config_holds(config, MODEL_UNSUPPORTED,
                    s->activation == CF_SILU || !cf_has_layer_kind(s, CF_LINEAR_ATTENTION),
                    "a hidden_act other than silu is unsupported in linear attention");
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
           cf_config_holds(config, MODEL_SETTING, s->head_dim <= MAX_HEAD_DIM, "head_dim is more than 65536");
}

static void read_family(cf_config *config, cJSON *keys)
{
    const unsigned traits = config->family->traits;
    cf_settings *const s = &config->settings;

    config->keys = cf_json_put_literal(config->scope, keys, config->family->fixed);
    respell_values(keys, traits);
    check_types(config);
    cf_refuse_foreign_keys(config->report, keys, foreign_keys);
    cf_config_holds(config, MODEL_UNSUPPORTED, !cJSON_IsFalse(cf_json_get(keys, "is_causal")),
                    "is_causal asks for attention that is not causal, which is unsupported");
    if (!read_sizes(config))
        return;
    s->norm_style = traits & CF_PLUS_ONE_NORMS ? CF_NORM_PLUS_ONE : CF_NORM_PLAIN;
    s->embed_multiplier = traits & CF_SCALED_EMBEDDING ? sqrt((double)s->hidden) : 1;
    s->moe.uses_sigmoid = traits & CF_SIGMOID_ROUTER;
    read_layer_kinds(config);
    cf_config_read_rope(config);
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

/* The wrapper owns the head, so it caps no logits. Releases disagree on which of the two configs says that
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
    cf_config config = {scope, report, .settings = cf_settings_default()};
    const char *const type = cf_json_text(json, "model_type");
    const cf_wrapper *const wrapper = type ? cf_wrapper_named(type) : NULL;
    const cJSON *const text = wrapper ? cf_json_get(json, "text_config") : json;

    if (!cf_config_holds(&config, MODEL_SETTING, cJSON_IsObject(text),
                         wrapper ? "text_config is not a JSON object"
                                 : "the configuration is not a JSON object"))
        return config;

    config.settings.name = type ? text_type(type, wrapper, text) : "unnamed";
    const cf_family *const family = cf_family_named(config.settings.name);
    if (!family || !family->keys) {
        read_foreign_family(&config, json);
        return config;
    }

    cJSON *const keys = obeyed_keys(scope, text, family->keys);
    if (wrapper)
        apply_wrapper(keys, wrapper, json);
    config.family = family;
    config.settings.name = family->model_type;
    read_family(&config, keys);
    return config;
}

cf_settings cf_settings_from_config(cf_scope *scope, cf_report *report, const cJSON *json)
{
    return cf_config_read(scope, report, json).settings;
}
