/* Products with weights. A few tokens are bound by memory, so each row is unpacked in registers as it streams
 * by. A batch is bound by arithmetic, so a panel of rows is unpacked once, into cache, for all its tokens.
 * Either way one thread makes each sum, in an order that the shapes alone decide. */
#ifndef CF_KERNELS_SIMD_MULTIPLY_H
#define CF_KERNELS_SIMD_MULTIPLY_H

#include "kernels/simd/decode.h"
#include "kernels/simd/tile.h"

enum {
    TURN_TOKENS = 516,       /* whole tiles, and room for a batch of 512 */
    SMALLEST_TURN = 1 << 15, /* weights, when they are streamed */
};

typedef struct {
    const cf_product *product;
    twin twin;
    input_form form;
    piece *pieces; /* [piece][token]; NULL where x is read as it is */
} plan;

/* What a thread takes at a time. */
typedef struct {
    const plan *plan;
    size_t first_row, end_row, first_token, end_token;
} turn;

typedef struct {
    turn *items;
    size_t count, work;
} turns;

static bool is_batch(const cf_product *product)
{
    return product->tokens > CF_SMALL_BATCH;
}

static size_t piece_count(const plan *job)
{
    return cf_ceil_div(job->product->weights->cols, piece_columns(&job->form));
}

/* Whether each row is just its groups' codes times their scales, and those groups can be read whole. */
static bool suits_integers(const twin *row, const cf_payload *weights)
{
    if (!row->quantised || weights->size < SMALLEST_PAYLOAD)
        return false;
    if (row->overlay)
        return weights->size == cf_dtype_size(weights->dtype, weights->rows, weights->cols); /* it is empty */
    if (weights->cols % CF_GROUP == 0 || weights->dtype->shape == CF_SHAPE_ROWS)
        return true;
    /* A ragged row's last group runs on into the next row, and the last row's into the f16 scales. */
    return weights->dtype->shape == CF_SHAPE_MATRIX && 2 * weights->rows >= CF_GROUP;
}

static input_form form_for(const twin *row, const cf_product *product)
{
    const cf_payload *const weights = product->weights;

    if (!suits_integers(row, weights))
        return (input_form){.is_integer = false};

    const layout *const form = row->quantised->layout;

    const nibble_order nibbles = is_batch(product) ? NO_NIBBLES : form->nibbles;
    return (input_form){
        .is_integer = true,
        .needs_sums = form->has_offsets || nibbles,
        .nibbles = nibbles,

        .largest_code = (float)cf_min(INT16_MAX, INT32_MAX / (CF_GROUP * cf_max(form->code_bound, 128))),
        .column_factors = form->has_column_factors ? form->open(weights, 0).extra : NULL,
    };
}

static void prepare_turn(void *arg, size_t index, int thread)
{
    const turn *const part = (const turn *)arg + index;
    const plan *const job = part->plan;
    const size_t cols = job->product->weights->cols, width = piece_columns(&job->form);

    (void)thread;
    for (size_t t = part->first_token; t < part->end_token; t++)
        for (size_t i = 0; i * width < cols; i++)
            make_piece(&job->pieces[i * job->product->tokens + t], job->product->x + t * cols, i * width,
                       cf_min(width, cols - i * width), &job->form);
}

static float dot_decoded(const plan *job, size_t row, const float *x)
{
    const cf_payload *const weights = job->product->weights;
    _Alignas(CACHE_LINE) float values[4096];
    float sum = 0;

    for (size_t at = 0; at < weights->cols; at += CF_COUNT(values)) {
        const size_t count = cf_min(CF_COUNT(values), weights->cols - at);

        decode_with(&job->twin, values, weights, row * weights->cols + at, count);
        sum += dot(values, x + at, count);
    }
    return sum;
}

static void stream_rows(const turn *part)
{
    const plan *const job = part->plan;
    const cf_product *const product = job->product;

    if (job->form.is_integer) {
        job->twin.quantised->dot(&(row_range){product, job->pieces, part->first_row, part->end_row});
        return;
    }
    for (size_t r = part->first_row; r < part->end_row; r++) {
        for (size_t t = 0; t < product->tokens; t++) {
            const float *const x = product->x + t * product->weights->cols;

            product->out[t * product->weights->rows + r] =
                job->twin.plain ? job->twin.plain->dot(product->weights, r, x) : dot_decoded(job, r, x);
        }
    }
}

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
    const cf_payload *const weights = job->product->weights;
    const size_t groups = cf_ceil_div(columns, CF_GROUP), first_group = first_column / CF_GROUP;
    slab slabs[LANES];

    for (size_t vector = 0; vector < PANEL_VECTORS; vector++) {
        for (size_t lane = 0; lane < LANES; lane++) {
            /* Spare lanes repeat the last row. */
            const size_t row = cf_min(part->first_row + vector * LANES + lane, part->end_row - 1);

            if (job->form.is_integer)
                job->twin.quantised->unpack(&slabs[lane], weights, row, first_group / OCTET,
                                            first_group + groups);
            else
                decode_with(&job->twin, slabs[lane].items, weights, row * weights->cols + first_column,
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

/* Adds the panel's piece number i, of this many columns, times the same piece of each token. */
static void add_piece(panel_row *sums, const panel *weights, size_t i, size_t columns, const piece *x,
                      size_t tokens, const input_form *form)
{
    const panel_row *const items = weights->items + i * PIECE_ITEMS;

    if (form->is_integer)
        add_integer_tiles(sums, tokens,
                          (integer_tiling){x, items, weights->scales + i * OCTET,
                                           form->needs_sums ? weights->offsets + i * OCTET : NULL,
                                           cf_ceil_div(columns, CF_GROUP)});
    else
        add_float_tiles(sums, tokens, (float_tiling){x->items, sizeof *x / sizeof(float), 1, items, columns});
}

/* Its buffers, some 300 KiB, are on the stack: there they stay warm from one product to the next. */
static void multiply_panel(const turn *part)
{
    const plan *const job = part->plan;
    const cf_product *const product = job->product;
    const size_t cols = product->weights->cols, width = piece_columns(&job->form);
    const size_t tokens = part->end_token - part->first_token;
    panel_row sums[TURN_TOKENS];
    panel weights;

    memset(sums, 0, tokens * sizeof *sums);
    for (size_t i = 0; i < piece_count(job); i++) {
        const size_t left = cols - i * width;

        if (i % SLAB_PIECES == 0)
            fill_panel(&weights, part, i * width, cf_min(left, SLAB_PIECES * width));
        add_piece(sums, &weights, i % SLAB_PIECES, cf_min(left, width),
                  job->pieces + i * product->tokens + part->first_token, tokens, &job->form);
    }
    for (size_t t = 0; t < tokens; t++)
        memcpy(product->out + (part->first_token + t) * product->weights->rows + part->first_row,
               sums[t].lanes, (part->end_row - part->first_row) * sizeof(float));
}

static void multiply_turn(void *arg, size_t index, int thread)
{
    const turn *const part = (const turn *)arg + index;

    (void)thread;
    if (is_batch(part->plan->product))
        multiply_panel(part);
    else
        stream_rows(part);
}

static void add_turns(cf_scope *scope, turns *list, const plan *job, size_t first_row, size_t end_row,
                      size_t tokens_each)
{
    for (size_t t = 0; t < job->product->tokens; t += tokens_each)
        *CF_PUSH(scope, list->items, list->count) =
            (turn){job, first_row, end_row, t, cf_min(t + tokens_each, job->product->tokens)};
}

static bool can_share_pieces(const plan *a, const plan *b)
{
    return a->product->x == b->product->x && a->product->tokens == b->product->tokens &&
           a->product->weights->cols == b->product->weights->cols && a->pieces &&
           is_same_form(&a->form, &b->form);
}

static plan *prepare(const cf_math *math, cf_scope *scope, const cf_product *products, size_t count)
{
    plan *const plans = CF_NEW(scope, plan, count);
    turns list = {0};

    for (size_t i = 0; i < count; i++) {
        const cf_payload *const weights = products[i].weights;
        plan *const job = &plans[i];

        *job = (plan){.product = &products[i], .twin = twin_of(weights->dtype)};
        job->form = form_for(&job->twin, job->product);
        if (i > 0 && can_share_pieces(job - 1, job)) {
            job->pieces = job[-1].pieces;
        } else if (job->form.is_integer || is_batch(job->product)) {
            job->pieces = cf_alloc_aligned(scope, piece_count(job) * products[i].tokens, sizeof(piece));
            add_turns(scope, &list, job, 0, 0, 16);
            list.work += products[i].tokens * weights->cols;
        }
    }
    share(&math->ops, list.work, list.count, prepare_turn, list.items);
    return plans;
}

static void multiply(const cf_math *math, cf_scope *scope, const cf_product *products, size_t count)
{
    cf_scope *const scratch = cf_scope_new(scope);
    const plan *const plans = prepare(math, scratch, products, count);
    size_t weights_left = 0;
    turns list = {0};

    for (size_t i = 0; i < count; i++) {
        weights_left += cf_payload_elements(products[i].weights);
        list.work += cf_payload_elements(products[i].weights) * products[i].tokens;
    }
    for (size_t i = 0; i < count; i++) {
        const size_t rows = products[i].weights->rows, cols = products[i].weights->cols;

        for (size_t row = 0, end; row < rows; row = end) {
            /* Streams start long, since each begins with a wait for memory, and end short, to end together.
             */
            const size_t stream = cf_max(weights_left / (2 * (size_t)math->ops.threads), SMALLEST_TURN);

            end = cf_min(rows, row + (is_batch(&products[i]) ? PANEL : cf_ceil_div(stream, cf_max(cols, 1))));
            add_turns(scratch, &list, &plans[i], row, end, TURN_TOKENS);
            weights_left -= (end - row) * cols;
        }
    }
    share(&math->ops, list.work, list.count, multiply_turn, list.items);
    cf_scope_free(scratch);
}

#endif
