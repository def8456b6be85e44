#include "sources/operators.h"

#include "base/text.h"

typedef struct {
    const char *ending;
    cf_family_trait trait;
    const char *companion; /* a layer that has this tensor needs the other; NULL if it may be absent */
} optional_tensor;

static const optional_tensor optional_tensors[] = {
    {".self_attn.q_proj.bias", CF_QKV_BIASES, NULL},
    {".self_attn.k_proj.bias", CF_QKV_BIASES, NULL},
    {".self_attn.v_proj.bias", CF_QKV_BIASES, NULL},
    {".self_attn.o_proj.bias", CF_OUTPUT_BIAS, NULL},
    {".self_attn.q_norm.weight", CF_HEAD_NORMS, ".self_attn.o_proj.weight"},
    {".self_attn.k_norm.weight", CF_HEAD_NORMS, ".self_attn.o_proj.weight"},
    {".self_attn.g_proj.weight", CF_HEAD_GATE, ".self_attn.o_proj.weight"},
    {".pre_feedforward_layernorm.weight", CF_OUTPUT_NORMS, ".input_layernorm.weight"},
    {".mlp.shared_expert.gate_proj.weight", CF_SHARED_EXPERT, ".mlp.gate.weight"},
    {".mlp.shared_expert_gate.weight", CF_SHARED_EXPERT_GATE, ".mlp.gate.weight"},
    {".mlp.expert_bias", CF_SELECTION_BIAS, NULL},
    {".layer_scalar", CF_LAYER_SCALAR, NULL},
    {".self_attn.sinks", CF_SINKS, NULL},
};

/* NULL in a family that leaves no choice. */
static const cJSON *bias_key(const cf_config *config)
{
    const cJSON *const key = cf_json_get(config->keys, "attention_bias");

    return key ? key : cf_json_get(config->keys, "qkv_bias");
}

static void check_view(const cf_config *config, const cf_views *views, const char *name, unsigned traits)
{
    const char *const family = config->family->model_type;

    for (const optional_tensor *t = optional_tensors; t < optional_tensors + CF_COUNT(optional_tensors);
         t++) {
        if (!(traits & t->trait) && cf_ends_with(name, t->ending))
            cf_raise(
                config->report, MODEL_UNSUPPORTED, (cf_place){CF_NOWHERE, NULL, name},
                "by its config.json this %s has no such tensor, so transformers would ignore it: correct "
                "%s, or remove the tensor",
                family,
                t->trait & (CF_QKV_BIASES | CF_OUTPUT_BIAS) && bias_key(config) ? bias_key(config)->string
                : config->family->traits & t->trait ? "the key that switches it off"
                                                    : "model_type");
        if (!(traits & t->trait) || !t->companion || !cf_ends_with(name, t->companion))
            continue;

        const char *const needed =
            cf_sprintf(config->scope, "%.*s%s", (int)(strlen(name) - strlen(t->companion)), name, t->ending);
        if (!cf_views_find(views, needed))
            cf_raise(config->report, MODEL_TENSOR_ABSENT, (cf_place){CF_NOWHERE, NULL, needed},
                     "every %s has this tensor, which is absent", family);
    }
}

/* In a family that has sinks, the sliding layers have them and the others do not. */
static void check_sinks(const cf_config *config, const cf_views *views)
{
    for (uint64_t i = 0; i < config->settings.layers; i++) {
        const char *const name = cf_sprintf(config->scope, "model.layers.%" PRIu64 ".self_attn.sinks", i);
        const bool slides = cf_layer_kind_of(&config->settings, i) == CF_SLIDING_ATTENTION;

        if (slides != (cf_views_find(views, name) != NULL))
            cf_raise(config->report, slides ? MODEL_TENSOR_ABSENT : MODEL_UNSUPPORTED,
                     (cf_place){CF_NOWHERE, NULL, name},
                     "%s has this tensor in each sliding layer, and in no other", config->family->model_type);
    }
}

void cf_check_operators(const cf_config *config, const cf_views *views)
{
    const unsigned traits = config->layout.traits | (cJSON_IsTrue(bias_key(config)) ? CF_QKV_BIASES : 0) |
                            (cJSON_IsTrue(cf_json_get(config->keys, "attention_bias")) ? CF_OUTPUT_BIAS : 0);

    for (const cf_view *view = views->items; view < views->items + views->count; view++)
        if (cf_layer_named(view->name) < config->settings.layers)
            check_view(config, views, view->name, traits);
    if (traits & CF_SINKS)
        check_sinks(config, views);
}
