/* Causal softmax attention, with grouped keys and values. */
#include "reference/model/pass.h"

#include <math.h>

float cf_softplus(float x)
{
    return x > 20 ? x : log1pf(expf(x));
}

/* Each head's rows are its query and then its gate. This packs the queries, and gives the gates. */
static float *split_gates(cf_pass *pass, float *q, size_t heads)
{
    const size_t dim = pass->settings->head_dim;
    float *const gates = cf_scratch(pass, pass->tokens * heads * dim);

    for (size_t i = 0; i < pass->tokens * heads; i++) {
        memcpy(gates + i * dim, q + (2 * i + 1) * dim, dim * sizeof(float));
        memmove(q + i * dim, q + 2 * i * dim, dim * sizeof(float));
    }
    return gates;
}

static void norm_heads(cf_pass *pass, float *x, size_t heads, const cf_weight *weight, cf_step_kind step)
{
    if (!weight->tensor)
        return;
    cf_normalise(pass, x, x, pass->tokens * heads, weight, pass->settings->norm_style);
    cf_show(pass, step, x, heads * pass->settings->head_dim);
}

static void apply_softplus_gate(cf_pass *pass, float *attended, size_t width, const cf_weight *weight,
                                const float *x)
{
    const size_t gate_count = cf_weight_rows(weight), span = width / gate_count;
    const float *const gates = cf_project_one(pass, weight, x);

    for (size_t g = 0; g < pass->tokens * gate_count; g++) {
        const float gate = cf_softplus(gates[g]);

        for (size_t i = 0; i < span; i++)
            attended[g * span + i] *= gate;
    }
}

static void silence_masked_heads(const cf_pass *pass, float *attended, size_t heads)
{
    const size_t dim = pass->settings->head_dim;

    for (size_t i = 0; i < pass->tokens * heads; i++)
        if (!cmf_bit(pass->mask->heads, cf_layer_index(pass), i % heads))
            memset(attended + i * dim, 0, dim * sizeof(float));
}

float *cf_run_attention(cf_pass *pass, const cf_layer *layer, cf_memory *memory, const float *x)
{
    const cf_settings *const s = pass->settings;
    const cf_attention_weights *const w = &layer->attention;
    const size_t tokens = pass->tokens, width = w->heads * s->head_dim, kv_width = s->kv_heads * s->head_dim;

    if (!memory->keys) {
        memory->keys = cf_cache_new(pass, kv_width);
        memory->values = cf_cache_new(pass, kv_width);
    }
    float *const q = cf_scratch(pass, tokens * cf_weight_rows(&w->q)), *const attended =
                                                                           cf_scratch(pass, tokens * width);
    float *const k = memory->keys + pass->position * kv_width, *const v =
                                                                   memory->values + pass->position * kv_width;

    cf_project(pass,
               (cf_projection[]){{&w->q, x, q, .tokens = tokens},
                                 {&w->k, x, k, .tokens = tokens},
                                 {&w->v, x, v, .tokens = tokens}},
               3);
    cf_add_bias(pass, q, &w->q_bias);
    cf_add_bias(pass, k, &w->k_bias);
    cf_add_bias(pass, v, &w->v_bias);
    cf_show(pass, CF_STEP_Q, q, cf_weight_rows(&w->q));
    cf_show(pass, CF_STEP_K, k, kv_width);
    cf_show(pass, CF_STEP_V, v, kv_width);

    const float *const gates = w->has_sigmoid_gate ? split_gates(pass, q, w->heads) : NULL;
    norm_heads(pass, q, w->heads, &w->q_norm, CF_STEP_Q_NORM);
    norm_heads(pass, k, s->kv_heads, &w->k_norm, CF_STEP_K_NORM);
    cf_rope_apply(pass, q, w->heads, layer->kind);
    cf_rope_apply(pass, k, s->kv_heads, layer->kind);
    cf_show(pass, CF_STEP_Q_ROPE, q, width);
    cf_show(pass, CF_STEP_K_ROPE, k, kv_width);

    pass->math->attend(
        pass->math, pass->scope,
        &(cf_attention){.queries = q,
                        .keys = memory->keys,
                        .values = memory->values,
                        .out = attended,
                        .position = pass->position,
                        .tokens = tokens,
                        .heads = w->heads,
                        .kv_heads = s->kv_heads,
                        .head_dim = s->head_dim,
                        .window = layer->kind == CF_SLIDING_ATTENTION ? s->window : 0,
                        .scale = 1 / sqrtf(s->query_scalar ? (float)s->query_scalar : (float)s->head_dim),
                        .soft_cap = (float)s->score_cap});
    cf_show(pass, CF_STEP_ATTENTION, attended, width);

    if (gates)
        pass->math->gate(pass->math, CF_SIGMOID, attended, gates, attended, tokens * width);
    if (w->softplus_gate.tensor)
        apply_softplus_gate(pass, attended, width, &w->softplus_gate, x);
    if (pass->mask)
        silence_masked_heads(pass, attended, w->heads);
    if (gates || w->softplus_gate.tensor || pass->mask)
        cf_show(pass, CF_STEP_GATED, attended, width);

    float *const out = cf_project_one(pass, &w->o, attended);
    cf_add_bias(pass, out, &w->o_bias);
    return out;
}
