/* Softmax attention for a lone token. It is bound by reading the cache, so each turn streams through one
 * stretch of the keys for every head, and then through the same stretch of the values. */
#ifndef CF_KERNELS_SIMD_LONE_ATTENTION_H
#define CF_KERNELS_SIMD_LONE_ATTENTION_H

#include "kernels/simd/scores.h"

enum { ABREAST = 4 }; /* positions, which share the loads of a query or of a sum */

typedef struct {
    cf_attention job;        /* of the one token */
    size_t start, end, each; /* positions: all that are seen, and how many to a stretch */
    size_t room;             /* for one head's scores: whole vectors */
    float *scores;           /* [thread][heads][room] */
    float *results;          /* a stretch_result for each stretch */
} lone_attention;

typedef struct {
    float *sums;             /* [heads][value_dim] */
    float *largest, *totals; /* [heads]: of the scores, and of e^(score - largest) */
} stretch_result;

static size_t result_size(const cf_attention *job)
{
    return cf_round_up(job->heads * (job->value_dim + 2), CACHE_LINE / sizeof(float));
}

static stretch_result result_of(const lone_attention *lone, size_t stretch)
{
    const size_t heads = lone->job.heads, width = heads * lone->job.value_dim;
    float *const sums = lone->results + stretch * result_size(&lone->job);

    return (stretch_result){sums, sums + width, sums + width + heads};
}

/* Turns products into e^(score - the largest), up to a whole vector, and gives that largest score. */
static float weigh_lone(const cf_attention *job, float *scores, size_t count, float *total)
{
    vf32 peaks = splat(-FLT_MAX), totals = {0};
    float largest = -FLT_MAX;

    for (size_t i = 0; i < count; i += LANES) {
        const vu32 position = widen(elements_of(0), 0) + (uint32_t)i;

        store(scores + i, hide((vu32)(position >= (uint32_t)count),
                               finish_scores(job, load_some(scores + i, count - i))));
        peaks = at_least(peaks, load(scores + i));
    }
    for (int lane = 0; lane < LANES; lane++)
        largest = peaks[lane] > largest ? peaks[lane] : largest;
    for (size_t i = 0; i < count; i += LANES) {
        store(scores + i, weights_of(load(scores + i), splat(largest)));
        totals += load(scores + i);
    }
    *total = sum_of_lanes(totals);
    return largest;
}

/* What is done with one head's keys or values at ABREAST positions, and its scores at those. */
typedef void head_step(const float *queries, float *restrict sums, size_t head,
                       const float *const cached[ABREAST], float *restrict scores, size_t dim);

INLINE void score(const float *queries, float *restrict unused, size_t head, const float *const keys[ABREAST],
                  float *restrict scores, size_t dim)
{
    const float *const query = queries + head * dim;
    vf32 sums[ABREAST] = {{0}};

    (void)unused;

    for (size_t d = 0; d < dim; d += LANES) {
        UNROLLED
        for (size_t k = 0; k < ABREAST; k++)
            add_to(&sums[k], load_some(query + d, dim - d), load_some(keys[k] + d, dim - d));
    }
    UNROLLED
    for (size_t k = 0; k < ABREAST; k++)
        scores[k] = sum_of_lanes(sums[k]);
}

INLINE void blend(const float *unused, float *restrict all_sums, size_t head,
                  const float *const values[ABREAST], float *restrict weights, size_t dim)
{
    float *const sums = all_sums + head * dim;

    (void)unused;
    for (size_t d = 0; d < dim; d += LANES) {
        vf32 sum = load_some(sums + d, dim - d);

        UNROLLED
        for (size_t k = 0; k < ABREAST; k++)
            add_to(&sum, splat(weights[k]), load_some(values[k] + d, dim - d));
        store_some(sums + d, sum, dim - d);
    }
}

/* Past the last position, it is repeated. Memory is asked for in the order it lies: this, and then `next`. */
INLINE void sweep(head_step *step, const lone_attention *lone, float *sums, const float *cache,
                  const float *next, float *scores, size_t count, size_t dim)
{
    const size_t heads = lone->job.heads, sharers = heads / lone->job.kv_heads, room = lone->room;
    const size_t stride = lone->job.kv_heads * dim, size = count * stride;
    const float *const queries = lone->job.queries;
    size_t asked = cf_min(READ_AHEAD / sizeof(float) + (ABREAST - 1) * stride, size), due = asked;

    for (size_t j = 0; j < count; j += ABREAST) {
        const float *cached[ABREAST];

        UNROLLED
        for (size_t k = 0; k < ABREAST; k++)
            cached[k] = cache + cf_min(j + k, count - 1) * stride;
        for (size_t head = 0; head < heads;) {
            for (due += ABREAST * dim; asked < due; asked += CACHE_LINE / sizeof(float))
                __builtin_prefetch(asked < size ? cache + asked : next + (asked - size));
            for (const size_t end = head + sharers; head < end; head++)
                step(queries, sums, head, cached, scores + head * room + j, dim);
            UNROLLED
            for (size_t k = 0; k < ABREAST; k++)
                cached[k] += dim;
        }
    }
}

INLINE void attend_stretch_of(const lone_attention *lone, size_t index, int thread, size_t dim,
                              size_t value_dim)
{
    const cf_attention *const job = &lone->job;
    const size_t start = lone->start + index * lone->each, count = cf_min(lone->each, lone->end - start);
    const size_t stride = job->kv_heads * dim;
    const float *const keys = cf_floats(job->keys) + start * stride;
    const float *const values = cf_floats(job->values) + start * job->kv_heads * value_dim;
    float *const scores = lone->scores + (size_t)thread * job->heads * lone->room;
    const stretch_result result = result_of(lone, index);

    memset(result.sums, 0, job->heads * value_dim * sizeof(float));
    sweep(score, lone, result.sums, keys, values, scores, count, dim);
    for (size_t head = 0; head < job->heads; head++)
        result.largest[head] = weigh_lone(job, scores + head * lone->room, count, &result.totals[head]);
    sweep(blend, lone, result.sums, values, keys + count * stride, scores, count, value_dim);
}

/* The usual widths get loops of their own, unrolled. */
static void attend_lone_stretch(void *arg, size_t index, int thread)
{
    const lone_attention *const lone = arg;
    const size_t dim = lone->job.head_dim, value_dim = lone->job.value_dim;

    if (dim == 64 && value_dim == 64)
        attend_stretch_of(lone, index, thread, 64, 64);
    else if (dim == 128 && value_dim == 128)
        attend_stretch_of(lone, index, thread, 128, 128);
    else
        attend_stretch_of(lone, index, thread, dim, value_dim);
}

static void merge_stretches(const lone_attention *lone, size_t stretches, size_t head)
{
    const size_t dim = lone->job.value_dim;
    float *const out = memset(cf_floats(lone->job.out) + head * dim, 0, dim * sizeof *out);
    float largest = -FLT_MAX, total = 0;

    for (size_t i = 0; i < stretches; i++)
        largest = fmaxf(largest, result_of(lone, i).largest[head]);
    for (size_t i = 0; i < stretches; i++) {
        const stretch_result result = result_of(lone, i);
        const float weight = expf(result.largest[head] - largest);

        total += weight * result.totals[head];
        add_multiple(out, result.sums + head * dim, weight, dim);
    }
    for (size_t d = 0; d < dim; d += LANES)
        store_some(out + d, load_some(out + d, dim - d) / total, dim - d);
    if (lone->job.log_totals)
        cf_floats(lone->job.log_totals)[head] = largest + logf(total);
}

static void attend_lone(const cf_math *math, cf_scope *scope, const cf_attention *job, size_t token)
{
    const size_t width = job->heads * job->head_dim, position = job->position + token;
    const size_t start = cf_attention_start(job, position), seen = position + 1 - start;
    /* More stretches serve more threads, but one thread merges them: 300 positions make 4, and 2,000 make 10.
     */
    const size_t each = cf_ceil_div(seen, 2 * (size_t)ceilf(sqrtf((float)seen) / 10)),
                 stretches = cf_ceil_div(seen, each);
    lone_attention lone = {*job, start, position + 1, each,
                           .room = cf_round_up(each, CACHE_LINE / sizeof(float))};

    lone.job.queries = cf_floats(lone.job.queries) + token * width;
    lone.job.out = cf_floats(lone.job.out) + token * job->heads * job->value_dim;
    if (job->log_totals)
        lone.job.log_totals = cf_floats(job->log_totals) + token * job->heads;
    lone.scores = cf_alloc_unset(scope, (size_t)math->ops.threads * job->heads, lone.room * sizeof(float));
    lone.results = cf_alloc_unset(scope, stretches, result_size(job) * sizeof(float));
    share(&math->ops, 2 * seen * width, stretches, attend_lone_stretch, &lone);
    /* What other threads wrote is slow to come a line at a time. */
    prefetch(lone.results, stretches * result_size(job) * sizeof(float));
    for (size_t head = 0; head < job->heads; head++)
        merge_stretches(&lone, stretches, head);
}

#endif
