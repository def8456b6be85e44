/* The factors by which some families scale a value, and the widths that they work out from others. */
#include "sources/hf/config.h"

#include <math.h>

/* 0 for a factor that changes nothing. */
static double unless_one(double factor)
{
    return factor == 1 ? 0 : factor;
}

static void read_multipliers(cf_config *config)
{
    cf_settings *const s = &config->settings;
    const double hidden = (double)s->hidden, root_of_layers = sqrt((double)s->layers);

    s->embed_multiplier = (config->family->traits & CF_SCALED_EMBEDDING ? sqrt(hidden) : 1) *
                          cf_config_factor(config, "embedding_multiplier", 1) *
                          cf_config_factor(config, "scale_emb", 1);
    s->logit_multiplier = cf_config_factor(config, "dim_model_base", hidden) / hidden /
                          cf_config_factor(config, "logits_scaling", 1);
    if (cf_config_obeys(config, "attention_multiplier"))
        s->query_scalar = pow(cf_config_factor(config, "attention_multiplier", 1), -2);
    config->layout.branch_factor =
        unless_one(cf_config_factor(config, "scale_depth", root_of_layers) / root_of_layers *
                   cf_config_factor(config, "residual_multiplier", 1));
    config->layout.value_factor = unless_one(cf_config_factor(config, "attention_value_scale", 1));
}

/* LFM2 states the width of an FFN with two matrices, and gives its three as many weights in all. */
static uint64_t adjusted_width(const cf_config *config)
{
    const uint64_t width = 2 * config->settings.intermediate / 3;
    const uint64_t multiple = cf_max(cf_config_count(config, "block_multiple_of", 1), 1);
    const double grown = (double)width * cf_config_factor(config, "block_ffn_dim_multiplier", 1);

    return cf_json_get(config->keys, "block_ffn_dim_multiplier")
               ? cf_ceil_div((uint64_t)fmin(grown, UINT32_MAX), multiple) * multiple
               : width;
}

void cf_config_read_factors(cf_config *config)
{
    cf_settings *const s = &config->settings;

    read_multipliers(config);
    if (cJSON_IsTrue(cf_json_get(config->keys, "block_auto_adjust_ff_dim")))
        s->intermediate = adjusted_width(config);
    if (cf_config_obeys(config, "n_shared_experts"))
        s->moe.shared_intermediate = s->moe.intermediate * cf_config_count(config, "n_shared_experts", 0);
}
