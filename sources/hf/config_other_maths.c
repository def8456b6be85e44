/* Maths that we can describe, and so compare, but not run. Each is put under CMF's key for it, or under a
 * name of its own where CMF has none: no CMF file is then the same model. */
#include "sources/hf/config.h"

#include "base/buffer.h"
#include "base/text.h"

/* transformers gives the norms of latent attention an epsilon of 1e-6, and CMF gives them the model's. Up to
 * this much, which MiniCPM3 has, that moves a logit less than f16 weights do. */
static const double most_latent_epsilon = 1e-5;

static void put(cf_config *config, const char *key, const char *complaint, const cJSON *value)
{
    cf_json_put_copy(config->other_maths, key, value);
    cf_raise(config->report, MODEL_UNSUPPORTED, cf_at(CF_NOWHERE, NULL), "%s, which is unsupported",
             complaint);
}

static void put_text(cf_config *config, const char *key, const char *complaint, const char *text)
{
    put(config, key, complaint, &(cJSON){.type = cJSON_String, .valuestring = (char *)text});
}

/* In spite of its name, no_rope_layers has a 1 for each layer that does turn. */
static void read_layers_without_rope(cf_config *config)
{
    const cJSON *const list = cf_json_get(config->keys, "no_rope_layers");
    const uint64_t interval = cf_config_count(config, "no_rope_layer_interval", 0);
    const cJSON *item = list ? list->child : NULL;
    cf_buffer layers = {.scope = config->scope};

    for (uint64_t i = 0; i < config->settings.layers; i++, item = item ? item->next : NULL)
        if (list ? item && !cJSON_IsTrue(item) && item->valuedouble == 0
                 : interval && (i + 1) % interval == 0)
            cf_buffer_printf(&layers, "%s%" PRIu64, layers.size ? ", " : "no RoPE in layer ", i);
    if (layers.size > 0)
        put_text(config, "no_rope_layers", "no_rope_layers asks for layers without RoPE",
                 cf_buffer_text(&layers));
}

static void read_expert_groups(cf_config *config)
{
    const char *const method = cf_json_text(config->keys, "topk_method");
    const uint64_t groups = cf_config_count(config, "n_group", 1);
    const uint64_t chosen = cf_config_count(config, "topk_group", groups);
    const bool is_dense = cf_config_count(config, "first_k_dense_replace", 0) >= config->settings.layers;

    if (chosen < groups && !is_dense && !(method && strcmp(method, "greedy") == 0))
        put_text(config, "topk_group", "topk_group asks for a choice among groups of experts",
                 cf_sprintf(config->scope, "%" PRIu64 " of %" PRIu64 " groups", chosen, groups));
}

/* CMF's g3n block. */
static void read_gemma3n(cf_config *config)
{
    static const char *const keys[][2] = {{"altup_num_inputs", "altup_num_inputs"},
                                          {"laurel_rank", "laurel_rank"},
                                          {"ple_dim", "hidden_size_per_layer_input"},
                                          {"ple_vocab", "vocab_size_per_layer_input"},
                                          {"num_kv_shared_layers", "num_kv_shared_layers"},
                                          {"activation_sparsity", "activation_sparsity_pattern"}};
    const uint64_t layers = config->settings.layers;
    cJSON *const block = cf_json_new_object(config->scope);

    for (size_t i = 0; i < CF_COUNT(keys); i++)
        cf_json_put_copy(block, keys[i][0], cf_json_get(config->keys, keys[i][1]));
    if (!cf_json_get(block, "activation_sparsity")) {
        cJSON *const list = cf_json_put_array(block, "activation_sparsity");

        for (uint64_t i = 0; i < layers; i++)
            cf_json_put_number(list, NULL, layers > 10 && i < 10 ? 0.95 : 0);
    }
    if (cf_config_count(config, "altup_active_idx", 0) != 0)
        cf_json_put_copy(block, "altup_active_idx", cf_json_get(config->keys, "altup_active_idx"));
    if (cJSON_IsFalse(cf_json_get(config->keys, "altup_correct_scale")))
        cf_json_put_bool(block, "altup_correct_scale", false);
    put(config, "g3n", "model_type names the Gemma-3n network", block);
}

void cf_config_read_other_maths(cf_config *config)
{
    const cf_settings *const s = &config->settings;

    read_layers_without_rope(config);
    read_expert_groups(config);
    if (cf_config_obeys(config, "altup_num_inputs"))
        read_gemma3n(config);
    if (config->family->traits & CF_NORMS_ONLY_AFTER)
        put_text(config, "the order of norms",
                 "model_type names a family with no norm before attention or the FFN",
                 "after attention and the FFN, and not before");
    if (s->latent.kv_rank && s->rms_eps > most_latent_epsilon)
        put_text(config, "the epsilon of the latent norms",
                 "rms_norm_eps is far above the 1e-6 of the latent norms", "1e-6");
}
