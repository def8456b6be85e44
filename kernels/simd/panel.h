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

/* One piece of PANEL rows of weights, turned so that each row has a lane. It fits in the first cache. */
typedef struct {
    panel_row items[PIECE_ITEMS], numbers[4 * OCTET]; /* see unpacked_octet */
} panel;

/* From the same place in each of LANES rows that lie `stride` bytes apart. */
INLINE void load_turned(vf32 square[LANES], const void *first, size_t stride)
{
    UNROLLED
    for (size_t i = 0; i < LANES; i++)
        square[i] = load((const char *)first + i * stride);
    transpose(square);
}

/* Moves `count` floats of each, rounded up to whole vectors. */
static void turn_floats(panel_row *out, size_t vector, const float *first, size_t stride, size_t count)
{
    for (size_t at = 0; at < count; at += LANES) {
        vf32 square[LANES];

        load_turned(square, first + at, stride);
        UNROLLED
        for (size_t i = 0; i < LANES; i++)
            out[at + i].vectors[vector] = square[i];
    }
}

/* Each quad of bytes becomes two pairs of 16 bits: its even codes, and its odd ones. */
static void turn_codes(panel_row *restrict out, size_t vector, const unpacked_octet *rows, const layout *form,
                       size_t groups)
{
    const byte_order *const order = order_of(form, groups, true);
    const uint16_t zero_point = form->zero_point;

    for (size_t quad = 0; quad < cf_ceil_div(groups, 2) * LINE_QUADS; quad += LANES) {
        const uint8_t *const firsts = (const uint8_t *)order->firsts + quad;
        vf32 square[LANES];

        load_turned(square, (const uint8_t *)rows->lines + 4 * quad, sizeof *rows);
        UNROLLED
        for (size_t i = 0; i < LANES; i++) {
            panel_row *const pairs = out + firsts[i] / 2;

            pairs[0].vectors[vector] = (vf32)(((vu16)square[i] & 0xff) - zero_point);
            pairs[1].vectors[vector] = (vf32)(((vu16)square[i] >> 8) - zero_point);
        }
    }
}

/* Spare lanes repeat the last row. */
static void fill_with_floats(panel *out, const turn *part, size_t first_column, size_t columns)
{
    const cf_payload *const weights = part->plan->product.weights;
    _Alignas(CACHE_LINE) float rows[LANES][PIECE_ITEMS];

    for (size_t vector = 0; vector < PANEL_VECTORS; vector++) {
        for (size_t lane = 0; lane < LANES; lane++)
            decode_with(&part->plan->kernel, rows[lane], weights,
                        cf_min(part->first_row + vector * LANES + lane, part->end_row - 1) * weights->cols +
                            first_column,
                        columns);
        turn_floats(out->items, vector, *rows, sizeof *rows, columns);
    }
}

static void fill_with_codes(panel *out, const turn *part, size_t octet)
{
    const plan *const job = part->plan;
    const size_t groups = cf_min(OCTET, groups_of(job->form, job->product.weights->cols) - octet * OCTET);
    unpacked_octet rows[LANES];

    for (size_t vector = 0; vector < PANEL_VECTORS; vector++) {
        job->kernel.quantised->unpack(rows, job->product.weights, part->first_row + vector * LANES,
                                      part->end_row, octet);
        turn_codes(out->items, vector, rows, job->form, groups);
        turn_floats(out->numbers, vector, (const float *)rows->numbers, sizeof *rows,
                    OCTET * spans_in_group(job->form) * (job->form->has_offsets ? 2 : 1));
    }
}

/* Adds piece number i of the turn's rows, times the same piece of each token. */
static void add_piece(panel_row *sums, const turn *part, size_t i, upcoming *next)
{
    const plan *const job = part->plan;
    const size_t at = i * job->product.tokens + part->first_token,
                 tokens = part->end_token - part->first_token;
    const size_t first = i * piece_columns(job),
                 columns = cf_min(piece_columns(job), job->product.weights->cols - first);
    const piece *const x = job->x.rounded + at;
    panel weights;

    if (!job->form) {
        fill_with_floats(&weights, part, first, columns);
        add_float_tiles(sums, tokens,
                        (float_tiling){x->items, PIECE_STRIDE, 1, weights.items, columns, next});
        return;
    }

    const size_t each = spans_in_group(job->form), spans = cf_ceil_div(columns, CF_GROUP) * each;
    integer_tiling tiling = {x, weights.items, weights.numbers, spans, GROUP_ITEMS / each, next};
    fill_with_codes(&weights, part, i);
    add_integer_tiles(sums, tokens, tiling);
    if (job->form->has_offsets)
        add_float_tiles(
            sums, tokens,
            (float_tiling){x->sums, PIECE_STRIDE, 1, weights.numbers + OCTET * each, spans, NULL});
    tiling.x = job->x.residuals + at;
    add_groups(sums, tokens, job->x.refined + at, tiling);
}

/* The next panel's codes, which as a rule are this thread's next. None, if rows differ in length. Each tile
 * asks for some at least once in each group. */
static upcoming rows_after(const turn *part)
{
    const cf_payload *const weights = part->plan->product.weights;
    const size_t row_bytes = weights->cols * weights->dtype->block_bytes / weights->dtype->block_elements;
    const size_t askings = cf_ceil_div(weights->cols, part->plan->form ? CF_GROUP : 8) *
                           cf_ceil_div(part->end_token - part->first_token, TILE_ROWS);

    return (upcoming){weights->data + part->end_row * row_bytes,
                      weights->data + cf_min(part->end_row + PANEL, weights->rows) * row_bytes,
                      cf_ceil_div(PANEL * row_bytes, CACHE_LINE * cf_max(askings, 1))};
}

/* Its buffers, some 100 KiB, are on the stack: there they stay warm from one product to the next. */
static void multiply_panel(void *turns, size_t index, int thread)
{
    const turn *const part = (const turn *)turns + index;
    const cf_product *const product = &part->plan->product;
    const size_t tokens = part->end_token - part->first_token;
    panel_row sums[TURN_TOKENS];
    upcoming next = rows_after(part);

    (void)thread;
    memset(sums, 0, tokens * sizeof *sums);
    for (size_t i = 0; i < piece_count(part->plan); i++)
        add_piece(sums, part, i, &next);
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

        if (!job->is_batch)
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
