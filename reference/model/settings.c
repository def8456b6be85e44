#include "reference/model/settings.h"

#include "base/buffer.h"

#include <float.h>

/* No tensor bounds the number of passes, so a few bytes of header could ask for years of work. */
enum { MAX_LOOPS = 256, FINDINGS_SHOWN = 3 };

cf_settings cf_settings_default(void)
{
    return (cf_settings){.name = "llama",
                         .rms_eps = 1e-6,
                         .embed_multiplier = 1,
                         .logit_multiplier = 1,
                         .loops = 1,
                         .rope = {.theta = 10000, .fraction = 1, .position_scale = 1},
                         .yarn = {.beta_fast = 32, .beta_slow = 1, .amplitude = 1},
                         .moe = {.scale = 1},
                         .mtp = {.shares_head = true, .shares_embedding = true}};
}

cf_layer_kind cf_layer_kind_of(const cf_settings *s, uint64_t layer)
{
    const bool is_draft = layer == CF_DRAFT_LAYER;
    const cf_layer_kind tagged = s->layer_kinds && !is_draft ? s->layer_kinds[layer] : CF_FULL_ATTENTION;
    const bool is_local = !is_draft && s->window && s->window_pattern && (layer + 1) % s->window_pattern != 0;

    if (tagged != CF_FULL_ATTENTION)
        return tagged;
    return is_local ? CF_SLIDING_ATTENTION : s->latent.kv_rank ? CF_LATENT_ATTENTION : CF_FULL_ATTENTION;
}

static uint64_t count_for(cf_numbers by_layer, uint64_t layer, uint64_t usual)
{
    return layer < by_layer.count ? (uint64_t)by_layer.items[layer] : usual;
}

cf_head_shape cf_head_shape_of(const cf_settings *s, uint64_t layer)
{
    const cf_layer_kind kind = cf_layer_kind_of(s, layer);
    const uint64_t heads = count_for(s->heads_by_layer, layer, s->heads);
    const bool is_global = kind == CF_FULL_ATTENTION;
    const uint64_t head_dim = is_global && s->global.head_dim ? s->global.head_dim : s->head_dim;
    const uint64_t kv_heads = is_global && s->global.kv_heads ? s->global.kv_heads : s->kv_heads;

    if (kind == CF_LATENT_ATTENTION)
        return (cf_head_shape){heads, heads, s->latent.rope_dim + s->latent.plain_dim, s->latent.value_dim};
    return (cf_head_shape){heads, count_for(s->kv_heads_by_layer, layer, kv_heads), head_dim,
                           s->value_dim ? s->value_dim : head_dim};
}

bool cf_has_layer_kind(const cf_settings *settings, cf_layer_kind kind)
{
    if (!settings->layer_kinds)
        return kind == CF_FULL_ATTENTION;
    for (uint64_t i = 0; i < settings->layers; i++)
        if (settings->layer_kinds[i] == kind)
            return true;
    return false;
}

uint64_t cf_rotary_dims(uint64_t head_dim, double fraction)
{
    /* The product is taken in f32, as upstream takes it: 0.35 of 80 is 28, not 27. */
    return fraction >= 1 ? head_dim : cf_max(2, (uint64_t)((float)head_dim * (float)fraction));
}

uint64_t cf_global_rotary_dims(const cf_settings *s)
{
    if (s->latent.kv_rank)
        return s->latent.rope_dim;
    return s->global.head_dim ? s->global.head_dim : cf_rotary_dims(s->head_dim, s->rope.fraction);
}

uint64_t cf_local_rotary_dims(const cf_settings *s)
{
    return cf_rotary_dims(s->head_dim, s->rope.local_fraction ? s->rope.local_fraction : s->rope.fraction);
}

static bool holds(cf_report *report, bool truth, const char *complaint)
{
    return CF_CHECK(report, MODEL_SETTING, cf_at(CF_NOWHERE, NULL), truth, "the model cannot run: %s",
                    complaint);
}

static bool is_count(double number)
{
    return number <= UINT32_MAX && number == (double)(uint64_t)number;
}

static void check_sharing(cf_report *report, double heads, double kv_heads)
{
    CF_CHECK(report, MODEL_SETTING, cf_at(CF_NOWHERE, NULL),
             is_count(heads) && is_count(kv_heads) && (uint64_t)heads % (uint64_t)kv_heads == 0,
             "the model cannot run: its %g attention heads cannot be shared evenly among %g KV heads", heads,
             kv_heads);
}

static void check_heads(cf_report *report, const cf_settings *s)
{
    const cf_numbers heads = s->heads_by_layer;
    const cf_numbers kv_heads = s->kv_heads_by_layer;
    const size_t listed = cf_max(heads.count, kv_heads.count);

    /* An extra iteration checks the default heads, for the layers that no list covers. */
    for (size_t i = 0; i < listed + (listed == 0 || s->mtp.layers); i++) {
        const double own = i < heads.count ? heads.items[i] : (double)s->heads;

        check_sharing(report, own, i < kv_heads.count ? kv_heads.items[i] : (double)s->kv_heads);
        if (s->global.kv_heads)
            check_sharing(report, own, (double)s->global.kv_heads);
    }
    holds(report, heads.count == 0 || heads.count == s->layers,
          "attention_heads_per_layer does not have one count for each layer");
    holds(report, kv_heads.count == 0 || kv_heads.count == s->layers,
          "kv_heads_per_layer does not have one count for each layer");
}

static void check_mixers(cf_report *report, const cf_settings *s)
{
    const cf_numbers windows = s->bounded.windows_by_kv_head;
    bool has_windows = s->bounded.window && (windows.count == 0 || windows.count == s->kv_heads);

    holds(report, s->window || !cf_has_layer_kind(s, CF_SLIDING_ATTENTION),
          "it has sliding layers, but no sliding_window");
    if (cf_has_layer_kind(s, CF_LINEAR_ATTENTION))
        holds(report,
              s->linear.key_heads && s->linear.value_heads && s->linear.conv_width &&
                  s->linear.value_heads % s->linear.key_heads == 0,
              "linear attention needs linear_conv_kernel_dim, linear_num_key_heads, and a multiple of that "
              "many value heads");
    holds(report, s->linear.conv_width || !cf_has_layer_kind(s, CF_SHORT_CONVOLUTION),
          "a short convolution needs linear_conv_kernel_dim");
    holds(report, !s->latent.kv_rank || (s->latent.rope_dim && s->latent.value_dim),
          "latent attention needs qk_rope_head_dim and v_head_dim");
    for (size_t i = 0; i < windows.count; i++)
        has_windows &= is_count(windows.items[i]);
    holds(report, has_windows || !cf_has_layer_kind(s, CF_BOUNDED_ATTENTION),
          "bounded attention needs a window, and any group_windows must be one for each KV head");
}

/* cortiq refuses each of these pairs, or silently drops one of the two, so no one answer would be right. */
static void check_combinations(cf_report *report, const cf_settings *s)
{
    const bool is_latent = s->latent.kv_rank != 0;
    const bool is_bounded = cf_has_layer_kind(s, CF_BOUNDED_ATTENTION);
    const bool has_global_heads = s->global.head_dim || s->global.kv_heads;
    const bool has_own_kv = s->kv_heads_by_layer.count || s->value_dim;
    const bool has_windows = cf_has_layer_kind(s, CF_SLIDING_ATTENTION) || (s->window && s->window_pattern);
    const bool is_plain = !has_global_heads && !has_own_kv && !s->global.turning_fraction &&
                          !s->heads_by_layer.count && !s->score_cap && !s->norms_values;
    const bool is_scaled = s->yarn.factor || s->rope.divisors.count || s->rope.position_scale != 1;
    const struct {
        bool is_met;
        const char *what;
    } pairs[] = {
        {is_latent && (!is_plain || is_bounded || has_windows || s->query_scalar),
         "latent attention (mla) together with another variant of attention"},
        {is_latent && s->norm_style != CF_NORM_PLAIN, "latent attention (mla) together with Gemma's norms"},
        {is_bounded && !is_plain,
         "bounded attention (anchor_core) together with another variant of attention"},
        {has_global_heads && has_own_kv, "global_head_dim together with kv_heads_per_layer or v_head_dim"},
        {s->global.head_dim && is_scaled, "global_head_dim together with scaled RoPE"},
        {s->global.turning_fraction && !s->global.head_dim &&
             (s->yarn.factor || s->rope.fraction != 1 || (has_windows && !s->rope.local_theta)),
         "global_partial_rotary_factor together with YaRN, a partial_rotary_factor, or sliding layers that "
         "have no rope_local_base_freq"},
    };

    for (size_t i = 0; i < CF_COUNT(pairs); i++)
        CF_CHECK(report, MODEL_UNSUPPORTED, cf_at(CF_NOWHERE, NULL), !pairs[i].is_met, "%s is unsupported",
                 pairs[i].what);
}

static void check_rope(cf_report *report, const cf_settings *s)
{
    const uint64_t dims = cf_global_rotary_dims(s);
    const uint64_t local_dims = s->latent.kv_rank ? dims : cf_local_rotary_dims(s);

    holds(report, s->rope.theta >= FLT_MIN, "the RoPE base, rope_theta, is not positive");
    holds(report, s->rope.fraction <= 1 && s->rope.local_fraction <= 1 && s->global.turning_fraction <= 1,
          "a partial_rotary_factor is above 1");
    holds(report, dims % 2 == 0 && local_dims % 2 == 0 && (s->latent.kv_rank || s->head_dim > 1),
          "RoPE turns pairs, but head_dim and partial_rotary_factor leave it an odd number of elements");
    holds(report, s->rope.divisors.count == 0 || s->rope.divisors.count == dims / 2,
          "rope_freq_factors does not have one factor for each pair that rotates");
    holds(report,
          !s->yarn.factor ||
              (s->yarn.original_positions && s->yarn.beta_fast && s->yarn.beta_slow && s->rope.theta > 1),
          "yarn needs a positive original_max_position_embeddings, beta_fast and beta_slow, and a base above "
          "1");
}

bool cf_settings_check(cf_report *report, const cf_settings *s)
{
    const uint64_t faults = report->raised[MODEL_SETTING] + report->raised[MODEL_UNSUPPORTED];

    if (!holds(report, s->hidden && s->vocab && s->heads && s->kv_heads && s->head_dim && s->loops,
               "its hidden size, vocabulary size, head counts, head size or loop count is zero"))
        return false;
    CF_CHECK(report, MODEL_UNSUPPORTED, cf_at(CF_NOWHERE, "num_loops"), s->loops <= MAX_LOOPS,
             "num_loops is %" PRIu64 ", and more than %d passes are unsupported", s->loops, MAX_LOOPS);
    check_heads(report, s);
    check_rope(report, s);
    check_mixers(report, s);
    check_combinations(report, s);
    holds(report, !s->moe.experts || s->moe.top_k, "it has experts, but its top_k is zero or absent");
    return faults == report->raised[MODEL_SETTING] + report->raised[MODEL_UNSUPPORTED];
}

/* Causes before their symptoms: a feature that we lack often brings tensors that we do not expect. */
static const struct {
    cf_clause_id clause;
    cf_status status;
} obstacles[] = {
    {CMF_MODEL_PARTIAL, CF_INVALID},
    {MODEL_UNSUPPORTED, CF_UNSUPPORTED},
    {P64_MODEL_SETTINGS_ABSENT, CF_UNSUPPORTED},
    {MODEL_SETTING, CF_INVALID},
    {MODEL_TENSOR_ABSENT, CF_INVALID},
    {MODEL_TENSOR_SHAPE, CF_INVALID},
    {MODEL_TENSOR_ENCODING, CF_INVALID},
    {MODEL_TENSOR_UNUSED, CF_UNSUPPORTED},
};

cf_status cf_obstacle_status(const cf_report *report)
{
    for (size_t i = 0; i < CF_COUNT(obstacles); i++)
        if (report->raised[obstacles[i].clause])
            return obstacles[i].status;
    return CF_OK;
}

bool cf_report_is_runnable(const cf_report *report)
{
    return cf_obstacle_status(report) == CF_OK;
}

const char *cf_obstacles_text(const cf_report *report)
{
    cf_buffer text = {.scope = report->scope};
    uint64_t shown = 0, total = 0;

    for (size_t i = 0; i < CF_COUNT(obstacles); i++) {
        total += report->raised[obstacles[i].clause];
        for (size_t k = 0; k < report->finding_count && shown < FINDINGS_SHOWN; k++) {
            if (report->findings[k].clause != obstacles[i].clause)
                continue;
            cf_buffer_printf(&text, "%s%s", shown++ ? "; " : "",
                             cf_finding_text(report->scope, &report->findings[k]));
        }
    }
    if (total > shown)
        cf_buffer_printf(&text, "; and %" PRIu64 " more", total - shown);
    return cf_buffer_text(&text);
}

void cf_require_runnable(const cf_report *report)
{
    if (!cf_report_is_runnable(report))
        cf_fail(cf_obstacle_status(report), "%s%s%s", report->path ? report->path : "",
                report->path ? ": " : "", cf_obstacles_text(report));
}
