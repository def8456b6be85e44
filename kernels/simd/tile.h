/* The innermost loops of a batched product. A panel is a matrix of PANEL columns. A tile of sums, a few
 * rows by TILE_VECTORS vectors, stays in registers while one panel row after another is added to it. */
#ifndef CF_KERNELS_SIMD_TILE_H
#define CF_KERNELS_SIMD_TILE_H

#include "kernels/simd/input.h"

enum { PANEL_VECTORS = 4, PANEL = PANEL_VECTORS * LANES, TILE_ROWS = 6 };

typedef union {
    vf32 vectors[PANEL_VECTORS];
    float lanes[PANEL];
} panel_row;

/* Does the step for each row m and vector v of a tile. */
#define EACH_OF_TILE(rows, step)                                                                             \
    UNROLLED for (int m = 0; m < (rows); m++) UNROLLED for (int v = 0; v < TILE_VECTORS; v++)(step)

/* Covers count rows with tiles of constant height. */
#define COVER_WITH_TILES(count, tile, job, sums)                                                             \
    for (size_t first = 0, rows; first < (count); first += rows) {                                           \
        rows = (count)-first >= TILE_ROWS ? TILE_ROWS : cf_min((count)-first, 2);                            \
        for (int left = 0; left < PANEL_VECTORS; left += TILE_VECTORS) {                                     \
            if (rows == TILE_ROWS)                                                                           \
                tile(job, (sums) + first, first, left, TILE_ROWS);                                           \
            else if (rows == 2)                                                                              \
                tile(job, (sums) + first, first, left, 2);                                                   \
            else                                                                                             \
                tile(job, (sums) + first, first, left, 1);                                                   \
        }                                                                                                    \
    }

/* sums[m] += the sum over k < depth of x[m * row_stride + k * step] * panel[k] */
typedef struct {
    const float *x;
    size_t row_stride, step;
    const panel_row *panel;
    size_t depth;
    upcoming *next; /* or NULL */
} float_tiling;

INLINE void float_tile(const float_tiling *job, panel_row *sums, size_t first, int left, int rows)
{
    const float *x = job->x + first * job->row_stride;
    vf32 tile[TILE_ROWS][TILE_VECTORS];

    EACH_OF_TILE(rows, tile[m][v] = splat(0));
    for (size_t k = 0; k < job->depth; k++, x += job->step) {
        const vf32 *const w = job->panel[k].vectors + left;

        if (k % 8 == 0)
            ask_for(job->next, 8);
        EACH_OF_TILE(rows,
                     tile[m][v] = multiply_add(splat(x[(size_t)m * job->row_stride]), w[v], tile[m][v]));
    }
    EACH_OF_TILE(rows, sums[m].vectors[left + v] += tile[m][v]);
}

static void add_float_tiles(panel_row *restrict sums, size_t count, float_tiling job)
{
    COVER_WITH_TILES(count, float_tile, &job, sums)
}

/* The same for one piece of each token against an octet of weights, whose codes lie in pairs. */
typedef struct {
    const piece *x;
    const panel_row *pairs, *scales, *offsets; /* offsets may be NULL */
    size_t first_group, end_group;
    upcoming *next; /* or NULL */
} integer_tiling;

INLINE vu16 pair_of(const piece *x, size_t item)
{
    return (vu16)(cf_load_u32(&x->items[item]) + (vu32){0});
}

INLINE void integer_tile(const integer_tiling *job, panel_row *sums, size_t first, int left, int rows)
{
    const piece *const x = job->x + first;

    for (size_t group = job->first_group; group < job->end_group; group++) {
        const size_t start = group * GROUP_ITEMS;
        const vf32 *w = job->pairs[start].vectors + left;
        const vf32 *const scales = job->scales[group].vectors + left;
        vu32 tile[TILE_ROWS][TILE_VECTORS];

        ask_for(job->next, 12);
        EACH_OF_TILE(rows, tile[m][v] = pair_products((vu16)w[v], pair_of(&x[m], start)));
#pragma GCC unroll 5
        for (size_t k = 1; k < GROUP_ITEMS; k++) {
            w = job->pairs[start + k].vectors + left;
            EACH_OF_TILE(rows,
                         tile[m][v] = add_pair_products(tile[m][v], (vu16)w[v], pair_of(&x[m], start + k)));
        }
        EACH_OF_TILE(
            rows, add_to(&sums[m].vectors[left + v], to_floats(tile[m][v]) * x[m].scales[group], scales[v]));
    }
}

static void add_integer_tiles(panel_row *restrict sums, size_t count, integer_tiling job)
{
    COVER_WITH_TILES(count, integer_tile, &job, sums)
    if (job.offsets)
        add_float_tiles(sums, count,
                        (float_tiling){(const float *)&job.x->sums, sizeof(piece) / sizeof(float), 1,
                                       job.offsets, job.end_group, NULL});
}

#endif
