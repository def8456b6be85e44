/* The steps between products, which touch each activation once. */
#ifndef CF_KERNELS_SIMD_ELEMENTWISE_H
#define CF_KERNELS_SIMD_ELEMENTWISE_H

#include "kernels/simd/floats.h"

typedef void range_body(const void *job, size_t first, size_t end);

typedef struct {
    range_body *body;
    const void *job;
    size_t count, each;
} ranges;

static void range_turn(void *arg, size_t index, int thread)
{
    const ranges *const all = arg;

    (void)thread;
    all->body(all->job, index * all->each, cf_min((index + 1) * all->each, all->count));
}

/* Shares out count items of `width` floats each. */
static void share_ranges(const cf_math *math, size_t count, size_t width, range_body *body, const void *job)
{
    ranges all = {body, job, count, cf_ceil_div(WORTH_SHARING / 4, cf_max(width, 1))};

    share(&math->ops, count * width, cf_ceil_div(count, all.each), range_turn, &all);
}

typedef struct {
    float *out;
    const float *gates, *x;
    float number;
    cf_activation activation;
} operands;

static void gate_range(const void *arg, size_t first, size_t end)
{
    const operands job = *(const operands *)arg;

    for (size_t i = first; i < end; i += LANES)
        store_some(job.out + i,
                   activate(job.activation, load_some(job.gates + i, end - i)) *
                       load_some(job.x + i, end - i),
                   end - i);
}

static void gate(const cf_math *math, cf_activation activation, void *out, const void *gates, const void *x,
                 size_t count)
{
    share_ranges(math, count, 1, gate_range, &(operands){out, gates, x, .activation = activation});
}

static void add_range(const void *arg, size_t first, size_t end)
{
    const operands *const job = arg;

    add_multiple(job->out + first, job->x + first, job->number, end - first);
}

static void add(const cf_math *math, void *sum, const void *x, float factor, size_t count)
{
    share_ranges(math, count, 1, add_range, &(operands){sum, .x = x, .number = factor});
}

static void soft_cap_range(const void *arg, size_t first, size_t end)
{
    const operands job = *(const operands *)arg;

    for (size_t i = first; i < end; i += LANES)
        store_some(job.out + i, capped(load_some(job.out + i, end - i), job.number), end - i);
}

static void soft_cap(const cf_math *math, void *x, float cap, size_t count)
{
    share_ranges(math, count, 1, soft_cap_range, &(operands){x, .number = cap});
}

static void normalise_rows(const void *arg, size_t first, size_t end)
{
    const cf_normalisation job = *(const cf_normalisation *)arg;

    for (size_t row = first; row < end; row++) {
        const float *const x = cf_floats(job.x) + row * job.width;
        const float scale = 1 / sqrtf(dot(x, x, job.width) / (float)job.width + job.epsilon);

        for (size_t i = 0; i < job.width; i += LANES) {
            const size_t left = job.width - i;

            store_some(cf_floats(job.out) + row * job.width + i,
                       load_some(x + i, left) * scale * load_some(cf_floats(job.weights) + i, left), left);
        }
    }
}

static void normalise(const cf_math *math, const cf_normalisation *job)
{
    share_ranges(math, job->rows, job->width, normalise_rows, job);
}

/* The compiler vectorises this once `step` is a constant. */
INLINE void rotate_pairs(float *a, float *b, size_t step, const float *cos, const float *sin, size_t pairs)
{
#pragma omp simd
    for (size_t j = 0; j < pairs; j++) {
        const float first = a[j * step], second = b[j * step];

        a[j * step] = first * cos[j] - second * sin[j];
        b[j * step] = first * sin[j] + second * cos[j];
    }
}

static void rotate_tokens(const void *arg, size_t first, size_t end)
{
    const cf_rotation job = *(const cf_rotation *)arg;

    for (size_t token = first; token < end; token++) {
        const float *const cos = cf_floats(job.cos) + token * job.pairs;
        const float *const sin = cf_floats(job.sin) + token * job.pairs;

        for (size_t head = 0; head < job.heads; head++) {
            float *const x = cf_floats(job.x) + (token * job.heads + head) * job.head_dim;

            if (job.is_adjacent)
                rotate_pairs(x, x + 1, 2, cos, sin, job.pairs);
            else
                rotate_pairs(x, x + job.pairs, 1, cos, sin, job.pairs);
        }
    }
}

static void rotate(const cf_math *math, const cf_rotation *job)
{
    share_ranges(math, job->tokens, job->heads * job->head_dim, rotate_tokens, job);
}

#endif
