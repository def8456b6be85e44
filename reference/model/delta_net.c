/* GatedDeltaNet: a short causal convolution, then a state for each head that decays and is corrected. */
#include "reference/model/pass.h"

#include <math.h>

/* A layer's state is the convolution's last inputs, then every head's matrix. */
typedef struct {
    size_t channels, width; /* of q, k and v together, and of the output */
    size_t history, total;
} state_sizes;

static state_sizes sizes_of(const cf_settings *s, const cf_delta_net_weights *w)
{
    const size_t channels = cf_weight_rows(&w->qkv), width = cf_weight_rows(&w->z);
    const size_t history = (s->linear.conv_width - 1) * channels;

    return (state_sizes){channels, width, history, cf_add(history, cf_mul(width, s->linear.key_dim))};
}

/* Turns the projections a and b into each head's decay and rate of correction. */
static void make_gates(cf_pass *pass, const cf_delta_net_weights *w, float *a, float *b)
{
    const size_t heads = pass->settings->linear.value_heads;
    const float *const a_log = cf_read_all(pass, &w->a_log);

    cf_add_bias(pass, a, &w->dt_bias);
    for (size_t i = 0; i < pass->tokens * heads; i++) {
        a[i] = expf(-expf(a_log[i % heads]) * cf_softplus(a[i]));
        b[i] = cf_sigmoid(b[i]);
    }
    pass->slots_taken--;
}

/* Takes the state over some of the batch's tokens. inputs has the history before the batch's own rows. */
static void recur(const cf_pass *pass, state_sizes size, float *state, const float *inputs, cf_delta_rule job,
                  size_t first, size_t count)
{
    job.qkv += first * size.channels;
    job.decay += first * job.value_heads;
    job.beta += first * job.value_heads;
    job.out += first * size.width;
    job.state = state + size.history;
    job.tokens = count;
    pass->math->delta_rule(pass->math, &job);
    memcpy(state, inputs + (first + count) * size.channels, size.history * sizeof(float));
}

float *cf_run_delta_net(cf_pass *pass, const cf_delta_net_weights *w, cf_memory *memory, const float *x)
{
    const cf_settings *const s = pass->settings;
    const state_sizes size = sizes_of(s, w);
    const size_t tokens = pass->tokens, heads = s->linear.value_heads;

    if (!memory->state)
        memory->state = cf_alloc_touched(pass->scope, size.total, sizeof(float));
    if (pass->may_rewind && !memory->earlier_state)
        memory->earlier_state = cf_alloc_touched(pass->scope, size.total, sizeof(float));
    float *const inputs = cf_scratch(pass, size.history + tokens * size.channels), *const projected =
                                                                                       inputs + size.history;
    float *const qkv = cf_scratch(pass, tokens * size.channels);
    float *const z = cf_scratch(pass, tokens * size.width), *const out =
                                                                cf_scratch(pass, tokens * size.width);
    float *const a = cf_scratch(pass, tokens * heads), *const b = cf_scratch(pass, tokens * heads);

    cf_project(pass,
               (cf_projection[]){{&w->qkv, x, projected, .tokens = tokens},
                                 {&w->z, x, z, .tokens = tokens},
                                 {&w->a, x, a, .tokens = tokens},
                                 {&w->b, x, b, .tokens = tokens}},
               4);
    cf_show(pass, CF_STEP_LINEAR_QKV, projected, size.channels);
    make_gates(pass, w, a, b);

    memcpy(inputs, memory->state, size.history * sizeof(float));
    pass->math->convolve(pass->math, pass->scope,
                         &(cf_convolution){inputs, cf_read_all(pass, &w->conv), qkv, tokens, size.channels,
                                           s->linear.conv_width});
    cf_show(pass, CF_STEP_CONVOLUTION, qkv, size.channels);

    const cf_delta_rule job = {.qkv = qkv,
                               .decay = a,
                               .beta = b,
                               .out = out,
                               .key_heads = s->linear.key_heads,
                               .value_heads = heads,
                               .key_dim = s->linear.key_dim,
                               .value_dim = s->linear.value_dim};
    const size_t certain = pass->may_rewind ? tokens - 1 : tokens;
    recur(pass, size, memory->state, inputs, job, 0, certain);
    if (pass->may_rewind) {
        memcpy(memory->earlier_state, memory->state, size.total * sizeof(float));
        recur(pass, size, memory->state, inputs, job, certain, 1);
    }
    cf_show(pass, CF_STEP_ATTENTION, out, size.width);

    cf_normalise(pass, out, out, tokens * heads, &w->norm, CF_NORM_PLAIN); /* in either style */
    pass->math->gate(pass->math, CF_SILU, out, z, out, tokens * size.width);
    cf_show(pass, CF_STEP_GATED, out, size.width);
    return cf_project_one(pass, &w->out, out);
}
