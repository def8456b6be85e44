#include "sources/settings_difference.h"

#include "base/text.h"
#include "sources/cmf/arch.h"
#include "sources/family.h"

#include <float.h>
#include <math.h>

enum { LONGEST_VALUE = 60 };

static const char *value_text(cf_scope *scope, const cJSON *value)
{
    const char *const text = !value                  ? "null"
                             : cJSON_IsNumber(value) ? cf_sprintf(scope, "%.9g", value->valuedouble)
                                                     : cf_json_print(scope, value);

    if (strlen(text) <= LONGEST_VALUE)
        return text;
    return cf_sprintf(scope, "%.*s...", (int)cf_utf8_prefix((cf_span){(const uint8_t *)text, LONGEST_VALUE}),
                      text);
}

/* Whole numbers are counts. The rest may have been worked out in f32, over a few steps. */
static bool are_one_number(double a, double b)
{
    if (isnan(a) || isnan(b))
        return isnan(a) && isnan(b);
    if (isinf(a) || isinf(b) || (a == floor(a) && b == floor(b)))
        return a == b;
    return fabs(a - b) <= 8 * FLT_EPSILON * fabs(a);
}

static void compare_objects(cf_scope *scope, cf_setting_pairs *pairs, const char *key, const cJSON *a,
                            const cJSON *b)
{
    const cJSON **left = cf_json_sorted_children(scope, a);
    const cJSON **right = cf_json_sorted_children(scope, b);

    while (*left || *right) {
        const int order = !*left ? 1 : !*right ? -1 : strcmp((*left)->string, (*right)->string);
        const char *const member = (order <= 0 ? *left : *right)->string;

        cf_json_difference(scope, pairs, cf_sprintf(scope, "%s%s%s", key, *key ? "." : "", member),
                           order <= 0 ? *left : NULL, order >= 0 ? *right : NULL);
        left += order <= 0;
        right += order >= 0;
    }
}

static bool are_one_value(cf_scope *scope, const cJSON *a, const cJSON *b)
{
    return a && b && cJSON_IsNumber(a) && cJSON_IsNumber(b) ? are_one_number(a->valuedouble, b->valuedouble)
                                                            : cf_json_equal(scope, a, b);
}

/* As far as the first item that differs. */
static void compare_arrays(cf_scope *scope, cf_setting_pairs *pairs, const char *key, const cJSON *a,
                           const cJSON *b)
{
    const size_t before = pairs->count;
    size_t index = 0;

    for (a = a->child, b = b->child; a && b && pairs->count == before; a = a->next, b = b->next)
        cf_json_difference(scope, pairs, cf_sprintf(scope, "%s[%zu]", key, index++), a, b);
}

void cf_json_difference(cf_scope *scope, cf_setting_pairs *pairs, const char *key, const cJSON *a,
                        const cJSON *b)
{
    a = cJSON_IsNull(a) ? NULL : a;
    b = cJSON_IsNull(b) ? NULL : b;
    if (cJSON_IsObject(a) && cJSON_IsObject(b)) {
        compare_objects(scope, pairs, key, a, b);
    } else if (a && b && cJSON_IsArray(a) && cJSON_IsArray(b) &&
               cJSON_GetArraySize(a) == cJSON_GetArraySize(b)) {
        compare_arrays(scope, pairs, key, a, b);
    } else if (!are_one_value(scope, a, b)) {
        const cf_setting_pair pair = {key, value_text(scope, a), value_text(scope, b)};
        *CF_PUSH(scope, pairs->items, pairs->count) = pair;
    }
}

/* Tags each windowed layer, and forgets the window and its RoPE if there is none. */
static void spell_out_windows(cf_scope *scope, cf_settings *s)
{
    cf_layer_kind *const kinds = CF_NEW(scope, cf_layer_kind, s->layers);
    bool has_window = false;

    for (uint64_t i = 0; i < s->layers; i++) {
        kinds[i] = cf_layer_kind_of(s, i);
        has_window |= kinds[i] == CF_SLIDING_ATTENTION;
    }
    s->layer_kinds = kinds;
    s->window_pattern = 0;
    if (!has_window)
        s->window = 0;
    if (!has_window || s->rope.local_theta == s->rope.theta)
        s->rope.local_theta = 0;
    if (!has_window || s->rope.local_fraction == s->rope.fraction)
        s->rope.local_fraction = 0;
}

static cf_numbers unless_all(cf_numbers numbers, uint64_t usual)
{
    for (size_t i = 0; i < numbers.count; i++)
        if (numbers.items[i] != (double)usual)
            return numbers;
    return (cf_numbers){0};
}

/* Forgets each size of attention that only repeats another, or that nothing reads. */
static void simplify_heads(cf_settings *s)
{
    if (s->latent.kv_rank) {
        s->head_dim = s->latent.rope_dim;
        s->kv_heads = s->heads;
    } else {
        s->yarn.score_growth = 0;
    }
    if (s->kv_heads_by_layer.count > 0)
        s->kv_heads = (uint64_t)fmin(s->kv_heads_by_layer.items[0], UINT32_MAX);
    s->heads_by_layer = unless_all(s->heads_by_layer, s->heads);
    s->kv_heads_by_layer = unless_all(s->kv_heads_by_layer, s->kv_heads);
    if (s->value_dim == s->head_dim)
        s->value_dim = 0;
    if (s->global.head_dim == s->head_dim)
        s->global.head_dim = 0;
    if (s->global.kv_heads == s->kv_heads)
        s->global.kv_heads = 0;
    if (s->global.turning_fraction == 1)
        s->global.turning_fraction = 0;
}

static const cJSON *plainest_arch(cf_scope *scope, cf_settings s, bool ignores_width)
{
    spell_out_windows(scope, &s);
    s.name = "";
    s.ties_embeddings = false;
    s.max_positions = s.mtp.layers = s.moe.shared_intermediate = 0;
    s.rope.pairing = CF_ROPE_HALF;
    if (ignores_width)
        s.intermediate = 0;
    simplify_heads(&s);
    cf_respell_yarn(scope, &s);
    if (!cf_has_layer_kind(&s, CF_LINEAR_ATTENTION) && !cf_has_layer_kind(&s, CF_SHORT_CONVOLUTION))
        s.linear.conv_width = 0;
    if (s.loops <= 1)
        s.norms_between_loops = false;
    if (s.query_scalar == (double)s.head_dim)
        s.query_scalar = 0;

    cJSON *const arch = cf_settings_to_arch(scope, &s);
    /* Whatever pattern it adds only repeats the tags. */
    cJSON_DeleteItemFromObjectCaseSensitive(arch, "sliding_window_pattern");
    if (s.gates_by_sigmoid)
        cf_json_put_text(arch, "the gate that arch_name implies", "sigmoid");
    return arch;
}

/* LFM2's converters state its FFN's width as it is before transformers adjusts it, or after. */
static bool has_nominal_width(const cf_settings *s)
{
    return s->moe.experts > 0 || cf_family_has(s->name, CF_LFM_NAMES);
}

cf_setting_pairs cf_settings_difference(cf_scope *scope, const cf_settings *a, const cf_settings *b)
{
    const bool is_nominal = has_nominal_width(a) || has_nominal_width(b);
    cf_setting_pairs pairs = {0};

    cf_json_difference(scope, &pairs, "", plainest_arch(scope, *a, is_nominal),
                       plainest_arch(scope, *b, is_nominal));
    return pairs;
}
