/* Causal softmax attention with grouped keys and values, as in Llama, and the variants of CMF §2. Those that
 * the spec does not name follow cortiq (ruling C33). */
#include "reference/model/mixers/heads.h"

static cf_weight bind_sinks(cf_binder *b, uint64_t heads)
{
    static const char *const names[] = {"self_attn.sinks", "self_attn.attention_sink_bias",
                                        "self_attn.softmax_offset"};
    cf_weight sinks = {0};

    for (size_t i = 0; i < CF_COUNT(names) && !sinks.tensor; i++)
        sinks = cf_bind_optional(b, names[i], 1, heads);
    return sinks;
}

/* §2: the tensors that are present, and their shapes, choose the biases, norms, gates and sinks. */
static void bind(cf_binder *b, cf_layer *layer, cf_head_shape shape)
{
    const uint64_t hidden = b->model->settings.hidden;
    const uint64_t q_width = shape.heads * shape.head_dim;
    const uint64_t width = shape.heads * shape.value_dim;
    cf_attention_weights *const w = &layer->attention;

    w->shape = shape;
    w->has_sigmoid_gate =
        q_width == width && cf_binder_rows(b, "self_attn.q_proj.weight") == cf_mul(2, width);
    cf_bind_projections(b, layer);
    if (b->rules.has_output_bias)
        w->o_bias = cf_bind_optional(b, "self_attn.o_proj.bias", 1, hidden);
    w->q_norm = cf_bind_optional(b, "self_attn.q_norm.weight", 1, shape.head_dim);
    w->k_norm = cf_bind_optional(b, "self_attn.k_norm.weight", 1, shape.head_dim);
    w->softplus_gate =
        cf_bind_optional(b, "self_attn.g_proj.weight",
                         cf_binder_rows(b, "self_attn.g_proj.weight") == width ? width : shape.heads, hidden);
    w->sinks = bind_sinks(b, shape.heads);
    /* Upstream drops all three biases if one is absent, so no one answer would be right. */
    if (cf_binder_peek(b, "self_attn.q_proj.bias") || cf_binder_peek(b, "self_attn.k_proj.bias") ||
        cf_binder_peek(b, "self_attn.v_proj.bias")) {
        w->q_bias = cf_bind(b, "self_attn.q_proj.bias", 1, q_width << w->has_sigmoid_gate);
        w->k_bias = cf_bind(b, "self_attn.k_proj.bias", 1, shape.kv_heads * shape.head_dim);
        w->v_bias = cf_bind(b, "self_attn.v_proj.bias", 1, shape.kv_heads * shape.value_dim);
    }
}

/* Qwen3.5's output gate: each head has its query in q_proj, then its gate. This packs the queries, and gives
 * the gates. */
static void *split_gates(cf_pass *pass, void *q, cf_head_shape shape)
{
    const cf_math *const math = pass->math;
    const size_t dim = shape.head_dim;
    void *const gates = cf_scratch(pass, pass->tokens * shape.heads * dim);

    for (size_t i = 0; i < pass->tokens * shape.heads; i++) {
        cf_copy_values(math, cf_value_at(math, gates, i * dim), cf_value_at(math, q, (2 * i + 1) * dim), dim);
        cf_copy_values(math, cf_value_at(math, q, i * dim), cf_value_at(math, q, 2 * i * dim), dim);
    }
    return gates;
}

/* Gemma 4 normalises each head of v, with no weights. */
static void norm_values(cf_pass *pass, void *v, cf_head_shape shape)
{
    cf_normalise_unweighted(pass, v, v, pass->tokens * shape.kv_heads, shape.value_dim);
    cf_show(pass, CF_STEP_V_NORM, v, shape.kv_heads * shape.value_dim);
}

static void norm_heads(cf_pass *pass, void *x, size_t heads, const cf_weight *weight, cf_step_kind step)
{
    if (!weight->tensor)
        return;
    cf_normalise(pass, x, x, pass->tokens * heads, weight, pass->settings->norm_style);
    cf_show(pass, step, x, heads * weight->tensor->payload.cols);
}

/* Qwen3 normalises each head of q and of k before RoPE, and HunYuan after it. */
static void norm_and_rotate(cf_pass *pass, const cf_attention_weights *w, const cf_rope *rope, cf_qkv heads)
{
    const bool is_late = pass->settings->norms_after_rope;

    if (is_late)
        cf_rotate_qk(pass, rope, w->shape, heads);
    norm_heads(pass, heads.q, w->shape.heads, &w->q_norm, is_late ? CF_STEP_LATE_Q_NORM : CF_STEP_Q_NORM);
    norm_heads(pass, heads.k, w->shape.kv_heads, &w->k_norm, is_late ? CF_STEP_LATE_K_NORM : CF_STEP_K_NORM);
    if (!is_late)
        cf_rotate_qk(pass, rope, w->shape, heads);
}

/* A head's sink is one more score in its softmax, neither scaled nor capped, whose value is zero. */
static void add_sinks(cf_pass *pass, const cf_attention *done, const cf_weight *weight)
{
    const void *const sinks = cf_read_all(pass, weight);

    for (size_t i = 0; i < done->tokens * done->heads; i++)
        cf_widen_softmax(pass->math, done, i, cf_get(pass->math, sinks, i % done->heads), NULL);
}

/* §2: softplus(g_proj * x) scales each head, or each channel, just before o_proj. LFM3 takes the sigmoid. */
static void apply_softplus_gate(cf_pass *pass, void *attended, size_t width, const cf_weight *weight,
                                const void *x)
{
    const size_t count = pass->tokens * cf_weight_rows(weight);
    const size_t span = width / cf_weight_rows(weight);
    const float *const gates = cf_as_floats(pass, cf_project(pass, weight, x, pass->tokens), count);

    for (size_t g = 0; g < count; g++)
        cf_scale(pass->math, cf_value_at(pass->math, attended, g * span),
                 pass->settings->gates_by_sigmoid ? cf_sigmoid(gates[g]) : cf_softplus(gates[g]), span);
}

static void *attend(cf_pass *pass, const cf_attention_weights *w, const cf_kv_cache *cache, const void *x,
                    const cf_rope *rope, size_t window)
{
    const cf_math *const math = pass->math;
    const size_t width = w->shape.heads * w->shape.value_dim;
    const cf_qkv heads = cf_project_qkv(pass, w, cache, x);
    const void *const gates = w->has_sigmoid_gate ? split_gates(pass, heads.q, w->shape) : NULL;

    if (pass->settings->norms_values)
        norm_values(pass, heads.v, w->shape);
    norm_and_rotate(pass, w, rope, heads);

    cf_attention job = cf_attention_job(pass, w->shape, cache, heads.q);
    job.window = window;
    job.log_totals = w->sinks.tensor ? cf_scratch(pass, job.tokens * job.heads) : NULL;
    math->attend(math, pass->scope, &job);
    if (w->sinks.tensor)
        add_sinks(pass, &job, &w->sinks);
    cf_show(pass, CF_STEP_ATTENTION, job.out, width);

    if (gates)
        math->gate(math, CF_SIGMOID, job.out, gates, job.out, pass->tokens * width);
    if (w->softplus_gate.tensor)
        apply_softplus_gate(pass, job.out, width, &w->softplus_gate, x);
    return cf_join_heads(pass, w, job.out);
}

/* §2: a FullAttention layer sees every earlier position, and turns by rope_theta and any YaRN. */
static void *run_full(cf_pass *pass, const cf_layer *layer, void *state, const void *x)
{
    return attend(pass, &layer->attention, state, x, &pass->global_rope, 0);
}

/* §2: a SlidingAttention layer sees the last sliding_window, and turns by the local settings. */
static void *run_sliding(cf_pass *pass, const cf_layer *layer, void *state, const void *x)
{
    return attend(pass, &layer->attention, state, x, &pass->local_rope, pass->settings->window);
}

const cf_mixer cf_full_attention = {.bind = bind, .new_state = cf_new_kv_cache, .run = run_full};
const cf_mixer cf_sliding_attention = {.bind = bind, .new_state = cf_new_kv_cache, .run = run_sliding};
