/* The innermost loops of a batched product. A panel is a matrix of PANEL columns. A tile of sums, a few
 * rows by PANEL_VECTORS vectors, stays in registers while one panel row after another is added to it. */
#ifndef CF_KERNELS_SIMD_TILE_H
#define CF_KERNELS_SIMD_TILE_H

#include "kernels/simd/batch_input.h"

enum { PANEL = PANEL_VECTORS * LANES };

typedef union {
    vf32 vectors[PANEL_VECTORS];
    float lanes[PANEL];
} panel_row;

/* Does the step for each row m and vector v of a tile. */
#define EACH_OF_TILE(rows, step)                                                                             \
    UNROLLED for (int m = 0; m < (rows); m++) UNROLLED for (int v = 0; v < PANEL_VECTORS; v++)(step)

/* Covers count rows with tiles of constant heights. */
#define COVER_WITH_TILES(count, tile, job, sums)                                                             \
    size_t first = 0;                                                                                        \
    UNROLLED for (int thirds = 3; thirds >= 0; thirds--)                                                     \
    {                                                                                                        \
        const int rows = thirds > 0 ? TILE_ROWS / 3 * thirds : 1;                                            \
                                                                                                             \
        for (; first + (size_t)rows <= (count); first += (size_t)rows)                                       \
            tile(job, (sums) + first, first, rows);                                                          \
    }

/* sums[m] += the sum over k < depth of x[m * row_stride + k * step] * panel[k] */
typedef struct {
    const float *x;
    size_t row_stride, step;
    const panel_row *panel;
    size_t depth;
    upcoming *next; /* or NULL */
} float_tiling;

INLINE void float_tile(const float_tiling *job, panel_row *sums, size_t first, int rows)
{
    const float *x = job->x + first * job->row_stride;
    vf32 tile[TILE_ROWS][PANEL_VECTORS];

    EACH_OF_TILE(rows, tile[m][v] = splat(0));
    for (size_t k = 0; k < job->depth; k++, x += job->step) {
        const vf32 *const w = job->panel[k].vectors;

        if (k % 8 == 0)
            ask_for(job->next);
        EACH_OF_TILE(rows,
                     tile[m][v] = multiply_add(splat(x[(size_t)m * job->row_stride]), w[v], tile[m][v]));
    }
    EACH_OF_TILE(rows, sums[m].vectors[v] += tile[m][v]);
}

static void add_float_tiles(panel_row *restrict sums, size_t count, float_tiling job)
{
    COVER_WITH_TILES(count, float_tile, &job, sums)
}

/* The same for one piece of each token against an octet of weights, whose codes lie in pairs. */
typedef struct {
    const piece *x;
    const panel_row *pairs, *scales;
    size_t spans, depth; /* how many, and the items of each */
    upcoming *next;
} integer_tiling;

INLINE vu16 pair_at(const float *item)
{
    return (vu16)(cf_load_u32(item) + (vu32){0});
}

/* Adds a span's integer sums, times the steps of its activations and the scales of its weights. */
INLINE void add_scaled(vf32 *sum, vu32 products, float step, vf32 scales)
{
    add_to(sum, to_floats(products) * step, scales);
}

/* One token's group. Its quarters are taken side by side, or each sum would wait for the last. */
INLINE void add_group(const integer_tiling *job, panel_row *sums, const piece *x, size_t group)
{
    enum { QUARTER = GROUP_ITEMS / 4 };
    const panel_row *const w = job->pairs + group * GROUP_ITEMS;
    const float *const items = x->items + group * GROUP_ITEMS, step = x->steps[group];
    vu32 tile[4][PANEL_VECTORS] = {0};

    UNROLLED
    for (int k = 0; k < QUARTER; k++)
        EACH_OF_TILE(4, tile[m][v] = add_pair_products(tile[m][v], (vu16)w[m * QUARTER + k].vectors[v],
                                                       pair_at(items + m * QUARTER + k)));
    if (job->depth == GROUP_ITEMS)
        EACH_OF_TILE(1, add_scaled(&sums->vectors[v], tile[0][v] + tile[1][v] + tile[2][v] + tile[3][v], step,
                                   job->scales[group].vectors[v]));
    else
        EACH_OF_TILE(2, add_scaled(&sums->vectors[v], tile[2 * m][v] + tile[2 * m + 1][v], step,
                                   job->scales[2 * group + (size_t)m].vectors[v]));
}

INLINE void integer_tile(const integer_tiling *job, panel_row *sums, size_t first, int rows)
{
    const piece *const x = job->x + first;

    for (size_t group = 0; rows == 1 && group * GROUP_ITEMS < job->spans * job->depth; group++) {
        ask_for(job->next);
        add_group(job, sums, x, group);
    }
    for (size_t span = 0, k = 0; rows > 1 && span < job->spans; span++) {
        const size_t group = k / GROUP_ITEMS;
        vu32 tile[TILE_ROWS][PANEL_VECTORS];

        ask_for(job->next);
        prefetch((const char *)(x + rows) + group * rows * sizeof *x / OCTET,
                 rows * sizeof *x / OCTET); /* the next tile's */
        EACH_OF_TILE(rows, tile[m][v] = (vu32){0});
#pragma GCC unroll 1 /* or GCC spills the sums */
        for (const size_t end = k + job->depth; k < end; k++)
            EACH_OF_TILE(rows, tile[m][v] = add_pair_products(tile[m][v], (vu16)job->pairs[k].vectors[v],
                                                              pair_at(x[m].items + k)));
        __asm__ volatile("" : "+r"(sums)); /* or GCC keeps a second copy of them on the stack */
        EACH_OF_TILE(rows, add_scaled(&sums[m].vectors[v], tile[m][v], x[m].steps[group],
                                      job->scales[span].vectors[v]));
    }
}

static __attribute__((noinline)) void add_integer_tiles(panel_row *sums, size_t count, integer_tiling job)
{
    COVER_WITH_TILES(count, integer_tile, &job, sums)
}

/* Of each token, only some groups. */
static __attribute__((noinline)) void add_groups(panel_row *sums, size_t count, const group_set *groups,
                                                 integer_tiling job)
{
    for (size_t t = 0; t < count; t++)
        for (unsigned rest = groups[t]; rest != 0; rest &= rest - 1)
            add_group(&job, sums + t, job.x + t, (size_t)__builtin_ctz(rest));
}

#endif
