/* The causal convolution, and GatedDeltaNet's recurrence. */
#ifndef CF_KERNELS_SIMD_RECURRENT_H
#define CF_KERNELS_SIMD_RECURRENT_H

#include "kernels/simd/elementwise.h"

/* Its weights are [taps][channels]. */
static void convolve_tokens(const void *arg, size_t first, size_t end)
{
    const cf_convolution job = *(const cf_convolution *)arg;

    for (size_t t = first; t < end; t++) {
        for (size_t c = 0; c < job.channels; c += LANES) {
            const size_t left = job.channels - c;
            vf32 sum = {0};

            for (size_t j = 0; j < job.taps; j++)
                sum = multiply_add(load_some(cf_floats(job.weights) + j * job.channels + c, left),
                                   load_some(cf_floats(job.x) + (t + j) * job.channels + c, left), sum);
            store_some(cf_floats(job.out) + t * job.channels + c, activate(job.activation, sum), left);
        }
    }
}

static void convolve(const cf_math *math, cf_scope *scope, const cf_convolution *job)
{
    cf_scope *const scratch = cf_scope_new(scope);
    float *const by_tap = CF_NEW(scratch, float, job->taps * job->channels);
    cf_convolution turned = *job;

    for (size_t j = 0; j < job->taps; j++)
        for (size_t c = 0; c < job->channels; c++)
            by_tap[j * job->channels + c] = cf_floats(job->weights)[c * job->taps + j];
    turned.weights = by_tap;
    share_ranges(math, job->tokens, job->channels, convolve_tokens, &turned);
    cf_scope_free(scratch);
}

enum { STRIP_VECTORS = 4, STRIP = STRIP_VECTORS * LANES };

/* One token's step for some columns of a head's state: `vectors` of them, the last cut to `width` lanes. */
INLINE void step_columns(const cf_delta_rule *job, cf_delta_step step, float q_scale, float k_scale,
                         size_t column, size_t vectors, size_t width)
{
    const size_t key_dim = job->key_dim, stride = job->value_dim;
    const float *const qkv = job->qkv;
    const float decay = cf_floats(job->decay)[step.gate];
    const float beta = cf_floats(job->beta)[step.gate];
    float *const state = cf_floats(job->state) + step.state + column;
    float *const result = cf_floats(job->out) + step.out + column;
    vf32 change[STRIP_VECTORS] = {{0}}, out[STRIP_VECTORS] = {{0}};

    for (size_t i = 0; i < key_dim; i++) {
        UNROLLED
        for (size_t v = 0; v < vectors; v++)
            change[v] = multiply_add(load_some(state + i * stride + v * LANES, width), splat(qkv[step.k + i]),
                                     change[v]);
    }
    UNROLLED
    for (size_t v = 0; v < vectors; v++)
        change[v] = (load_some(qkv + step.v + column + v * LANES, width) - change[v] * (decay * k_scale)) *
                    (beta * k_scale);
    for (size_t i = 0; i < key_dim; i++) {
        const vf32 k = splat(qkv[step.k + i]), q = splat(qkv[step.q + i]);

        UNROLLED
        for (size_t v = 0; v < vectors; v++) {
            float *const at = state + i * stride + v * LANES;
            const vf32 updated = multiply_add(k, change[v], load_some(at, width) * decay);

            store_some(at, updated, width);
            out[v] = multiply_add(updated, q, out[v]);
        }
    }
    UNROLLED
    for (size_t v = 0; v < vectors; v++)
        store_some(result + v * LANES, out[v] * q_scale, width);
}

static void run_delta_head(void *arg, size_t head, int thread)
{
    const cf_delta_rule *const job = arg;

    (void)thread;
    for (size_t token = 0; token < job->tokens; token++) {
        const cf_delta_step step = cf_delta_rule_step(job, token, head);
        const float *const q = cf_floats(job->qkv) + step.q;
        const float *const k = cf_floats(job->qkv) + step.k;
        const float k_scale = 1 / sqrtf(dot(k, k, job->key_dim) + CF_DELTA_RULE_EPSILON);
        const float q_scale =
            1 / sqrtf((dot(q, q, job->key_dim) + CF_DELTA_RULE_EPSILON) * (float)job->key_dim);
        size_t column = 0;

        for (; column + STRIP <= job->value_dim; column += STRIP)
            step_columns(job, step, q_scale, k_scale, column, STRIP_VECTORS, LANES);
        for (; column < job->value_dim; column += LANES)
            step_columns(job, step, q_scale, k_scale, column, 1, job->value_dim - column);
    }
}

static void delta_rule(const cf_math *math, const cf_delta_rule *job)
{
    share(&math->ops, 4 * job->tokens * job->value_heads * job->key_dim * job->value_dim, job->value_heads,
          run_delta_head, (void *)job);
}

#endif
