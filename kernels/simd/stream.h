/* Products with a few tokens. They are bound by memory, so each row is unpacked in registers as it goes by.
 */
#ifndef CF_KERNELS_SIMD_STREAM_H
#define CF_KERNELS_SIMD_STREAM_H

#include "kernels/simd/plan.h"

/* For the weights that do not suit integers: several rows are decoded at a time, or a part of one. */
static void stream_decoded(const plan *job, size_t first_row, size_t end_row)
{
    const cf_product *const product = &job->product;
    const size_t cols = product->weights->cols, end = end_row * cols;
    _Alignas(CACHE_LINE) float values[4096];
    size_t first = 0, held = 0; /* which elements those are */

    for (size_t r = first_row; r < end_row; r++) {
        for (size_t c = 0; c == 0 || c < cols; c += CF_COUNT(values)) {
            const size_t at = r * cols + c, count = cf_min(CF_COUNT(values), cols - c);

            if (at + count > first + held) {
                first = at;
                held = cf_min(CF_COUNT(values), end - at);
                decode_with(&job->kernel, values, product->weights, first, held);
            }
            for (size_t t = 0; t < product->tokens; t++) {
                float *const out = cf_floats(product->out) + t * product->weights->rows + r;

                *out =
                    (c ? *out : 0) + dot(values + (at - first), cf_floats(product->x) + t * cols + c, count);
            }
        }
    }
}

enum { SHORT_ROW = 512 };

/* For rows so short that adding up the lanes of each would take much of the time. */
static void stream_short_rows(const plan *job, size_t first, size_t end)
{
    const cf_product *const product = &job->product;
    const size_t cols = product->weights->cols;
    _Alignas(CACHE_LINE) float values[LANES * SHORT_ROW];

    for (size_t stop; first < end; first = stop) {
        stop = cf_min(first + CF_COUNT(values) / cols / LANES * LANES, end);
        decode_with(&job->kernel, values, product->weights, first * cols, (stop - first) * cols);
        memset(values + (stop - first) * cols, 0, (first - stop) % LANES * cols * sizeof *values);
        for (size_t r = first; r < stop; r += LANES)
            for (size_t t = 0; t < product->tokens; t++)
                store_some(cf_floats(product->out) + t * product->weights->rows + r,
                           dot_each(values + (r - first) * cols, cf_floats(product->x) + t * cols, cols),
                           stop - r);
    }
}

/* A few rows at a time, so that their tiles are still in the cache. */
static void stream_with_outliers(const plan *job, size_t first, size_t end)
{
    enum { ROWS = 256 };
    const cf_product *const product = &job->product;
    const cf_payload *const weights = product->weights;

    for (size_t stop; first < end; first = stop) {
        stop = cf_min(first + ROWS, end);
        job->kernel.quantised->dot(&(row_range){product, job->x.arranged, first, stop});
        for (size_t t = 0; t < product->tokens; t++)
            job->kernel.correct(cf_floats(product->out) + t * weights->rows, weights,
                                cf_floats(product->x) + t * weights->cols, first, stop);
        for (size_t t = 0; t < product->tokens; t++)
            for (size_t row = first; row < stop; row++)
                if (!isfinite(cf_floats(product->out)[t * weights->rows + row]))
                    stream_decoded(job, row, row + 1);
    }
}

static void stream_rows(const plan *job, size_t first, size_t end)
{
    const cf_product *const product = &job->product;
    const cf_payload *const weights = product->weights;

    if (job->form && job->kernel.correct)
        stream_with_outliers(job, first, end);
    else if (job->form)
        job->kernel.quantised->dot(&(row_range){product, job->x.arranged, first, end});
    else if (weights->cols > 0 && weights->cols <= SHORT_ROW)
        stream_short_rows(job, first, end);
    else if (!job->kernel.plain)
        stream_decoded(job, first, end);
    else
        for (size_t r = first; r < end; r++)
            for (size_t t = 0; t < product->tokens; t++)
                cf_floats(product->out)[t * weights->rows + r] =
                    job->kernel.plain->dot(weights, r, cf_floats(product->x) + t * weights->cols);
}

/* The rows of all the products, end to end. A row's length is its share of the work. */
typedef struct {
    const plan *plans;
    size_t length, portion, turns; /* the last two for each thread */
} stream;

static size_t row_length(const plan *job)
{
    return cf_max(job->product.weights->cols, 1);
}

static size_t length_of(const plan *job)
{
    return job->is_batch ? 0 : job->product.weights->rows * row_length(job);
}

/* Each turn but the last takes half of what is left of a thread's portion, so that threads can end together.
 */
static size_t start_of_turn(const stream *all, size_t index)
{
    return cf_min(index / all->turns * all->portion + all->portion - (all->portion >> index % all->turns),
                  all->length);
}

static void stream_turn(void *arg, size_t index, int thread)
{
    const stream *const all = arg;
    const size_t start = start_of_turn(all, index), end = start_of_turn(all, index + 1);
    size_t at = 0;

    (void)thread;
    for (const plan *job = all->plans; at < end; at += length_of(job++))
        if (at + length_of(job) > cf_max(start, at))
            stream_rows(job, cf_ceil_div(cf_max(start, at) - at, row_length(job)),
                        cf_ceil_div(cf_min(end - at, length_of(job)), row_length(job)));
}

static void multiply_streams(const cf_math *math, const plan *plans, size_t count)
{
    enum { SHORTEST_TURN = 1 << 15 };
    const size_t threads = (size_t)math->ops.threads;
    stream all = {plans, .turns = 1};

    for (size_t i = 0; i < count; i++)
        all.length += length_of(&plans[i]);
    all.portion = cf_ceil_div(all.length, threads);
    while (all.portion >> all.turns >= SHORTEST_TURN)
        all.turns++;
    if (all.length > 0)
        share(&math->ops, all.length, threads * all.turns, stream_turn, &all);
}

#endif
