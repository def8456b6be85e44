/* Causal softmax attention with grouped keys and values, as in Llama, and the variants of CMF §2. */
#include "reference/model/mixers/mixer.h"

#include <math.h>

/* §2: the tensors that are present, and their shapes, choose the biases, norms and gates. */
static void bind(cf_binder *b, cf_layer *layer, uint64_t heads)
{
    const cf_settings *const s = &b->model->settings;
    const uint64_t width = heads * s->head_dim;
    const uint64_t kv_width = s->kv_heads * s->head_dim;
    cf_attention_weights w = {
        .heads = heads, .has_sigmoid_gate = cf_binder_rows(b, "self_attn.q_proj.weight") == cf_mul(2, width)};
    const uint64_t q_rows = w.has_sigmoid_gate ? 2 * width : width;

    w.q = cf_bind(b, "self_attn.q_proj.weight", q_rows, s->hidden);
    w.k = cf_bind(b, "self_attn.k_proj.weight", kv_width, s->hidden);
    w.v = cf_bind(b, "self_attn.v_proj.weight", kv_width, s->hidden);
    w.o = cf_bind(b, "self_attn.o_proj.weight", s->hidden, width);
    if (b->rules.has_output_bias)
        w.o_bias = cf_bind_optional(b, "self_attn.o_proj.bias", 1, s->hidden);
    w.q_norm = cf_bind_optional(b, "self_attn.q_norm.weight", 1, s->head_dim);
    w.k_norm = cf_bind_optional(b, "self_attn.k_norm.weight", 1, s->head_dim);
    w.softplus_gate =
        cf_bind_optional(b, "self_attn.g_proj.weight",
                         cf_binder_rows(b, "self_attn.g_proj.weight") == width ? width : heads, s->hidden);
    /* Upstream drops all three biases if one is absent, so no one answer would be right. */
    if (cf_binder_peek(b, "self_attn.q_proj.bias") || cf_binder_peek(b, "self_attn.k_proj.bias") ||
        cf_binder_peek(b, "self_attn.v_proj.bias")) {
        w.q_bias = cf_bind(b, "self_attn.q_proj.bias", 1, q_rows);
        w.k_bias = cf_bind(b, "self_attn.k_proj.bias", 1, kv_width);
        w.v_bias = cf_bind(b, "self_attn.v_proj.bias", 1, kv_width);
    }
    layer->attention = w;
    layer->mixer_width = q_rows;
}

/* The KV cache. Each is [capacity][kv_heads][head_dim]. */
typedef struct {
    void *keys, *values;
} cache;

static void *new_state(cf_pass *pass, const cf_layer *layer)
{
    cache *const c = CF_NEW(pass->scope, cache, 1);

    c->keys = pass->schedule->new_cache(pass, cf_weight_rows(&layer->attention.k));
    c->values = pass->schedule->new_cache(pass, cf_weight_rows(&layer->attention.v));
    return c;
}

/* Qwen3.5's output gate: each head has its query in q_proj, then its gate. This packs the queries, and gives
 * the gates. */
static void *split_gates(cf_pass *pass, void *q, size_t heads)
{
    const cf_math *const math = pass->math;
    const size_t dim = pass->settings->head_dim;
    void *const gates = cf_scratch(pass, pass->tokens * heads * dim);

    for (size_t i = 0; i < pass->tokens * heads; i++) {
        cf_copy_values(math, cf_value_at(math, gates, i * dim), cf_value_at(math, q, (2 * i + 1) * dim), dim);
        cf_copy_values(math, cf_value_at(math, q, i * dim), cf_value_at(math, q, 2 * i * dim), dim);
    }
    return gates;
}

/* Qwen3 normalises each head of q and of k, before RoPE. */
static void norm_heads(cf_pass *pass, void *x, size_t heads, const cf_weight *weight, cf_step_kind step)
{
    if (!weight->tensor)
        return;
    cf_normalise(pass, x, x, pass->tokens * heads, weight, pass->settings->norm_style);
    cf_show(pass, step, x, heads * pass->settings->head_dim);
}

/* §2: softplus(g_proj * x) scales each head, or each channel, just before o_proj. */
static void apply_softplus_gate(cf_pass *pass, void *attended, size_t width, const cf_weight *weight,
                                const void *x)
{
    const size_t count = pass->tokens * cf_weight_rows(weight);
    const size_t span = width / cf_weight_rows(weight);
    const float *const gates = cf_as_floats(pass, cf_project(pass, weight, x, pass->tokens), count);

    for (size_t g = 0; g < count; g++)
        cf_scale(pass->math, cf_value_at(pass->math, attended, g * span), cf_softplus(gates[g]), span);
}

/* §5: a head whose bit is clear is inactive. */
static void silence_masked_heads(const cf_pass *pass, void *attended, size_t heads)
{
    const size_t dim = pass->settings->head_dim;

    for (size_t i = 0; i < pass->tokens * heads; i++)
        if (!cmf_bit(pass->mask->heads, cf_layer_index(pass), i % heads))
            cf_clear_values(pass->math, cf_value_at(pass->math, attended, i * dim), dim);
}

static void *attend(cf_pass *pass, const cf_attention_weights *w, const cache *c, const void *x,
                    const cf_rope *rope, size_t window)
{
    const cf_math *const math = pass->math;
    const cf_settings *const s = pass->settings;
    const size_t tokens = pass->tokens;
    const size_t width = w->heads * s->head_dim;
    const size_t kv_width = s->kv_heads * s->head_dim;

    /* The new keys and values go straight to their places in the cache. */
    void *const q = cf_scratch(pass, tokens * cf_weight_rows(&w->q));
    void *const k = cf_value_at(math, c->keys, pass->position * kv_width);
    void *const v = cf_value_at(math, c->values, pass->position * kv_width);
    const cf_projection projections[] = {{&w->q, x, q, tokens}, {&w->k, x, k, tokens}, {&w->v, x, v, tokens}};
    pass->schedule->project(pass, projections, CF_COUNT(projections));
    cf_add_bias(pass, q, &w->q_bias);
    cf_add_bias(pass, k, &w->k_bias);
    cf_add_bias(pass, v, &w->v_bias);
    cf_show(pass, CF_STEP_Q, q, cf_weight_rows(&w->q));
    cf_show(pass, CF_STEP_K, k, kv_width);
    cf_show(pass, CF_STEP_V, v, kv_width);

    const void *const gates = w->has_sigmoid_gate ? split_gates(pass, q, w->heads) : NULL;
    norm_heads(pass, q, w->heads, &w->q_norm, CF_STEP_Q_NORM);
    norm_heads(pass, k, s->kv_heads, &w->k_norm, CF_STEP_K_NORM);
    cf_rope_apply(pass, rope, q, w->heads);
    cf_rope_apply(pass, rope, k, s->kv_heads);
    cf_show(pass, CF_STEP_Q_ROPE, q, width);
    cf_show(pass, CF_STEP_K_ROPE, k, kv_width);

    /* Scores are divided by the root of head_dim. Gemma 2 has a number of its own for that, and caps them. */
    void *const attended = cf_scratch(pass, tokens * width);
    math->attend(
        math, pass->scope,
        &(cf_attention){.queries = q,
                        .keys = c->keys,
                        .values = c->values,
                        .out = attended,
                        .position = pass->position,
                        .tokens = tokens,
                        .heads = w->heads,
                        .kv_heads = s->kv_heads,
                        .head_dim = s->head_dim,
                        .window = window,
                        .scale = 1 / sqrtf(s->query_scalar ? (float)s->query_scalar : (float)s->head_dim),
                        .soft_cap = (float)s->score_cap});
    cf_show(pass, CF_STEP_ATTENTION, attended, width);

    if (gates)
        math->gate(math, CF_SIGMOID, attended, gates, attended, tokens * width);
    if (w->softplus_gate.tensor)
        apply_softplus_gate(pass, attended, width, &w->softplus_gate, x);
    if (pass->mask)
        silence_masked_heads(pass, attended, w->heads);
    if (gates || w->softplus_gate.tensor || pass->mask)
        cf_show(pass, CF_STEP_GATED, attended, width);

    void *const out = cf_project(pass, &w->o, attended, tokens);
    cf_add_bias(pass, out, &w->o_bias);
    return out;
}

/* §2: a FullAttention layer sees every earlier position, and turns by rope_theta and any YaRN. */
static void *run_full(cf_pass *pass, const cf_layer *layer, void *state, const void *x)
{
    return attend(pass, &layer->attention, state, x, &pass->global_rope, 0);
}

/* §2: a SlidingAttention layer sees the last sliding_window, and turns by the local settings if there are
 * any. */
static void *run_sliding(cf_pass *pass, const cf_layer *layer, void *state, const void *x)
{
    const cf_rope *const rope = pass->local_rope.pairs ? &pass->local_rope : &pass->global_rope;

    return attend(pass, &layer->attention, state, x, rope, pass->settings->window);
}

const cf_mixer cf_full_attention = {.bind = bind, .new_state = new_state, .run = run_full};
const cf_mixer cf_sliding_attention = {.bind = bind, .new_state = new_state, .run = run_sliding};
