/* Softmax attention, a stretch of positions at a time, so that no row of scores is ever held whole. */
#ifndef CF_KERNELS_SIMD_ATTENTION_H
#define CF_KERNELS_SIMD_ATTENTION_H

#include "kernels/simd/lone_attention.h"
#include "kernels/simd/tile.h"

enum { STRETCH = 48 }; /* positions: whole tiles and whole vectors */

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
    panel_row *queries, *out; /* [head_dim] and [value_dim] */
    float *values;            /* a stretch of them, side by side: in the cache they would share few sets */
} query_panel;

/* Turns a stretch's products into scores, and gives each lane's largest so far. A plain stretch has no cap,
 * and every query sees all of it. */
INLINE panel_row score_stretch(const cf_attention *job, const query_panel *lanes, panel_row *restrict scores,
                               size_t start, size_t count, bool is_plain)
{
    panel_row largest = lanes->largest;

    for (size_t j = 0; j < count; j++) {
        UNROLLED
        for (size_t v = 0; v < PANEL_VECTORS; v++) {
            const vu32 place = (uint32_t)(start + j) - lanes->first_seen[v];
            vf32 *const score = &scores[j].vectors[v];

            *score = is_plain ? *score * job->scale
                              : hide((vu32)(place > lanes->last_seen[v] - lanes->first_seen[v]),
                                     finish_scores(job, *score));
            largest.vectors[v] = at_least(largest.vectors[v], *score);
        }
    }
    return largest;
}

/* Turns a stretch's products into weights, and rescales what came before to the new largest score. */
static void weigh_stretch(const cf_attention *job, query_panel *lanes, panel_row *scores, size_t start,
                          size_t count)
{
    const bool is_plain = job->soft_cap == 0 && start >= lanes->first_seen[PANEL_VECTORS - 1][LANES - 1] &&
                          start + count - 1 <= lanes->last_seen[0][0];
    const panel_row largest = is_plain ? score_stretch(job, lanes, scores, start, count, true)
                                       : score_stretch(job, lanes, scores, start, count, false);

    for (size_t v = 0; v < PANEL_VECTORS; v++) {
        vf32 total = {0};

        for (size_t j = 0; j < count; j++) {
            scores[j].vectors[v] = weights_of(scores[j].vectors[v], largest.vectors[v]);
            total += scores[j].vectors[v];
        }

        const vf32 shrink = exponential(lanes->largest.vectors[v] - largest.vectors[v]);
        for (size_t d = 0; d < job->value_dim; d++)
            lanes->out[d].vectors[v] *= shrink;
        lanes->total.vectors[v] = multiply_add(lanes->total.vectors[v], shrink, total);
    }
    lanes->largest = largest;
}

static void attend_stretch(const cf_attention *job, query_panel *lanes, size_t kv_head, size_t start,
                           size_t count)
{
    const size_t dim = job->head_dim, stride = job->kv_heads * dim, cached = start * stride + kv_head * dim;
    const size_t width = job->value_dim;
    panel_row scores[STRETCH] = {0};

    for (size_t j = 0; j < count; j++) {
        const float *const value = cf_floats(job->values) + ((start + j) * job->kv_heads + kv_head) * width;

        for (size_t d = 0; d < dim; d += LANES)
            __builtin_prefetch(cf_floats(job->keys) + cached + j * stride + d);
        for (size_t d = 0; d < width; d += LANES)
            store_some(lanes->values + j * width + d, load_some(value + d, width - d), width - d);
    }
    add_float_tiles(scores, count,
                    (float_tiling){cf_floats(job->keys) + cached, stride, 1, lanes->queries, dim, NULL});
    weigh_stretch(job, lanes, scores, start, count);
    add_float_tiles(lanes->out, width, (float_tiling){lanes->values, 1, width, scores, count, NULL});
}

static void attend_panel(void *arg, size_t index, int thread)
{
    const batch_attention *const batch = arg;
    const cf_attention *const job = batch->job;
    const size_t dim = job->head_dim, sharers = job->heads / job->kv_heads, kv_head = index / batch->panels;
    const size_t first = (batch->panels - 1 - index % batch->panels) * PANEL; /* the longest first */
    const size_t count = cf_min(PANEL, job->tokens * sharers - first);
    const size_t width = job->value_dim;

    panel_row *const scratch = batch->scratch + (size_t)thread * batch->scratch_rows;
    query_panel lanes = {
        .queries = scratch, .out = scratch + dim, .values = (float *)(scratch + dim + width)};
    size_t places[PANEL];

    for (size_t lane = 0; lane < PANEL; lane++) {
        const size_t query = first + cf_min(lane, count - 1), token = query / sharers;

        places[lane] = token * job->heads + kv_head * sharers + query % sharers;
        lanes.first_seen[lane / LANES][lane % LANES] =
            (uint32_t)cf_attention_start(job, job->position + token);
        lanes.last_seen[lane / LANES][lane % LANES] = (uint32_t)(job->position + token);
        lanes.largest.lanes[lane] = -FLT_MAX;
        for (size_t d = 0; d < dim; d++)
            lanes.queries[d].lanes[lane] = cf_floats(job->queries)[places[lane] * dim + d];
    }
    memset(lanes.out, 0, width * sizeof *lanes.out);

    const size_t end = lanes.last_seen[PANEL_VECTORS - 1][LANES - 1] + (size_t)1;
    for (size_t start = lanes.first_seen[0][0]; start < end; start += STRETCH)
        attend_stretch(job, &lanes, kv_head, start, cf_min(STRETCH, end - start));
    for (size_t lane = 0; lane < count; lane++) {
        const float share_of_total = 1 / lanes.total.lanes[lane];

        for (size_t d = 0; d < width; d++)
            cf_floats(job->out)[places[lane] * width + d] = lanes.out[d].lanes[lane] * share_of_total;
        if (job->log_totals)
            cf_floats(job->log_totals)[places[lane]] =
                lanes.largest.lanes[lane] + logf(lanes.total.lanes[lane]);
    }
}

static void attend_batch(const cf_math *math, cf_scope *scope, const cf_attention *job)
{
    const size_t dim = job->head_dim,
                 rows = dim + job->value_dim + cf_ceil_div(STRETCH * job->value_dim, PANEL);
    batch_attention batch = {job, cf_ceil_div(job->tokens * job->heads / job->kv_heads, PANEL),
                             cf_alloc_aligned(scope, (size_t)math->ops.threads * rows, sizeof(panel_row)),
                             rows};

    share(&math->ops, job->tokens * (job->position + job->tokens) * job->heads * dim,
          batch.panels * job->kv_heads, attend_panel, &batch);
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
