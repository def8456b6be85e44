/* Products with a batch. They are bound by arithmetic, so rows are unpacked once, into cache, for all tokens.
 */
#ifndef CF_KERNELS_SIMD_PANEL_H
#define CF_KERNELS_SIMD_PANEL_H

#include "kernels/simd/plan.h"
#include "kernels/simd/tile.h"

enum { TURN_TOKENS = 516 }; /* whole tiles, and room for a batch of 512 */

/* What a thread takes at a time: one panel's rows. */
typedef struct {
    const plan *plan;
    size_t first_row, end_row, first_token, end_token;
} turn;

/* PANEL rows of weights, a slab of each, turned so that each row has a lane. */
typedef struct {
    panel_row items[SLAB_ITEMS], scales[SLAB_GROUPS], offsets[SLAB_GROUPS];
} panel;

/* Moves `count` items, rounded up to whole vectors, from the same place in each of LANES slabs. */
static void turn_into_lanes(panel_row *out, size_t vector, const void *first_slab_items, size_t count)
{
    for (size_t at = 0; at < count; at += LANES) {
        vf32 square[LANES];

        UNROLLED
        for (size_t i = 0; i < LANES; i++)
            square[i] = load((const char *)first_slab_items + i * sizeof(slab) + at * sizeof(float));
        transpose(square);
        UNROLLED
        for (size_t i = 0; i < LANES; i++)
            out[at + i].vectors[vector] = square[i];
    }
}

static void fill_panel(panel *out, const turn *part, size_t first_column, size_t columns)
{
    const plan *const job = part->plan;
    const cf_payload *const weights = job->product.weights;
    const size_t groups = cf_ceil_div(columns, CF_GROUP), first_group = first_column / CF_GROUP;
    slab slabs[LANES];

    for (size_t vector = 0; vector < PANEL_VECTORS; vector++) {
        for (size_t lane = 0; lane < LANES; lane++) {
            /* Spare lanes repeat the last row. */
            const size_t row = cf_min(part->first_row + vector * LANES + lane, part->end_row - 1);

            if (job->form.is_integer)
                job->kernel.quantised->unpack(&slabs[lane], weights, row, first_group / OCTET,
                                              first_group + groups);
            else
                decode_with(&job->kernel, slabs[lane].items, weights, row * weights->cols + first_column,
                            columns);
        }
        turn_into_lanes(out->items, vector, slabs->items,
                        job->form.is_integer ? groups * GROUP_ITEMS : columns);
        if (job->form.is_integer)
            turn_into_lanes(out->scales, vector, slabs->scales, groups);
        if (job->form.needs_sums)
            turn_into_lanes(out->offsets, vector, slabs->offsets, groups);
    }
}

/* Precise tokens have every group refined, and come first, so they make tiles. */
static void add_residual_tiles(panel_row *sums, integer_tiling tiling, const group_set *refined,
                               size_t precise, size_t tokens)
{
    add_integer_tiles(sums, precise, tiling);
    for (size_t t = precise; t < tokens; t++) {
        for (unsigned left = refined[t]; left != 0; left &= left - 1) {
            const size_t group = (size_t)__builtin_ctz(left);

            add_integer_tiles(
                sums + t, 1,
                (integer_tiling){tiling.x + t, tiling.pairs, tiling.scales, NULL, group, group + 1, NULL});
        }
    }
}

/* Adds the panel's part of piece number i, of this many columns, times the same piece of each token. */
static void add_piece(panel_row *sums, const panel *weights, const turn *part, size_t i, size_t columns,
                      upcoming *next)
{
    const plan *const job = part->plan;
    const size_t at = i * job->product.tokens + part->first_token,
                 tokens = part->end_token - part->first_token;
    const size_t slot = i % SLAB_PIECES, groups = cf_ceil_div(columns, CF_GROUP);
    const size_t end_precise =
        cf_min(cf_max(job->product.precise_tokens, part->first_token), part->end_token);
    const panel_row *const items = weights->items + slot * PIECE_ITEMS;
    const panel_row *const scales = weights->scales + slot * OCTET;
    const piece *const x = job->x.rounded.pieces + at;

    if (!job->form.is_integer) {
        add_float_tiles(sums, tokens,
                        (float_tiling){x->items, sizeof *x / sizeof(float), 1, items, columns, next});
        return;
    }
    add_integer_tiles(sums, tokens,
                      (integer_tiling){x, items, scales,
                                       job->form.needs_sums ? weights->offsets + slot * OCTET : NULL, 0,
                                       groups, next});
    add_residual_tiles(sums,
                       (integer_tiling){job->x.residuals.pieces + at, items, scales, NULL, 0, groups, next},
                       job->x.refined + at, end_precise - part->first_token, tokens);
}

/* The next panel's codes, which as a rule are this thread's next. None, if rows differ in length. */
static upcoming rows_after(const turn *part)
{
    const cf_payload *const weights = part->plan->product.weights;
    const size_t row_bytes = weights->cols * weights->dtype->block_bytes / weights->dtype->block_elements;

    return (upcoming){weights->data + part->end_row * row_bytes,
                      weights->data + cf_min(part->end_row + PANEL, weights->rows) * row_bytes};
}

/* Its buffers, some 300 KiB, are on the stack: there they stay warm from one product to the next. */
static void multiply_panel(void *turns, size_t index, int thread)
{
    const turn *const part = (const turn *)turns + index;
    const plan *const job = part->plan;
    const cf_product *const product = &job->product;
    const size_t cols = product->weights->cols, width = piece_columns(&job->form);
    const size_t tokens = part->end_token - part->first_token;
    panel_row sums[TURN_TOKENS];
    panel weights;
    upcoming next = rows_after(part);

    (void)thread;
    memset(sums, 0, tokens * sizeof *sums);
    for (size_t i = 0; i < piece_count(job); i++) {
        const size_t left = cols - i * width;

        if (i % SLAB_PIECES == 0)
            fill_panel(&weights, part, i * width, cf_min(left, SLAB_PIECES * width));
        add_piece(sums, &weights, part, i, cf_min(left, width), &next);
    }
    for (size_t t = 0; t < tokens; t++)
        memcpy(cf_floats(product->out) + (part->first_token + t) * product->weights->rows + part->first_row,
               sums[t].lanes, (part->end_row - part->first_row) * sizeof(float));
}

static void multiply_panels(const cf_math *math, cf_scope *scope, const plan *plans, size_t count)
{
    turn *turns = NULL;
    size_t turn_count = 0, work = 0;

    for (const plan *job = plans; job < plans + count; job++) {
        const size_t rows = job->product.weights->rows, tokens = job->product.tokens;

        if (!is_batch(&job->product))
            continue;
        work += tokens * cf_payload_elements(job->product.weights);
        for (size_t t = 0; t < tokens; t += TURN_TOKENS)
            for (size_t r = 0; r < rows; r += PANEL)
                *CF_PUSH(scope, turns, turn_count) =
                    (turn){job, r, cf_min(r + PANEL, rows), t, cf_min(t + TURN_TOKENS, tokens)};
    }
    share(&math->ops, work, turn_count, multiply_panel, turns);
}

#endif
