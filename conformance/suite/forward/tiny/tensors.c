/* The weights. Each keeps its activations near 1, and attention is sharp, so that a mistake shows. */
#include "conformance/suite/forward/tiny/parts.h"

#include "base/json_literal.h"
#include "base/text.h"
#include "base/wide.h"

#include <math.h>

enum { WIDE = 48, NARROWING = 17, HEAVY_ROWS = 3, SPACED_EXPERTS = 24 };

/* The value of the channel that `offsets` work through. */
static const float steady_value = 2;

CF_WIDE static void draw(float *values, size_t count, cf_random random, float centre, float spread)
{
    for (size_t i = 0; i < count; i++)
        values[i] = centre + spread * cf_random_unit(&random);
}

/* Even over centre +- spread. The square root is exact in IEEE arithmetic, so the bytes never vary. */
static float *add(tiny_model *m, const char *prefix, const char *stem, uint64_t rows, uint64_t cols,
                  float centre, float spread)
{
    const char *const name = cf_sprintf(m->scope, "%s%s", prefix, stem);
    float *const values = cf_alloc_unset(m->scope, rows * cols, sizeof *values);

    draw(values, rows * cols, tiny_random(m->row, name), centre, spread);
    *CF_PUSH(m->scope, m->tensors, m->count) = (cf_tensor){
        .name = name, .rank = 2, .dims = {rows, cols}, .payload = cf_payload_of_floats(values, rows, cols)};
    return values;
}

static float *matrix(tiny_model *m, const char *prefix, const char *stem, uint64_t rows, uint64_t cols,
                     float gain)
{
    float *const values = add(m, prefix, stem, rows, cols, 0, gain * sqrtf(3 / (float)cols));

    for (size_t row = 1; tiny_has(m, TINY_HEAVY_TAILS) && cols > WIDE && row <= rows; row++)
        values[row * cols - 1] *= sqrtf((float)cols) / 2;
    return values;
}

static float *vector(tiny_model *m, const char *prefix, const char *stem, uint64_t size, float centre,
                     float spread)
{
    float *const values = add(m, prefix, stem, 1, size, centre, spread);
    cf_tensor *const tensor = &m->tensors[m->count - 1];

    tensor->rank = 1;
    tensor->dims[0] = size;
    tensor->dims[1] = 0;
    return values;
}

static float neutral_norm(const tiny_model *m)
{
    return (m->settings.norm_style == CF_NORM_PLAIN) != tiny_has(m, TINY_NORMS_OF_OTHER_STYLE) ? 1 : 0;
}

/* Rounding must never change which experts are chosen. So the first channels of the stream, one for each
 * expert, are the router's alone: the embedding spaces them evenly, no layer writes to them, and the norms
 * scale them all alike. The next is kept steady in the same way, if the row has offsets. */
static uint64_t reserved_channels(const tiny_model *m)
{
    return m->settings.moe.experts + (m->row->offsets != NULL);
}

static void norm(tiny_model *m, const char *prefix, const char *stem, uint64_t size)
{
    float *const values = vector(m, prefix, stem, size, neutral_norm(m), 0.5f);

    for (size_t i = 0; size == m->settings.hidden && i < reserved_channels(m); i++)
        values[i] = neutral_norm(m);
}

static void output_matrix(tiny_model *m, const char *prefix, const char *stem, uint64_t cols, float gain)
{
    memset(matrix(m, prefix, stem, m->settings.hidden, cols, gain), 0,
           reserved_channels(m) * cols * sizeof(float));
}

/* Of many experts, only those that can be chosen need be told apart. */
static float level(uint64_t rank, uint64_t experts)
{
    if (experts <= SPACED_EXPERTS)
        return 0.4f * ((float)rank - (float)(experts - 1) / 2);
    return 0.4f * (float)(cf_max(rank + 1 + SPACED_EXPERTS, experts) - experts);
}

static void embedding(tiny_model *m)
{
    const cf_settings *const s = &m->settings;
    float *const values =
        add(m, "model.", "embed_tokens.weight", s->vocab, s->hidden, 0, 1.7f / (float)s->embed_multiplier);
    cf_random random = tiny_random(m->row, "levels");

    for (float *row = values; row < values + s->vocab * s->hidden; row += s->hidden) {
        for (size_t i = 0; i < s->moe.experts; i++) {
            const size_t place = cf_random_below(&random, i + 1);

            row[i] = row[place];
            row[place] = level(i, s->moe.experts);
        }
        if (m->row->offsets)
            row[s->moe.experts] = steady_value;
    }
    m->embedding = values;
    if (tiny_has(m, TINY_ZEROS))
        memset(values, 0, s->hidden * sizeof *values);
    if (tiny_has(m, TINY_MASSIVE))
        values[s->hidden - 1] = 8000;
}

static void head(tiny_model *m)
{
    const cf_settings *const s = &m->settings;
    float *const values = matrix(m, "", "lm_head.weight", s->vocab, s->hidden, 2);
    const uint64_t stops = m->row->stop_id ? TINY_OTHER_STOPS : 1;

    for (size_t i = 1; tiny_has(m, TINY_LIKELY_LAST) && i <= cf_min(HEAVY_ROWS, s->vocab) * s->hidden; i++)
        values[s->vocab * s->hidden - i] *= m->row->stop_id && i <= s->hidden ? 5 : 2.5f;
    /* Generation would be cut short if one of these came up. */
    if (m->row->is_stress && s->vocab >= TINY_USUAL_EOS + stops)
        memset(values + TINY_USUAL_EOS * s->hidden, 0, stops * s->hidden * sizeof *values);
}

static void selection_bias(tiny_model *m, const char *prefix, uint64_t experts)
{
    if (tiny_has(m, TINY_EXPERT_BIAS)) {
        float *const bias = vector(m, prefix, "mlp.expert_bias", experts, 0, 0);

        bias[1] = 2;
        bias[4] = -2;
    }
}

static void router(tiny_model *m, const char *prefix, uint64_t layer, uint64_t experts)
{
    const cf_settings *const s = &m->settings;
    float *const rows = add(m, prefix, "mlp.gate.weight", experts, s->hidden, 0, 0);

    for (size_t e = 0; e < experts; e++)
        rows[e * s->hidden + ((tiny_has(m, TINY_TIED_EXPERTS) ? e / 2 : e) + layer) % s->moe.experts] = 1.25f;
    selection_bias(m, prefix, experts);
}

/* The rows of the last matrix become its first two dimensions. */
static void split_rows(tiny_model *m, uint64_t first, uint64_t middle)
{
    cf_tensor *const tensor = &m->tensors[m->count - 1];

    tensor->rank = 3;
    tensor->dims[2] = tensor->dims[1];
    tensor->dims[1] = middle;
    tensor->dims[0] = first;
}

static void attention(tiny_model *m, const char *prefix, cf_head_shape shape)
{
    const cf_settings *const s = &m->settings;
    const uint64_t heads = shape.heads;
    const uint64_t width = heads * shape.value_dim;
    const uint64_t k_rows = shape.kv_heads * shape.head_dim;
    const uint64_t v_rows = shape.kv_heads * shape.value_dim;
    const uint64_t q_rows = heads * shape.head_dim << tiny_has(m, TINY_OUTPUT_GATE);

    matrix(m, prefix, "self_attn.q_proj.weight", q_rows, s->hidden, 1.25f);
    matrix(m, prefix, "self_attn.k_proj.weight", k_rows, s->hidden, 1.25f);
    matrix(m, prefix, "self_attn.v_proj.weight", v_rows, s->hidden, 1);
    output_matrix(m, prefix, "self_attn.o_proj.weight", width, 1);
    if (tiny_has(m, TINY_BIASES)) {
        vector(m, prefix, "self_attn.q_proj.bias", q_rows, 0, 1);
        vector(m, prefix, "self_attn.k_proj.bias", k_rows, 0, 1);
        vector(m, prefix, "self_attn.v_proj.bias", v_rows, 0, 1);
    }
    if (tiny_has(m, TINY_HEAD_NORMS)) {
        norm(m, prefix, "self_attn.q_norm.weight", shape.head_dim);
        norm(m, prefix, "self_attn.k_norm.weight", shape.head_dim);
    }
    if (tiny_has(m, TINY_HEAD_GATE | TINY_CHANNEL_GATE))
        matrix(m, prefix, "self_attn.g_proj.weight", tiny_has(m, TINY_HEAD_GATE) ? heads : width, s->hidden,
               1);
}

static void latent_attention(tiny_model *m, const char *prefix, cf_head_shape shape)
{
    const cf_settings *const s = &m->settings;
    const uint64_t q_rows = shape.heads * shape.head_dim;

    if (s->latent.q_rank) {
        matrix(m, prefix, "self_attn.q_a_proj.weight", s->latent.q_rank, s->hidden, 2);
        vector(m, prefix, "self_attn.q_a_layernorm.weight", s->latent.q_rank, 1, 0.5f);
        matrix(m, prefix, "self_attn.q_b_proj.weight", q_rows, s->latent.q_rank, 1.25f);
    } else {
        matrix(m, prefix, "self_attn.q_proj.weight", q_rows, s->hidden, 1.25f);
    }
    matrix(m, prefix, "self_attn.kv_a_proj_with_mqa.weight", s->latent.kv_rank + s->latent.rope_dim,
           s->hidden, 1.5f);
    vector(m, prefix, "self_attn.kv_a_layernorm.weight", s->latent.kv_rank, 1, 0.5f);
    matrix(m, prefix, "self_attn.kv_b_proj.weight", shape.heads * (s->latent.plain_dim + shape.value_dim),
           s->latent.kv_rank, 1);
    output_matrix(m, prefix, "self_attn.o_proj.weight", shape.heads * shape.value_dim, 1);
}

static void learned_sinks(tiny_model *m, const char *prefix, const char *stem, cf_head_shape shape)
{
    add(m, prefix, stem, shape.kv_heads * m->settings.bounded.sinks, shape.head_dim, 0, 2);
    split_rows(m, shape.kv_heads, m->settings.bounded.sinks);
}

static void short_convolution(tiny_model *m, const char *prefix)
{
    const cf_settings *const s = &m->settings;

    matrix(m, prefix, "short_conv.in_proj.weight", 3 * s->hidden, s->hidden, 1);
    matrix(m, prefix, "short_conv.conv.weight", s->hidden, s->linear.conv_width, 1);
    split_rows(m, s->hidden, 1);
    output_matrix(m, prefix, "short_conv.out_proj.weight", s->hidden, 1);
}

static void delta_net(tiny_model *m, const char *prefix)
{
    const cf_settings *const s = &m->settings;
    const uint64_t heads = s->linear.value_heads;
    const uint64_t width = heads * s->linear.value_dim;
    const uint64_t channels = 2 * s->linear.key_heads * s->linear.key_dim + width;

    matrix(m, prefix, "linear_attn.in_proj_qkv.weight", channels, s->hidden, 1);
    matrix(m, prefix, "linear_attn.in_proj_z.weight", width, s->hidden, 1);
    matrix(m, prefix, "linear_attn.in_proj_a.weight", heads, s->hidden, 1);
    matrix(m, prefix, "linear_attn.in_proj_b.weight", heads, s->hidden, 1);
    output_matrix(m, prefix, "linear_attn.out_proj.weight", width, 1);
    vector(m, prefix, "linear_attn.A_log", heads, -1.5f, 1);
    vector(m, prefix, "linear_attn.dt_bias", heads, 0, 1);
    vector(m, prefix, "linear_attn.norm.weight", s->linear.value_dim, 1, 0.5f);
    matrix(m, prefix, "linear_attn.conv1d.weight", channels, s->linear.conv_width, 1);
    split_rows(m, channels, 1);
}

static void mixer(tiny_model *m, const char *prefix, uint64_t layer)
{
    const cf_layer_kind kind = cf_layer_kind_of(&m->settings, layer);
    const cf_head_shape shape = cf_head_shape_of(&m->settings, layer);

    if (kind == CF_LINEAR_ATTENTION)
        delta_net(m, prefix);
    else if (kind == CF_SHORT_CONVOLUTION)
        short_convolution(m, prefix);
    else if (kind == CF_LATENT_ATTENTION)
        latent_attention(m, prefix, shape);
    else
        attention(m, prefix, shape);
    if (kind == CF_BOUNDED_ATTENTION) {
        learned_sinks(m, prefix, "self_attn.sink_k.weight", shape);
        learned_sinks(m, prefix, "self_attn.sink_v.weight", shape);
    }
    if (tiny_has(m, TINY_SINKS) && (kind == CF_SLIDING_ATTENTION || !m->settings.window))
        vector(m, prefix, "self_attn.sinks", shape.heads, 3, 2);
}

static const char *const ffn_stems[] = {"gate_proj.weight", "up_proj.weight", "down_proj.weight"};

static void ffn_part(tiny_model *m, const char *prefix, size_t part, uint64_t width, float gain)
{
    const uint64_t dead = tiny_has(m, TINY_ZEROS) ? cf_min(CF_GROUP, width / 2) : 0;

    if (part < 2)
        memset(matrix(m, prefix, ffn_stems[part], width, m->settings.hidden, 1), 0,
               dead * m->settings.hidden * sizeof(float));
    else
        output_matrix(m, prefix, ffn_stems[part], width, gain);
}

static void ffn(tiny_model *m, const char *prefix, const char *stem, uint64_t width)
{
    for (size_t part = 0; part < CF_COUNT(ffn_stems); part++)
        ffn_part(m, cf_sprintf(m->scope, "%s%s", prefix, stem), part, width, 1.25f);
}

/* The core's neurons and the tubes' add up to the width. */
static void ffn_with_tubes(tiny_model *m, const char *prefix)
{
    static const uint64_t widths[] = {5, 9};
    const uint64_t hidden = m->settings.hidden;

    ffn(m, prefix, "mlp.", m->settings.intermediate - widths[0] - widths[1]);
    for (size_t k = 0; k < CF_COUNT(widths); k++) {
        matrix(m, prefix, cf_sprintf(m->scope, "mlp.gate_proj.tube%zu.weight", k + 1), widths[k], hidden, 1);
        matrix(m, prefix, cf_sprintf(m->scope, "mlp.up_proj.tube%zu.weight", k + 1), widths[k], hidden, 1);
        output_matrix(m, prefix, cf_sprintf(m->scope, "mlp.down_proj.tube%zu.weight", k + 1), widths[k],
                      1.25f);
    }
}

void tiny_add_scalar(tiny_model *m, const char *prefix, const char *stem, float value)
{
    vector(m, prefix, stem, 1, value, 0);
}

/* Its mean lies along one of the router's channels, so that scores are spaced as a router's are. An odd
 * expert's mean is also far off along its basis: only a runtime that projects can see past that. */
void tiny_add_resonant_expert(tiny_model *m, const char *prefix, uint64_t channel, float bias)
{
    const uint64_t hidden = m->settings.hidden;
    float *const mean = vector(m, prefix, "desc.mu", hidden, 0, 0);
    float *const basis = add(m, prefix, "desc.u", 2, hidden, 0, 0);

    mean[channel] = 1;
    mean[hidden - 1] = channel % 2 ? 8 : 0;
    basis[hidden - 2] = basis[2 * hidden - 1] = 1;
    tiny_add_scalar(m, prefix, "desc.bias", bias);
    for (size_t part = 0; part < CF_COUNT(ffn_stems); part++)
        ffn_part(m, prefix, part, m->settings.moe.intermediate, 2);
}

/* The bias of the first keeps it from being chosen. */
static void resonant_mixture(tiny_model *m, const char *prefix, uint64_t layer)
{
    const uint64_t experts = m->settings.moe.experts;

    for (uint64_t e = 0; e < experts; e++)
        tiny_add_resonant_expert(m, cf_sprintf(m->scope, "%smlp.experts.%" PRIu64 ".", prefix, e),
                                 (e + layer) % experts, e == 0 ? -16 : 0);
    selection_bias(m, prefix, experts);
}

static void mixture(tiny_model *m, const char *prefix, uint64_t layer)
{
    const cf_settings *const s = &m->settings;
    const uint64_t narrowed = layer == 0 ? s->moe.experts - 2 : 2;
    const uint64_t widened = layer == 0 ? 2 : s->moe.experts;
    const uint64_t experts = tiny_has(m, TINY_NARROWED)  ? narrowed
                             : tiny_has(m, TINY_WIDENED) ? widened
                                                         : s->moe.experts;

    router(m, prefix, layer, experts);
    for (size_t part = 0; part < CF_COUNT(ffn_stems); part++)
        for (uint64_t e = 0; e < experts; e++)
            ffn_part(m, cf_sprintf(m->scope, "%smlp.experts.%" PRIu64 ".", prefix, e), part,
                     s->moe.intermediate, 2);
    if (s->moe.shared_intermediate)
        ffn(m, prefix, "mlp.shared_expert.", s->moe.shared_intermediate);
    if (tiny_has(m, TINY_SHARED_GATE))
        matrix(m, prefix, "mlp.shared_expert_gate.weight", 1, s->hidden, 1.5f);
    if (tiny_has(m, TINY_FFN_BESIDE_EXPERTS)) {
        ffn(m, prefix, "mlp.", s->intermediate);
        vector(m, prefix, "mlp.per_expert_scale", experts, 1, 0.5f);
        norm(m, prefix, "pre_feedforward_layernorm_2.weight", s->hidden);
        norm(m, prefix, "post_feedforward_layernorm_1.weight", s->hidden);
        norm(m, prefix, "post_feedforward_layernorm_2.weight", s->hidden);
    }
}

static void layer(tiny_model *m, const char *prefix, uint64_t place)
{
    const cf_settings *const s = &m->settings;
    const uint64_t index = place == CF_DRAFT_LAYER ? 0 : place;

    norm(m, prefix, "input_layernorm.weight", s->hidden);
    norm(m, prefix, "post_attention_layernorm.weight", s->hidden);
    if (tiny_has(m, TINY_FOUR_NORMS)) {
        norm(m, prefix, "pre_feedforward_layernorm.weight", s->hidden);
        norm(m, prefix, "post_feedforward_layernorm.weight", s->hidden);
    }
    mixer(m, prefix, place);
    if (tiny_has(m, TINY_LAYER_SCALES))
        vector(m, prefix, "layer_scalar", 1, 0.4f, 0.1f);
    if (m->row->later & TINY_TUBES)
        ffn_with_tubes(m, prefix);
    else if (s->moe.uses_resonance)
        resonant_mixture(m, prefix, index);
    else if (s->moe.experts && !(index == 0 && tiny_has(m, TINY_DENSE_FIRST)))
        mixture(m, prefix, index);
    else
        ffn(m, prefix, "mlp.",
            s->intermediate -
                NARROWING * (tiny_has(m, TINY_NARROWED) ? index : tiny_has(m, TINY_WIDENED) && index == 0));
}

static void mtp(tiny_model *m)
{
    const uint64_t hidden = m->settings.hidden;

    norm(m, "model.mtp.", "enorm.weight", hidden);
    norm(m, "model.mtp.", "hnorm.weight", hidden);
    matrix(m, "model.mtp.", "eh_proj.weight", hidden, 2 * hidden, 1);
    layer(m, "model.mtp.layers.0.", CF_DRAFT_LAYER);
    norm(m, "model.mtp.", "norm.weight", hidden);
}

static void skills(tiny_model *m)
{
    const cf_settings *const s = &m->settings;

    ffn(m, "skill.prose.model.layers.1.", "mlp.", s->intermediate);
    ffn(m, "skill.code.model.layers.1.", "mlp.", s->intermediate);
    ffn_part(m, "skill.wide.model.layers.0.mlp.", 2, s->intermediate, 1.25f);
    matrix(m, "skill.wide.model.layers.1.", "self_attn.v_proj.weight", s->kv_heads * s->head_dim, s->hidden,
           1);
    norm(m, "skill.wide.model.layers.1.", "input_layernorm.weight", s->hidden);
}

static void apply_gains_and_offsets(tiny_model *m)
{
    const cJSON *const gains = cf_json_put_literal(m->scope, cf_json_new_object(m->scope), m->row->gains);
    const cJSON *const offsets = cf_json_put_literal(m->scope, cf_json_new_object(m->scope), m->row->offsets);

    for (cf_tensor *t = m->tensors; t < m->tensors + m->count; t++) {
        float *const values = (float *)t->payload.data; /* our own */
        const bool reads_stream = t->rank == 2 && t->payload.cols == m->settings.hidden;

        CF_EACH_JSON (item, gains)
            for (size_t i = strstr(t->name, item->string) ? cf_tensor_elements(t) : 0; i-- > 0;)
                values[i] *= (float)item->valuedouble;
        CF_EACH_JSON (item, offsets)
            for (size_t row = reads_stream && strstr(t->name, item->string) ? t->payload.rows : 0; row-- > 0;)
                values[row * t->payload.cols + m->settings.moe.experts] =
                    (float)item->valuedouble / steady_value;
    }
}

/* Rows that are merged may contradict each other. */
static void require_room(const tiny_model *m)
{
    const cf_settings *const s = &m->settings;

    if (!cf_settings_check(cf_report_new(m->scope, m->row->id), s) || reserved_channels(m) >= s->hidden ||
        m->row->stop_id >= s->vocab || (tiny_has(m, TINY_SKILLS) && (s->layers < 2 || s->vocab < 48)) ||
        (tiny_has(m, TINY_NARROWED | TINY_WIDENED) && s->intermediate <= NARROWING * s->layers))
        cf_fail(CF_USAGE, "the sizes of %s leave no room for its features", m->row->id);
}

void tiny_make_weights(tiny_model *m)
{
    const cf_settings *const s = &m->settings;

    if (m->row->is_stress)
        require_room(m);
    embedding(m);
    vector(m, "model.", "norm.weight", s->hidden, neutral_norm(m),
           tiny_has(m, TINY_UNIT_FINAL_NORM) ? 0 : 0.5f);
    if (!tiny_has(m, TINY_NO_HEAD))
        head(m);
    for (uint64_t i = 0; i < s->layers; i++)
        layer(m, cf_sprintf(m->scope, "model.layers.%" PRIu64 ".", i), i);
    if (s->mtp.layers)
        mtp(m);
    if (tiny_has(m, TINY_SKILLS))
        skills(m);
    if (m->row->fault == TINY_ADD)
        vector(m, "", m->row->tensor, s->hidden, 0, 1);
    apply_gains_and_offsets(m);
}
