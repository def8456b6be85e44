#include "sources/cmf/arch.h"

#include "reference/model/fields.h"
#include "reference/model/yarn.h"

#include <math.h>

static void write_value(cJSON *parent, const char *key, cf_field_type type, const void *from)
{
    switch (type) {
    case CF_A_COUNT:
        cf_json_put_uint(parent, key, *(const uint64_t *)from);
        break;
    case CF_A_NUMBER:
        cf_json_put_number(parent, key, *(const double *)from);
        break;
    case CF_A_FLAG:
        cf_json_put_bool(parent, key, *(const bool *)from);
        break;
    case CF_A_LIST: {
        const cf_numbers *const numbers = from;
        cJSON *const list = cf_json_put_array(parent, key);

        for (size_t i = 0; i < numbers->count; i++)
            cf_json_put_number(list, NULL, numbers->items[i]);
        break;
    }
    case CF_A_NORM_STYLE:
        cf_json_put_text(parent, key, cf_norm_styles[*(const cf_norm_style *)from]);
        break;
    default:
        cf_json_put_text(parent, key, cf_activations[*(const cf_activation *)from]);
    }
}

/* Each setting that is required, or is not at its default. */
static void write_fields(const cf_settings *settings, cJSON *arch)
{
    const cf_settings defaults = cf_settings_default();

    for (const cf_field *f = cf_fields; f < cf_fields + cf_field_count; f++) {
        if (!f->keys[CF_ARCH_KEYS])
            continue;

        const cf_key_path path = cf_split_key(f->keys[CF_ARCH_KEYS]);
        const char *const member = (const char *)settings + f->offset;
        cJSON *const parent = *path.block ? cJSON_GetObjectItemCaseSensitive(arch, path.block) : arch;

        if (parent && (f->is_always_written ||
                       memcmp(member, (const char *)&defaults + f->offset, cf_field_sizes[f->type]) != 0))
            write_value(parent, path.member, f->type, member);
    }
}

/* CMF has no position scale, but to divide every frequency comes to the same. */
static double *scaled_divisors(cf_scope *scope, const cf_settings *s)
{
    const size_t pairs = cf_global_rotary_dims(s) / 2;
    double *const divisors = CF_NEW(scope, double, pairs);

    for (size_t j = 0; j < pairs; j++)
        divisors[j] = s->rope.position_scale * (j < s->rope.divisors.count ? s->rope.divisors.items[j] : 1);
    return divisors;
}

/* The frequencies go into divisors, and the betas move the ramp past the last pair. The block itself stays,
 * for the factors that it puts on the scores. */
static void move_yarn_to_divisors(cf_scope *scope, cf_settings *s)
{
    const size_t pairs = cf_global_rotary_dims(s) / 2;

    if (!s->latent.kv_rank && cf_yarn_slowing(s, pairs, pairs - 1) == 1 / s->yarn.factor)
        return;

    double *const divisors = scaled_divisors(scope, s);

    for (size_t j = 0; j < pairs; j++)
        divisors[j] /= cf_yarn_slowing(s, pairs, j);
    s->rope.divisors = (cf_numbers){divisors, pairs};
    s->rope.position_scale = 1;
    s->yarn.beta_fast = s->yarn.beta_slow = (double)s->yarn.original_positions / (2 * M_PI * s->rope.theta);
}

/* Where all of every head is multiplied by the amplitude, that only scales the scores. */
static void move_amplitude_to_scores(cf_settings *s)
{
    const bool has_windows =
        cf_has_layer_kind(s, CF_SLIDING_ATTENTION) || (s->window && s->window_pattern > 1);

    if (!has_windows || s->rope.local_theta || s->rope.local_fraction || s->rope.fraction != 1 ||
        s->norms_after_rope || s->yarn.amplitude <= 0)
        return;
    s->query_scalar = (s->query_scalar ? s->query_scalar : (double)s->head_dim) / pow(s->yarn.amplitude, 4);
    s->yarn.amplitude = 1;
}

void cf_respell_yarn(cf_scope *scope, cf_settings *settings)
{
    if (!settings->yarn.factor)
        return;
    move_yarn_to_divisors(scope, settings);
    move_amplitude_to_scores(settings);
}

/* cortiq takes the global geometry only as a pair, and finds its layers by the pattern, whatever the tags. */
static void spell_out_global_geometry(cf_settings *s)
{
    uint64_t first = 0;

    s->global.head_dim = s->global.head_dim ? s->global.head_dim : s->head_dim;
    s->global.kv_heads = s->global.kv_heads ? s->global.kv_heads : s->kv_heads;
    while (first < s->layers && cf_layer_kind_of(s, first) == CF_SLIDING_ATTENTION)
        first++;
    s->window_pattern = first + 1;
}

static void put_anchor_core(cJSON *arch, const cf_settings *s)
{
    cJSON *const core = cf_json_put_object(arch, "anchor_core");

    cf_json_put_text(core, "kind", s->bounded.windows_by_kv_head.count ? "swa_sink_v2" : "swa_sink_v1");
    cf_json_put_text(core, "rope", "relative_in_window");
    cf_json_put_text(core, "sink_scores", "nope");
}

cJSON *cf_settings_to_arch(cf_scope *scope, const cf_settings *settings)
{
    cJSON *const arch = cf_json_new_object(scope);
    cf_settings stored = *settings;

    cf_json_put_text(arch, "arch_name", settings->name);
    cJSON *const kinds = cf_json_put_array(arch, "layer_types");
    for (uint64_t i = 0; i < settings->layers; i++)
        cf_json_put_text(
            kinds, NULL,
            cmf_layer_names[settings->layer_kinds ? settings->layer_kinds[i] : CF_FULL_ATTENTION]);

    if (settings->rope.position_scale != 1)
        stored.rope.divisors =
            (cf_numbers){scaled_divisors(scope, settings), cf_global_rotary_dims(settings) / 2};
    if (settings->yarn.factor)
        cf_json_put_object(arch, "yarn");
    if (cf_has_layer_kind(settings, CF_LINEAR_ATTENTION))
        cf_json_put_text(cf_json_put_object(arch, "linear_core"), "kind", CMF_DELTA_NET);
    if (settings->global.head_dim || settings->global.kv_heads)
        spell_out_global_geometry(&stored);
    if (settings->latent.kv_rank)
        cf_json_put_object(arch, "mla");
    if (cf_has_layer_kind(settings, CF_BOUNDED_ATTENTION))
        put_anchor_core(arch, settings);
    if (settings->moe.experts)
        cf_json_put_object(arch, "moe");
    if (settings->mtp.layers)
        cf_json_put_object(arch, "mtp");
    write_fields(&stored, arch);
    return arch;
}
