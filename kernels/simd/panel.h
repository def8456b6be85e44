/* Products with a batch. They are bound by arithmetic, so rows are unpacked once, into cache, for all tokens.
 */
#ifndef CF_KERNELS_SIMD_PANEL_H
#define CF_KERNELS_SIMD_PANEL_H

#include "kernels/simd/plan.h"
#include "kernels/simd/tile.h"

enum { TURN_TOKENS = 512 };

/* What a thread takes at a time: one panel's rows. */
typedef struct {
    const plan *plan;
    size_t first_row, end_row, first_token, end_token;
} turn;

/* One piece of PANEL rows of weights, turned so that each row has a lane. */
typedef struct {
    panel_row items[PIECE_ITEMS], numbers[4 * OCTET]; /* see unpacked_octet */
    panel_row starts[2 * OCTET];                      /* see integer_tiling */
    float decoded[PANEL][3 * PIECE_ITEMS];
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

/* A quad of bytes is one item, or else becomes two: its even codes, and its odd ones. */
static void turn_codes(panel_row *restrict out, size_t vector, const unpacked_octet *rows, const layout *form,
                       size_t groups)
{
    const byte_order *const order = order_of(form, groups, true);

    for (size_t quad = 0; quad < cf_ceil_div(groups, 2) * LINE_QUADS; quad += LANES) {
        const uint8_t *const firsts = (const uint8_t *)order->firsts + quad;
        vf32 square[LANES];

        load_turned(square, (const uint8_t *)rows->lines + 4 * quad, sizeof *rows);
        UNROLLED
        for (size_t i = 0; i < LANES; i++) {
            panel_row *const items = out + firsts[i] * DIGIT_BYTES / 4;

            items[0].vectors[vector] = DIGIT_BYTES == 1 ? square[i] : (vf32)((vu16)square[i] & 0xff);
            if (DIGIT_BYTES == 2)
                items[1].vectors[vector] = (vf32)((vu16)square[i] >> 8);
        }
    }
}

/* Several pieces are decoded at a time, since some decoders are slow to start. Spare lanes repeat the last
 * row. */
static void fill_with_floats(panel *out, const turn *part, size_t first_column, size_t columns)
{
    const cf_payload *const weights = part->plan->product.weights;
    const size_t at = first_column % CF_COUNT(*out->decoded);

    for (size_t lane = 0; at == 0 && lane < PANEL; lane++)
        decode_with(&part->plan->kernel, out->decoded[lane], weights,
                    cf_min(part->first_row + lane, part->end_row - 1) * weights->cols + first_column,
                    cf_min(CF_COUNT(*out->decoded), weights->cols - first_column));
    for (size_t vector = 0; vector < PANEL_VECTORS; vector++)
        turn_floats(out->items, vector, out->decoded[vector * LANES] + at, sizeof *out->decoded, columns);
}

/* Fills in the panel's starts: see pairs_digits. */
static void fill_starts(panel *weights, size_t spans, size_t depth)
{
    for (size_t span = 0; span < spans; span++) {
        vu32 sums[1][PANEL_VECTORS] = {0};

        for (const panel_row *w = weights->items + span * depth; w < weights->items + (span + 1) * depth;
             w += 2)
            EACH_OF_TILE(1, sums[m][v] = add_item_products(sums[m][v], (vu32)w[1].vectors[v] | 0x80808080,
                                                           (vu32)w[0].vectors[v]));
        EACH_OF_TILE(1, weights->starts[span].vectors[v] = (vf32)-sums[m][v]);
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
    if (pairs_digits(job->form))
        fill_starts(out, groups * spans_in_group(job->form), GROUP_ITEMS / spans_in_group(job->form));
}

/* Adds the panel times one piece of some tokens. `at` is the first token's. */
static void add_tokens(panel_row *sums, size_t count, const plan *job, const panel *weights, size_t at,
                       size_t columns, upcoming *next)
{
    if (!job->form) {
        const bool is_in_place = !job->x.rounded;

        add_float_tiles(
            sums, count,
            (float_tiling){is_in_place ? cf_floats(job->product.x) + at * columns : job->x.rounded[at].items,
                           is_in_place ? columns : PIECE_STRIDE, 1, weights->items, columns, next});
        return;
    }

    const piece *const x = job->x.rounded + at;
    const size_t each = spans_in_group(job->form), spans = cf_ceil_div(columns, CF_GROUP) * each;
    integer_tiling tiling = {x,
                             weights->items,
                             weights->numbers,
                             pairs_digits(job->form) ? weights->starts : NULL,
                             spans,
                             job->form->is_halved ? GROUP_ITEMS / 2 : GROUP_ITEMS,
                             next};
    add_integer_tiles(sums, count, &tiling);
    if (job->form->has_offsets)
        add_float_tiles(
            sums, count,
            (float_tiling){x->sums, PIECE_STRIDE, 1, weights->numbers + OCTET * each, spans, NULL});
    tiling.x = job->x.residuals + at;
    add_residuals(sums, count, job->x.refined + at, tiling);
}

/* Adds piece number i of the turn's rows, times the same piece of each token. After the last, writes the
 * sums. */
static void add_piece(panel_row *all_sums, panel *weights, const turn *part, size_t i, upcoming *next)
{
    enum { AT_ONCE = 24 }; /* tokens: whole tiles, which stay in the first cache for their residuals */
    const plan *const job = part->plan;
    const size_t rows = job->product.weights->rows, first = i * piece_columns(job);
    const size_t columns = cf_min(piece_columns(job), job->product.weights->cols - first);
    const size_t written = i + 1 == piece_count(job) ? part->end_row - part->first_row : 0;

    if (job->form)
        fill_with_codes(weights, part, i);
    else
        fill_with_floats(weights, part, first, columns);
    for (size_t token = part->first_token; token < part->end_token; token += AT_ONCE) {
        const size_t count = cf_min(AT_ONCE, part->end_token - token);
        panel_row *const sums = all_sums + (token - part->first_token);
        float *const out = cf_floats(job->product.out) + token * rows + part->first_row;

        for (size_t t = 0; written && t < count; t++)
            prefetch_to_write(out + t * rows, sizeof *sums);
        if (i == 0)
            memset(sums, 0, count * sizeof *sums);
        add_tokens(sums, count, job, weights, i * job->product.tokens + token, columns, next);
        for (size_t t = 0; written && t < count; t++)
            for (size_t k = 0; k < written; k += LANES)
                store_some(out + t * rows + k, sums[t].vectors[k / LANES], written - k);
    }
}

/* The next panel's codes, which as a rule are this thread's next. None, if rows differ in length. Each tile
 * asks for some at least once in each group. */
static upcoming rows_after(const turn *part)
{
    const cf_payload *const weights = part->plan->product.weights;
    const size_t row_bytes = weights->cols * weights->dtype->block_bytes / weights->dtype->block_elements;
    const size_t askings =
        cf_ceil_div(weights->cols, part->plan->form ? CF_GROUP : 8) *
        cf_ceil_div(part->end_token - part->first_token, part->plan->form ? TILE_ROWS / DIGITS : TILE_ROWS);

    return (upcoming){weights->data + part->end_row * row_bytes,
                      weights->data + cf_min(part->end_row + PANEL, weights->rows) * row_bytes,
                      cf_ceil_div(PANEL * row_bytes, CACHE_LINE * askings)};
}

/* Its buffers, up to 300 KiB, are on the stack: there they stay warm from one product to the next. */
static void multiply_panel(void *turns, size_t index, int thread)
{
    const turn *const part = (const turn *)turns + index;
    panel_row sums[TURN_TOKENS];
    panel weights;
    upcoming next = rows_after(part);

    (void)thread;
    for (size_t i = 0; i < piece_count(part->plan); i++)
        add_piece(sums, &weights, part, i, &next);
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
