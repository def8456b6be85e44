/* The kind of each layer, and the heads of those that differ from the rest. */
#include "sources/hf/config.h"

#include "base/text.h"
#include "reference/model/fields.h"

const char *const cf_config_layer_names[CF_LAYER_KIND_COUNT] = {[CF_FULL_ATTENTION] = "full_attention",
                                                                [CF_SLIDING_ATTENTION] = "sliding_attention",
                                                                [CF_LINEAR_ATTENTION] = "linear_attention",
                                                                [CF_SHORT_CONVOLUTION] = "conv"};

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
    case CF_FIRST_AND_SIXTH_FULL:
        slides = layer > 0 && (layer + 1) % 6 != 0;
        break;
    case CF_LINEAR_BY_PERIOD:
        return interval && (layer + 1) % interval == 0 ? CF_FULL_ATTENTION : CF_LINEAR_ATTENTION;
    case CF_CONVOLUTION_UNLESS_LISTED:
        return cf_json_get(config->keys, "full_attn_idxs") ? CF_SHORT_CONVOLUTION : CF_FULL_ATTENTION;
    case CF_CONVOLUTION_IN_TURN:
        if (layer == 0 || layer % 2 == 1)
            return CF_SHORT_CONVOLUTION;
        slides = layer % 4 == 0;
        break;
    case CF_SLIDING_BY_PERIOD: /* the settings hold the pattern itself */
    case CF_ALL_FULL:
        break;
    }
    return slides && has_window ? CF_SLIDING_ATTENTION : CF_FULL_ATTENTION;
}

static cf_layer_kind *scheduled_kinds(const cf_config *config, bool has_window)
{
    const uint64_t layers = config->settings.layers;
    cf_layer_kind *const kinds = CF_NEW(config->scope, cf_layer_kind, layers);
    uint64_t layer;

    for (uint64_t i = 0; i < layers; i++)
        kinds[i] = scheduled_kind(config, i, has_window);
    CF_EACH_JSON (listed, cf_json_get(config->keys, "full_attn_idxs"))
        if (cf_json_as_uint(listed, &layer) && layer < layers)
            kinds[layer] = CF_FULL_ATTENTION;
    return kinds;
}

static void make_last_layer_full(cf_scope *scope, cf_settings *s)
{
    cf_layer_kind *const kinds = CF_NEW(scope, cf_layer_kind, s->layers);

    for (uint64_t i = 0; i < s->layers; i++)
        kinds[i] = i + 1 < s->layers ? cf_layer_kind_of(s, i) : CF_FULL_ATTENTION;
    s->layer_kinds = kinds;
    s->window_pattern = 0;
}

static void read_kinds(cf_config *config)
{
    cf_settings *const s = &config->settings;
    const bool has_window = cf_json_get(config->keys, "sliding_window") &&
                            !cJSON_IsFalse(cf_json_get(config->keys, "use_sliding_window"));

    if (!has_window)
        s->window = 0;
    if (cf_json_get(config->keys, "sliding_window_size")) /* which leaves out the token itself */
        s->window = cf_config_count(config, "sliding_window_size", 0) + 1;
    if (cf_json_get(config->keys, "layer_types")) {
        cf_layer_kinds_read(config->scope, config->report, s, config->keys, cf_config_layer_names);
        s->window_pattern = 0;
    } else {
        s->layer_kinds = scheduled_kinds(config, has_window);
    }
    cf_config_holds(config, MODEL_SETTING,
                    !has_window || s->window > 0 ||
                        (s->window_pattern <= 1 && !cf_has_layer_kind(s, CF_SLIDING_ATTENTION)),
                    "sliding_window is 0, which leaves a token nothing to attend to; null switches it off");
    cf_config_holds(
        config, MODEL_UNSUPPORTED, s->activation == CF_SILU || !cf_has_layer_kind(s, CF_LINEAR_ATTENTION),
        cf_sprintf(config->scope, "a hidden_act other than silu, here %s, is unsupported in linear attention",
                   cf_activations[s->activation]));
}

/* per_layer_config has an entry for each layer that differs. CMF can say only that all the layers without a
 * window have one other head size and number of KV heads. */
static bool read_global_entries(cf_config *config, const cJSON *entries)
{
    cf_settings *const s = &config->settings;
    const cJSON *const first = entries ? entries->child : NULL;
    uint64_t missing = 0, layer;

    s->global.head_dim = cf_json_uint(first, "head_dim", 0);
    s->global.kv_heads = cf_json_uint(first, "num_key_value_heads", 0);
    for (uint64_t i = 0; i < s->layers; i++)
        missing += s->layer_kinds[i] == CF_FULL_ATTENTION;
    CF_EACH_JSON (entry, entries) {
        if (!entry->string || !cf_parse_uint(entry->string, &layer) || layer >= s->layers ||
            s->layer_kinds[layer] != CF_FULL_ATTENTION || !cf_json_equal(config->scope, entry, first))
            return false;
        missing--;
    }
    return !first || (missing == 0 && cf_max(s->global.head_dim, s->global.kv_heads) <= UINT32_MAX &&
                      cJSON_GetArraySize(first) == !!s->global.head_dim + !!s->global.kv_heads);
}

/* The older keys count only where per_layer_config is absent; even a null one overrules them. */
static void read_global_geometry(cf_config *config)
{
    cf_settings *const s = &config->settings;

    make_last_layer_full(config->scope, s);
    config->layout.keys_are_values = cJSON_IsTrue(cf_json_get(config->keys, "attention_k_eq_v"));
    if (!config->layout.keys_are_values)
        s->global.kv_heads = 0;
    if (cJSON_GetObjectItemCaseSensitive(config->stated, "per_layer_config") &&
        read_global_entries(config, cf_json_get(config->keys, "per_layer_config")))
        cJSON_DeleteItemFromObjectCaseSensitive(config->keys, "per_layer_config");
}

static void double_sliding_kv_heads(cf_scope *scope, cf_settings *s)
{
    double *const counts = CF_NEW(scope, double, s->layers);

    for (uint64_t i = 0; i < s->layers; i++)
        counts[i] = (double)s->kv_heads * (cf_layer_kind_of(s, i) == CF_SLIDING_ATTENTION ? 2 : 1);
    if (cf_has_layer_kind(s, CF_SLIDING_ATTENTION))
        s->kv_heads_by_layer = (cf_numbers){counts, s->layers};
}

/* v_head_dim is a size of latent attention where there is that, and otherwise of plain attention. */
static void read_head_sizes(cf_config *config)
{
    cf_settings *const s = &config->settings;

    if (cf_config_obeys(config, "kv_lora_rank")) {
        cf_config_holds(config, MODEL_SETTING, s->latent.kv_rank > 0 && s->latent.rope_dim <= CF_MAX_HEAD_DIM,
                        "kv_lora_rank is 0, or qk_rope_head_dim is more than 65536");
        s->head_dim = cf_min(s->latent.rope_dim, CF_MAX_HEAD_DIM);
        s->latent.value_dim = s->latent.value_dim ? s->latent.value_dim : s->hidden / s->heads;
    } else {
        s->value_dim = s->latent.value_dim == s->head_dim ? 0 : s->latent.value_dim;
        s->latent.value_dim = 0;
    }
}

void cf_config_read_layers(cf_config *config)
{
    read_kinds(config);
    read_head_sizes(config);
    if (cf_config_obeys(config, "global_head_dim"))
        read_global_geometry(config);
    if (config->family->traits & CF_SINKS)
        double_sliding_kv_heads(config->scope, &config->settings);
}
