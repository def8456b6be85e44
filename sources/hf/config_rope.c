/* Older configs have rope_theta and rope_scaling; newer ones rope_parameters, perhaps for each layer type. */
#include "sources/hf/config.h"

#include "base/text.h"
#include "reference/model/fields.h"

#include <math.h>

#define FULL "full_attention"
#define SLIDING "sliding_attention"
#define LENGTH "original_max_position_embeddings"
#define FRACTION "partial_rotary_factor"

/* Llama 3 slows the long waves by `factor`, leaves the short ones, and blends those in between. */
static cf_numbers llama3_divisors(cf_scope *scope, const cf_settings *s, const cJSON *rope, double factor,
                                  double positions)
{
    const double low = cf_json_number(rope, "low_freq_factor", 1);
    const double high = cf_json_number(rope, "high_freq_factor", 4);
    const size_t pairs = cf_rotary_dims(s->head_dim, s->rope.fraction) / 2;
    double *const divisors = CF_NEW(scope, double, pairs);

    for (size_t j = 0; j < pairs; j++) {
        const double turns = positions * pow(s->rope.theta, -(double)j / (double)pairs) / (2 * M_PI);
        const double kept = turns <= low ? 0 : turns >= high ? 1 : (turns - low) / (high - low);

        divisors[j] = 1 / ((1 - kept) / factor + kept);
    }
    return (cf_numbers){divisors, pairs};
}

static double yarn_amplitude(double factor, double strength)
{
    return factor <= 1 ? 1 : 1 + 0.1 * strength * log(factor);
}

static void read_yarn(cf_config *config, const cJSON *rope, double factor, uint64_t positions)
{
    cf_settings *const s = &config->settings;
    const cJSON *const truncates = cJSON_GetObjectItemCaseSensitive(rope, "truncate");
    const double fast = cf_json_number(rope, "beta_fast", 0), slow = cf_json_number(rope, "beta_slow", 0);
    const double above = cf_json_number(rope, "mscale", 0), below = cf_json_number(rope, "mscale_all_dim", 0);
    const double amplitude = above && below ? yarn_amplitude(factor, above) / yarn_amplitude(factor, below)
                                            : yarn_amplitude(factor, 1);

    s->yarn.factor = factor;
    s->yarn.original_positions = positions;
    s->yarn.beta_fast = fast ? fast : s->yarn.beta_fast;
    s->yarn.beta_slow = slow ? slow : s->yarn.beta_slow;
    s->yarn.amplitude = cf_json_number(rope, "attention_factor", amplitude);
    s->yarn.score_growth = s->latent.kv_rank && factor > 1 ? below : 0;
    cf_config_holds(config, MODEL_UNSUPPORTED, !truncates || cJSON_IsTrue(truncates),
                    "YaRN with truncate set to false is unsupported");
}

static const char *rope_type(const cJSON *rope)
{
    const cJSON *const type = cf_json_get(rope, cf_json_get(rope, "rope_type") ? "rope_type" : "type");

    return !type ? "default" : cJSON_IsString(type) ? type->valuestring : "that is no string";
}

static bool is_scaled(const cJSON *rope)
{
    return strcmp(rope_type(rope), "default") != 0;
}

static void check_numbers(const cf_config *config, const cJSON *rope)
{
    static const char *const keys[] = {"factor",           "low_freq_factor", "high_freq_factor",
                                       "attention_factor", "beta_fast",       "beta_slow",
                                       "mscale",           "mscale_all_dim",  "alpha"};
    const cJSON *const length = cf_json_get(rope, LENGTH);

    for (size_t i = 0; i < CF_COUNT(keys); i++) {
        const cJSON *const value = cf_json_get(rope, keys[i]);

        cf_config_holds(config, MODEL_SETTING,
                        !value || (cJSON_IsNumber(value) && isfinite(value->valuedouble)),
                        cf_sprintf(config->scope, "the RoPE scaling's %s is not a finite number", keys[i]));
    }
    cf_config_holds(config, MODEL_SETTING, !length || cf_json_as_uint(length, &(uint64_t){0}),
                    LENGTH " is not a whole number");
}

static bool is_proportional(const cf_config *config, const cJSON *rope)
{
    return config->family->rope == CF_NESTED_ROPE && strcmp(rope_type(rope), "proportional") == 0;
}

/* RoPE pairs the whole head, and only the first pairs turn. */
static void read_proportion(cf_config *config, const cJSON *rope)
{
    const double share = cf_json_number(rope, FRACTION, 1);

    config->settings.rope.fraction = 1;
    config->settings.global.turning_fraction = share == 1 ? 0 : share;
    cf_config_holds(config, MODEL_UNSUPPORTED,
                    share > 0 && share <= 1 && cf_json_number(rope, "factor", 1) == 1,
                    "proportional RoPE is unsupported with a factor, or a " FRACTION " outside (0, 1]");
}

static void read_scaling(cf_config *config, const cJSON *rope)
{
    cf_settings *const s = &config->settings;
    const char *const type = rope_type(rope);
    /* CMF scales the frequencies of heads of the usual size only. */
    const bool may_scale =
        !(config->family->traits & CF_UNSCALED_ROPE) && !cf_config_obeys(config, "global_head_dim");
    const double alpha = config->family->traits & CF_ALPHA_ROPE ? cf_json_number(rope, "alpha", 0) : 0;
    const uint64_t positions = cf_json_uint(rope, LENGTH, s->max_positions);
    double factor = cf_json_number(rope, "factor", 0);

    if (may_scale && strcmp(type, "linear") == 0) {
        s->rope.position_scale = factor;
    } else if (may_scale && strcmp(type, "llama3") == 0) {
        s->rope.divisors = llama3_divisors(config->scope, s, rope, factor, (double)positions);
    } else if (may_scale && strcmp(type, "yarn") == 0) {
        if (!cf_json_get(rope, "factor"))
            factor = (double)s->max_positions / (double)cf_max(positions, 1);
        read_yarn(config, rope, factor, positions);
    } else if (alpha != 0 && s->head_dim > 2 && strcmp(type, "dynamic") == 0) {
        factor = alpha;
        s->rope.theta *= pow(fabs(alpha), (double)s->head_dim / (double)(s->head_dim - 2));
    } else {
        cf_raise(config->report, MODEL_UNSUPPORTED, cf_at(CF_NOWHERE, "rope_type"),
                 "rope_type names the scaling %.80s, which is unsupported in %s", type, s->name);
        return;
    }
    check_numbers(config, rope);
    cf_config_holds(config, MODEL_UNSUPPORTED,
                    !s->latent.kv_rank || s->yarn.factor || !cf_json_number(rope, "mscale_all_dim", 0),
                    "mscale_all_dim is unsupported in a scaling other than YaRN");
    cf_config_holds(config, MODEL_SETTING, factor > 0, "the RoPE scaling has no positive factor");
}

/* A copy that may be added to; empty if there is none. */
static cJSON *block_of(const cf_config *config, const cJSON *block)
{
    cf_config_holds(config, MODEL_SETTING, !block || cJSON_IsObject(block),
                    "rope_parameters or rope_scaling is not a JSON object");
    return cJSON_IsObject(block) ? cf_json_copy(config->scope, block) : cf_json_new_object(config->scope);
}

static void inherit(const cf_config *config, cJSON *block, const char *key, const char *outer_key)
{
    if (!cJSON_GetObjectItemCaseSensitive(block, key))
        cf_json_put_copy(block, key, cf_json_get(config->keys, outer_key));
}

/* The blocks as transformers completes them. */
typedef struct {
    const cJSON *global;
    const cJSON *local; /* NULL if sliding layers have none of their own */
} rope_blocks;

/* An empty rope_scaling counts as none. */
static const cJSON *stated_parameters(const cf_config *config)
{
    const cJSON *const scaling = cf_json_get(config->keys, "rope_scaling");

    return scaling && (scaling->child || !cJSON_IsObject(scaling))
               ? scaling
               : cf_json_get(config->keys, "rope_parameters");
}

static rope_blocks one_block(const cf_config *config)
{
    cJSON *const block = block_of(config, stated_parameters(config));

    cf_config_holds(config, MODEL_UNSUPPORTED, !cf_json_get(block, FULL) && !cf_json_get(block, SLIDING),
                    "rope_parameters for each layer type are unsupported in this family");
    inherit(config, block, "rope_theta", "rope_theta");
    inherit(config, block, FRACTION, FRACTION);
    if (cf_json_get(config->keys, LENGTH)) /* here the outer key wins */
        cf_json_put_copy(block, LENGTH, cf_json_get(config->keys, LENGTH));
    return (rope_blocks){block, NULL};
}

static rope_blocks merged_blocks(const cf_config *config)
{
    const cJSON *const all = block_of(config, cf_json_get(config->keys, "rope_parameters"));
    const cJSON *const older = cf_json_get(all, FULL);
    cJSON *const global = block_of(config, cf_json_get(config->keys, "rope_scaling"));
    cJSON *const local = block_of(config, cf_json_get(all, SLIDING));
    cJSON *const base = block_of(config, older);

    if (!older) /* which outranks the `type` of rope_scaling */
        cf_json_put_text(base, "rope_type", "default");
    while (base->child) /* a lookup finds the first of two members */
        cJSON_AddItemToArray(global, cJSON_DetachItemViaPointer(base, base->child));
    inherit(config, global, "rope_theta", "rope_theta");
    inherit(config, local, "rope_theta", "rope_local_base_freq");
    inherit(config, global, FRACTION, FRACTION);
    return (rope_blocks){global, local};
}

static rope_blocks nested_blocks(const cf_config *config)
{
    const cJSON *const all = block_of(config, stated_parameters(config));
    cJSON *const blocks[] = {block_of(config, cf_json_get(all, FULL)),
                             block_of(config, cf_json_get(all, SLIDING))};

    /* transformers hands the outer keys down only on its way to a scaling. */
    for (size_t i = 0; i < CF_COUNT(blocks) && is_scaled(blocks[0]); i++) {
        inherit(config, blocks[i], "rope_theta", "rope_theta");
        inherit(config, blocks[i], FRACTION, FRACTION);
    }
    return (rope_blocks){blocks[0], cf_json_get(all, SLIDING) ||
                                            cf_has_layer_kind(&config->settings, CF_SLIDING_ATTENTION)
                                        ? blocks[1]
                                        : NULL};
}

static void read_base(const cf_config *config, const cJSON *block, double *theta, double *fraction)
{
    cJSON *const obeyed = cf_json_new_object(config->scope);
    cf_settings read = cf_settings_default();

    if (config->family->rope_fraction && !is_scaled(block))
        read.rope.fraction = config->family->rope_fraction;
    cf_json_put_copy(obeyed, "rope_theta", cf_json_get(block, "rope_theta"));
    if (config->family->traits & CF_PARTIAL_ROPE)
        cf_json_put_copy(obeyed, FRACTION, cf_json_get(block, FRACTION));
    else
        cf_config_holds(config, MODEL_UNSUPPORTED,
                        !is_scaled(block) || is_proportional(config, block) ||
                            cf_json_number(block, FRACTION, 1) == 1,
                        FRACTION " beside a RoPE scaling is unsupported in this family");
    cf_fields_read(config->scope, config->report, &read, obeyed, CF_CONFIG_KEYS);
    cf_config_holds(config, MODEL_SETTING, cf_json_get(block, "rope_theta"),
                    "rope_parameters lacks a rope_theta for some type of layer");
    *theta = read.rope.theta;
    *fraction = read.rope.fraction;
}

void cf_config_read_rope(cf_config *config)
{
    static rope_blocks (*const spellings[])(const cf_config *) = {
        [CF_ONE_ROPE] = one_block, [CF_MERGED_ROPE] = merged_blocks, [CF_NESTED_ROPE] = nested_blocks};
    const rope_blocks blocks = spellings[config->family->rope](config);
    cf_settings *const s = &config->settings;

    read_base(config, blocks.global, &s->rope.theta, &s->rope.fraction);
    if (is_proportional(config, blocks.global))
        read_proportion(config, blocks.global);
    else if (is_scaled(blocks.global))
        read_scaling(config, blocks.global);
    if (blocks.local) {
        read_base(config, blocks.local, &s->rope.local_theta, &s->rope.local_fraction);
        if (s->rope.local_fraction == s->rope.fraction)
            s->rope.local_fraction = 0;
        cf_config_holds(config, MODEL_UNSUPPORTED, !is_scaled(blocks.local),
                        "a rope_type other than default is unsupported in sliding layers");
    }
}
