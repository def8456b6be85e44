/* Softmax attention, a stretch of positions at a time, so that no row of scores is ever held whole. */
#ifndef CF_KERNELS_SIMD_ATTENTION_H
#define CF_KERNELS_SIMD_ATTENTION_H

#include "kernels/simd/layout.h"
#include "kernels/simd/tile.h"

#include <float.h>

enum { STRETCH = 48 }; /* positions: whole tiles and whole vectors */

INLINE vf32 finish_scores(const cf_attention *job, vf32 products)
{
    return job->soft_cap != 0 ? capped(products * job->scale, job->soft_cap) : products * job->scale;
}

INLINE vf32 hide(vu32 is_hidden, vf32 scores)
{
    return (vf32)((vu32)zero_where(is_hidden, scores) | (is_hidden & (vu32)splat(-INFINITY)));
}

/* A batch gives each query a lane. The queries that read one KV head are numbered token by token. */

typedef struct {
    const cf_attention *job;
    size_t panels;      /* for each KV head */
    panel_row *scratch; /* for each thread's query_panel */
    size_t scratch_rows;
} batch_attention;

typedef struct {
    vu32 first_seen[PANEL_VECTORS], last_seen[PANEL_VECTORS];
    panel_row largest, total; /* of the scores so far, and of e^(score - largest) */
    panel_row *queries, *out; /* [head_dim] */
    float *values;            /* a stretch of them, side by side: in the cache they would share few sets */
} query_panel;

/* Turns a stretch's products into weights, and rescales what came before to the new largest score. */
static void weigh_stretch(const cf_attention *job, query_panel *lanes, panel_row *scores, size_t start,
                          size_t count)
{
    for (size_t v = 0; v < PANEL_VECTORS; v++) {
        vf32 largest = lanes->largest.vectors[v], total = {0};

        for (size_t j = 0; j < count; j++) {
            const uint32_t position = (uint32_t)(start + j);
            const vu32 is_hidden =
                (vu32)(position - lanes->first_seen[v] > lanes->last_seen[v] - lanes->first_seen[v]);

            scores[j].vectors[v] = hide(is_hidden, finish_scores(job, scores[j].vectors[v]));
            largest = at_least(largest, scores[j].vectors[v]);
        }
        for (size_t j = 0; j < count; j++) {
            scores[j].vectors[v] = exponential(scores[j].vectors[v] - largest);
            total += scores[j].vectors[v];
        }

        const vf32 shrink = exponential(lanes->largest.vectors[v] - largest);
        for (size_t d = 0; d < job->head_dim; d++)
            lanes->out[d].vectors[v] *= shrink;
        lanes->total.vectors[v] = multiply_add(lanes->total.vectors[v], shrink, total);
        lanes->largest.vectors[v] = largest;
    }
}

static void attend_stretch(const cf_attention *job, query_panel *lanes, size_t kv_head, size_t start,
                           size_t count)
{
    const size_t dim = job->head_dim, stride = job->kv_heads * dim, cached = start * stride + kv_head * dim;
    panel_row scores[STRETCH] = {0};

    for (size_t j = 0; j < count; j++) {
        for (size_t d = 0; d < dim; d += LANES) {
            __builtin_prefetch(job->keys + cached + j * stride + d);
            store_some(lanes->values + j * dim + d, load_some(job->values + cached + j * stride + d, dim - d),
                       dim - d);
        }
    }
    add_float_tiles(scores, count, (float_tiling){job->keys + cached, stride, 1, lanes->queries, dim});
    weigh_stretch(job, lanes, scores, start, count);
    add_float_tiles(lanes->out, dim, (float_tiling){lanes->values, 1, dim, scores, count});
}

static void attend_panel(void *arg, size_t index, int thread)
{
    const batch_attention *const batch = arg;
    const cf_attention *const job = batch->job;
    const size_t dim = job->head_dim, sharers = job->heads / job->kv_heads, kv_head = index / batch->panels;
    const size_t first = (batch->panels - 1 - index % batch->panels) * PANEL; /* the longest first */
    const size_t count = cf_min(PANEL, job->tokens * sharers - first);

    panel_row *const scratch = batch->scratch + (size_t)thread * batch->scratch_rows;
    query_panel lanes = {.queries = scratch, .out = scratch + dim, .values = (float *)(scratch + 2 * dim)};
    size_t places[PANEL];

    for (size_t lane = 0; lane < PANEL; lane++) {
        const size_t query = first + cf_min(lane, count - 1), token = query / sharers;

        places[lane] = (token * job->heads + kv_head * sharers + query % sharers) * dim;
        lanes.first_seen[lane / LANES][lane % LANES] =
            (uint32_t)cf_attention_start(job, job->position + token);
        lanes.last_seen[lane / LANES][lane % LANES] = (uint32_t)(job->position + token);
        lanes.largest.lanes[lane] = -FLT_MAX;
        for (size_t d = 0; d < dim; d++)
            lanes.queries[d].lanes[lane] = job->queries[places[lane] + d];
    }
    memset(lanes.out, 0, dim * sizeof *lanes.out);

    const size_t end = lanes.last_seen[PANEL_VECTORS - 1][LANES - 1] + (size_t)1;
    for (size_t start = lanes.first_seen[0][0]; start < end; start += STRETCH)
        attend_stretch(job, &lanes, kv_head, start, cf_min(STRETCH, end - start));
    for (size_t lane = 0; lane < count; lane++) {
        const float share_of_total = 1 / lanes.total.lanes[lane];

        for (size_t d = 0; d < dim; d++)
            job->out[places[lane] + d] = lanes.out[d].lanes[lane] * share_of_total;
    }
}

static void attend_batch(const cf_math *math, cf_scope *scope, const cf_attention *job)
{
    const size_t dim = job->head_dim, rows = dim + dim + cf_ceil_div(STRETCH * dim, PANEL);
    batch_attention batch = {job, cf_ceil_div(job->tokens * job->heads / job->kv_heads, PANEL),
                             cf_alloc_aligned(scope, (size_t)math->ops.threads * rows, sizeof(panel_row)),
                             rows};

    share(&math->ops, job->tokens * (job->position + job->tokens) * job->heads * dim,
          batch.panels * job->kv_heads, attend_panel, &batch);
}

/* A lone token is bound by reading the cache, so each turn takes one stretch of it, for every head. */

typedef struct {
    const cf_attention *job;
    const float *queries;
    size_t start, end, each; /* positions: all that are seen, and how many to a stretch */
    float *largest, *totals; /* [stretch][heads] */
    float *scores;           /* [thread][heads][STRETCH] */
    float *sums;             /* [stretch][heads][head_dim] */
} lone_attention;

/* Turns products into e^(score - the largest), and gives that largest score. */
static float weigh_lone(const cf_attention *job, float scores[STRETCH], size_t count, float *total)
{
    vf32 vectors[STRETCH / LANES], peaks = splat(-FLT_MAX), totals = {0};
    float largest = -FLT_MAX;

    for (size_t i = 0; i < CF_COUNT(vectors); i++) {
        const vu32 position = widen(elements_of(0), 0) + (uint32_t)(i * LANES);

        vectors[i] = hide((vu32)(position >= (uint32_t)count), finish_scores(job, load(scores + i * LANES)));
        peaks = at_least(peaks, vectors[i]);
    }
    for (int lane = 0; lane < LANES; lane++)
        largest = peaks[lane] > largest ? peaks[lane] : largest;
    for (size_t i = 0; i < CF_COUNT(vectors); i++) {
        vectors[i] = exponential(vectors[i] - largest);
        totals += vectors[i];
        store(scores + i * LANES, vectors[i]);
    }
    *total = sum_of_lanes(totals);
    return largest;
}

/* out = the sum of weights[j] * values[j * stride ...], for `vectors` vectors, the last cut to `width`. */
INLINE void blend(float *out, const float *values, size_t stride, const float *weights, size_t count,
                  size_t vectors, size_t width)
{
    vf32 sums[PANEL_VECTORS] = {{0}};

    for (size_t j = 0; j < count; j++) {
        UNROLLED
        for (size_t v = 0; v < vectors; v++)
            sums[v] =
                multiply_add(load_some(values + j * stride + v * LANES, width), splat(weights[j]), sums[v]);
    }
    UNROLLED
    for (size_t v = 0; v < vectors; v++)
        store_some(out + v * LANES, sums[v], width);
}

/* Reads the keys in the order they lie, and has the values fetched meanwhile. */
static void score_stretch(const lone_attention *lone, float *restrict scores, size_t start, size_t count)
{
    const cf_attention job = *lone->job;
    const size_t dim = job.head_dim, sharers = job.heads / job.kv_heads;
    size_t cached = start * job.kv_heads * dim;

    for (size_t j = 0; j < count; j++) {
        for (size_t head = 0; head < job.heads; cached += dim) {
            for (size_t d = 0; d < dim; d += CACHE_LINE / sizeof(float)) {
                read_ahead((const uint8_t *)(job.keys + cached + d), CACHE_LINE);
                __builtin_prefetch(job.values + cached + d);
            }
            for (const size_t end = head + sharers; head < end; head++)
                scores[head * STRETCH + j] = dot(lone->queries + head * dim, job.keys + cached, dim);
        }
    }
}

static void attend_lone_stretch(void *arg, size_t index, int thread)
{
    const lone_attention *const lone = arg;
    const cf_attention *const job = lone->job;
    const size_t dim = job->head_dim, stride = job->kv_heads * dim;
    const size_t start = lone->start + index * lone->each, count = cf_min(lone->each, lone->end - start);
    float *scores = lone->scores + (size_t)thread * job->heads * STRETCH;

    score_stretch(lone, scores, start, count);
    for (size_t head = 0; head < job->heads; head++, scores += STRETCH) {
        const size_t slot = index * job->heads + head;
        const float *const values = job->values + start * stride + head / (job->heads / job->kv_heads) * dim;
        size_t d = 0;

        lone->largest[slot] = weigh_lone(job, scores, count, &lone->totals[slot]);
        for (; d + PANEL <= dim; d += PANEL)
            blend(lone->sums + slot * dim + d, values + d, stride, scores, count, PANEL_VECTORS, LANES);
        for (; d < dim; d += LANES)
            blend(lone->sums + slot * dim + d, values + d, stride, scores, count, 1, dim - d);
    }
}

static void merge_stretches(const lone_attention *lone, size_t stretches, size_t head, float *out)
{
    const size_t heads = lone->job->heads, dim = lone->job->head_dim;
    float largest = -FLT_MAX, total = 0;

    for (size_t slot = head; slot < stretches * heads; slot += heads)
        largest = fmaxf(largest, lone->largest[slot]);
    for (size_t slot = head; slot < stretches * heads; slot += heads) {
        lone->largest[slot] = expf(lone->largest[slot] - largest);
        total += lone->largest[slot] * lone->totals[slot];
    }
    memset(out, 0, dim * sizeof *out);
    for (size_t slot = head; slot < stretches * heads; slot += heads)
        add_multiple(out, lone->sums + slot * dim, lone->largest[slot] / total, dim);
}

static void attend_lone(const cf_math *math, cf_scope *scope, const cf_attention *job, size_t token)
{
    const size_t width = job->heads * job->head_dim, position = job->position + token;
    const size_t start = cf_attention_start(job, position), seen = position + 1 - start;
    /* An even number of equal stretches keeps two threads level. */
    const size_t each = cf_ceil_div(seen, 2 * cf_ceil_div(seen, 2 * STRETCH)),
                 stretches = cf_ceil_div(seen, each);
    lone_attention lone = {
        .job = job,
        .queries = job->queries + token * width,
        .start = start,
        .end = position + 1,
        .each = each,
        .scores = cf_alloc_aligned(scope, (size_t)math->ops.threads * job->heads, STRETCH * sizeof(float)),
        .largest = CF_NEW(scope, float, stretches * job->heads),
        .totals = CF_NEW(scope, float, stretches * job->heads),
        .sums = cf_alloc_aligned(scope, stretches * width, sizeof(float)),
    };

    share(&math->ops, 2 * seen * width, stretches, attend_lone_stretch, &lone);
    for (size_t head = 0; head < job->heads; head++)
        merge_stretches(&lone, stretches, head, job->out + token * width + head * job->head_dim);
}

static void attend(const cf_math *math, cf_scope *scope, const cf_attention *job)
{
    cf_scope *const scratch = cf_scope_new(scope);

    if (job->tokens > CF_SMALL_BATCH)
        attend_batch(math, scratch, job);
    else
        for (size_t token = 0; token < job->tokens; token++)
            attend_lone(math, scratch, job, token);
    cf_scope_free(scratch);
}

#endif
