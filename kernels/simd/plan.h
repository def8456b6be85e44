/* How a product is to be done, and its activations in the form that this needs. */
#ifndef CF_KERNELS_SIMD_PLAN_H
#define CF_KERNELS_SIMD_PLAN_H

#include "kernels/simd/decode.h"
#include "kernels/simd/elementwise.h"

typedef struct {
    cf_product product;
    twin twin;
    input_form form;
    piece *pieces;            /* [piece][token]; NULL where x is read as it is */
    arranged_piece *arranged; /* likewise, if the form has a byte order */
} plan;

static bool is_batch(const cf_product *product)
{
    return product->tokens > CF_SMALL_BATCH;
}

static size_t piece_count(const plan *job)
{
    return cf_ceil_div(job->product.weights->cols, piece_columns(&job->form));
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
    const byte_order *const bytes = is_batch(product) ? NULL : form->bytes;

    return (input_form){
        .is_integer = true,
        .needs_sums = form->has_offsets,
        .bytes = bytes,
        .largest_code = (float)cf_min(bytes ? LARGEST_SPLIT : INT16_MAX,
                                      INT32_MAX / (CF_GROUP * cf_max(form->code_bound, 128))),
        .factor = form->doubles_codes ? 0.5f : 1,
        .column_factors = form->has_column_factors ? form->open(weights, 0).extra : NULL,
    };
}

static bool can_share_pieces(const plan *a, const plan *b)
{
    return a->product.x == b->product.x && a->product.tokens == b->product.tokens &&
           a->product.weights->cols == b->product.weights->cols && a->pieces &&
           is_same_form(&a->form, &b->form);
}

static void fill_pieces(const void *arg, size_t first_token, size_t end_token)
{
    const plan *const job = arg;
    const size_t cols = job->product.weights->cols, width = piece_columns(&job->form);

    for (size_t t = first_token; t < end_token; t++) {
        for (size_t i = 0, at = t; i * width < cols; i++, at += job->product.tokens) {
            make_piece(&job->pieces[at], job->product.x + t * cols, i * width,
                       cf_min(width, cols - i * width), &job->form);
            if (job->arranged && (i + 1) * OCTET <= cf_ceil_div(cols, CF_GROUP))

                job->twin.quantised->arrange(&job->arranged[at], &job->pieces[at]);
        }
    }
}

static plan *make_plans(const cf_math *math, cf_scope *scope, const cf_product *products, size_t count)
{
    plan *const plans = CF_NEW(scope, plan, count);

    for (size_t i = 0; i < count; i++) {
        const cf_product *const product = &products[i];
        plan *const job = &plans[i];

        *job = (plan){*product, .twin = twin_of(product->weights->dtype)};
        job->form = form_for(&job->twin, product);
        if (i > 0 && can_share_pieces(job - 1, job)) {
            job->pieces = job[-1].pieces;
            job->arranged = job[-1].arranged;
        } else if (job->form.is_integer || is_batch(product)) {
            job->pieces = cf_alloc_aligned(scope, piece_count(job) * product->tokens, sizeof(piece));
            if (job->form.bytes)
                job->arranged =
                    cf_alloc_unset(scope, piece_count(job) * product->tokens, sizeof(arranged_piece));
            share_ranges(math, product->tokens, product->weights->cols, fill_pieces, job);
        }
    }
    return plans;
}

#endif
