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

#define TILES_OF(rows, count, tile, ...)                                                                     \
    for (; first + (size_t)(rows) <= (count); first += (size_t)(rows))                                       \
        tile(__VA_ARGS__, first, rows);

/* Covers count rows with tiles of constant heights. */
#define COVER_WITH_TILES(count, tallest, ...)                                                                \
    size_t first = 0;                                                                                        \
    TILES_OF(tallest, count, __VA_ARGS__)                                                                    \
    if ((tallest) > 4)                                                                                       \
        TILES_OF(4, count, __VA_ARGS__)                                                                      \
    if ((tallest) > 2)                                                                                       \
        TILES_OF(2, count, __VA_ARGS__)                                                                      \
    TILES_OF(1, count, __VA_ARGS__)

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
    EACH_OF_TILE(rows, sums[first + (size_t)m].vectors[v] += tile[m][v]);
}

static void add_float_tiles(panel_row *restrict sums, size_t count, float_tiling job)
{
    COVER_WITH_TILES(count, TILE_ROWS, float_tile, &job, sums)
}

/* The same for one piece of each token against an octet of weights, whose codes are unsigned digits. */
typedef struct {
    const piece *x;
    const panel_row *codes, *scales;
    const panel_row
        *starts;         /* for each span, if digits are paired: what the weights' own products take away */
    size_t spans, depth; /* how many, and the items of each */
    upcoming *next;
} integer_tiling;

INLINE vu32 repeat_item(const void *item)
{
    return cf_load_u32(item) + (vu32){0};
}

/* Adds the products of two rows of weights with one digit of their items. */
INLINE vu32 add_two_items(vu32 sums, const panel_row *w, int v, const float *items, bool is_paired)
{
    const vu32 first = (vu32)w[0].vectors[v], second = (vu32)w[1].vectors[v];
    const vu32 a = repeat_item(items), b = repeat_item(items + DIGITS);

    return is_paired ? add_item_products(sums, (vu32)((vu8)a + (vu8)second), (vu32)((vu8)b + (vu8)first))
                     : add_item_products(add_item_products(sums, first, a), second, b);
}

/* One span of some tokens. Each of a token's lowest `digits` digits has a row of the tile. */
INLINE void add_span(const integer_tiling *job, panel_row *sums, const piece *x, int tokens, int digits,
                     bool is_paired, size_t span)
{
    const size_t first = span * job->depth;
    const panel_row *w = job->codes + first, *const end = w + job->depth;
    vu32 tile[TILE_ROWS][PANEL_VECTORS];

    EACH_OF_TILE(tokens * digits,
                 tile[m][v] = (m % digits == 0 ? repeat_item(&x[m / digits].starts[span]) : (vu32){0}) +
                              (m % digits == digits - 1 && is_paired ? (vu32)job->starts[span].vectors[v]
                                                                     : (vu32){0}));
#pragma GCC unroll 1 /* or GCC spills the sums */
    for (const float *items = x->items + first * DIGITS; w < end; w += DIGITS, items += DIGITS * DIGITS)
        EACH_OF_TILE(tokens * digits,
                     tile[m][v] = DIGITS == 1 ? add_item_products(tile[m][v], (vu32)w->vectors[v],
                                                                  repeat_item(items + m * PIECE_STRIDE))
                                              : add_two_items(tile[m][v], w, v,
                                                              items + m / digits * PIECE_STRIDE + m % digits,
                                                              is_paired && m % digits == digits - 1));
    __asm__ volatile("" : "+r"(sums)); /* or GCC keeps a second copy of them on the stack */
    EACH_OF_TILE(tokens,
                 add_to(&sums[m].vectors[v],
                        to_floats(digits == 1 ? tile[m][v] : tile[2 * m][v] + (tile[2 * m + 1][v] << 8)) *
                            x[m].steps[first / GROUP_ITEMS],
                        job->scales[span].vectors[v]));
}

INLINE void integer_tile(const integer_tiling *job, panel_row *sums, int digits, bool is_paired, size_t first,
                         int tokens)
{
    for (size_t span = 0; span < job->spans; span++) {
        ask_for(job->next);
        if (DIGITS == 1) { /* the next tile's tokens, since these panels are too narrow to hide misses */
            const size_t part = (size_t)tokens * sizeof(piece) / OCTET;

            prefetch((const uint8_t *)(job->x + first + tokens) + span % OCTET * part, part);
        }
        add_span(job, sums + first, job->x + first, tokens, digits, is_paired, span);
    }
}

INLINE void cover_with_integer_tiles(panel_row *sums, size_t count, integer_tiling job, int digits)
{
    if (DIGITS == 2 && job.starts) {
        COVER_WITH_TILES(count, TILE_ROWS / digits, integer_tile, &job, sums, digits, true)
    } else {
        COVER_WITH_TILES(count, TILE_ROWS / digits, integer_tile, &job, sums, digits, false)
    }
}

static __attribute__((noinline)) void add_integer_tiles(panel_row *sums, size_t count,
                                                        const integer_tiling *job)
{
    cover_with_integer_tiles(sums, count, *job, DIGITS);
}

static __attribute__((noinline)) void add_residual_tiles(panel_row *sums, size_t count,
                                                         const integer_tiling *job)
{
    cover_with_integer_tiles(sums, count, *job, 1);
}

/* Of each token, only some groups. Tokens that have them all make tiles. */
static __attribute__((noinline)) void add_residuals(panel_row *sums, size_t count, const group_set *groups,
                                                    integer_tiling job)
{
    const size_t each = GROUP_ITEMS / job.depth;
    const unsigned all = (1u << job.spans / each) - 1;

    for (size_t t = 0, end = 0; t < count; t = end) {
        while (end < count && groups[end] == all)
            end++;
        if (end > t) {
            integer_tiling run = job;

            run.x += t;
            add_residual_tiles(sums + t, end - t, &run);
            continue;
        }
        for (unsigned left = groups[end++]; left != 0; left &= left - 1) {
            for (size_t i = 0; i < each; i++) {
                const size_t span = (size_t)__builtin_ctz(left) * each + i;

                if (DIGITS == 2 && job.starts)
                    add_span(&job, sums + t, job.x + t, 1, 1, true, span);
                else
                    add_span(&job, sums + t, job.x + t, 1, 1, false, span);
            }
        }
    }
}

#endif
