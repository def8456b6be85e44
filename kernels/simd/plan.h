/* How a product is to be done, and its activations in the form that this needs. */
#ifndef CF_KERNELS_SIMD_PLAN_H
#define CF_KERNELS_SIMD_PLAN_H

#include "kernels/simd/batch_input.h"
#include "kernels/simd/decode.h"
#include "kernels/simd/elementwise.h"

/* Either a batch's arrays, each [piece][token], or a few tokens' octets. None where x is read as it is. */
typedef struct {
    piece *rounded, *residuals;
    group_set *refined; /* the residuals' groups that are filled in */
    arranged_octet *arranged;
} prepared_input;

typedef struct {
    cf_product product;
    dtype_kernel kernel;
    const layout *form; /* NULL if the weights are taken as floats */
    bool is_batch;
    prepared_input x;
} plan;

static size_t piece_columns(const plan *job)
{
    return job->form ? OCTET_COLUMNS : PIECE_ITEMS;
}

static size_t piece_count(const plan *job)
{
    return cf_ceil_div(job->product.weights->cols, piece_columns(job));
}

/* Weights of under three bits leave a model so unsteady that no step is fine enough. */
static bool is_coarse(const layout *form)
{
    return form->top < 7;
}

/* Whether each row is just its groups' codes times their scales, and those groups can be read whole. */
static bool suits_integers(const dtype_kernel *row, const cf_payload *weights, bool is_batch)
{
    if (!row->quantised || weights->size < SMALLEST_PAYLOAD)
        return false;
    /* Two products of 16 bits take longer than one of floats. */
    if (is_batch && DIGITS == 1 && is_coarse(row->quantised->layout))
        return false;
    if (row->overlay && is_batch)
        return weights->size == cf_dtype_size(weights->dtype, weights->rows, weights->cols); /* it is empty */
    if (weights->cols % CF_GROUP == 0 || weights->dtype->shape == CF_SHAPE_ROWS)
        return true;
    /* A ragged row's last group runs on into the next row, and the last row's into the f16 scales. */
    return weights->dtype->shape == CF_SHAPE_MATRIX && 2 * weights->rows >= CF_GROUP;
}

/* Whether one preparation of x serves both. */
static bool can_share_input(const plan *a, const plan *b)
{
    return a->product.x == b->product.x && a->product.tokens == b->product.tokens &&
           a->product.weights->cols == b->product.weights->cols && a->form == b->form &&
           !(a->form && a->form->has_column_factors);
}

static void prepare_token(const plan *job, size_t token)
{
    const cf_payload *const weights = job->product.weights;
    const layout *const form = job->form;
    const size_t cols = weights->cols, count = piece_count(job);
    const input_row row = {cf_floats(job->product.x) + token * cols, cols,
                           form && form->has_column_factors ? form->open(weights, 0).extra : NULL};
    const float limit =
        form && token >= CF_SMALL_BATCH && !is_coarse(form) ? COARSEST_STEP * least_change(&row) : 0;

    for (size_t i = 0, at = token; i < count; i++, at += job->product.tokens) {
        if (job->is_batch) /* the next piece, or the next token's first */
            prefetch_to_write(&job->x.rounded[i + 1 < count ? at + job->product.tokens : token + 1],
                              sizeof(piece));
        if (!form)
            memcpy(job->x.rounded[at].items, row.values + i * PIECE_ITEMS,
                   cf_min(PIECE_ITEMS, cols - i * PIECE_ITEMS) * sizeof(float));
        else if (job->is_batch)
            job->x.refined[at] =
                round_octet(&job->x.rounded[at], &job->x.residuals[at], form, &row, i, limit);
        else
            arrange_octet(&job->x.arranged[token * count + i], form, &row, i);
    }
}

static void prepare_tokens(const void *job, size_t first, size_t end)
{
    for (size_t token = first; token < end; token++)
        prepare_token(job, token);
}

static void prepare_input(const cf_math *math, cf_scope *scope, plan *job)
{
    const size_t count = piece_count(job) * job->product.tokens;

    if (job->is_batch) {
        /* In one block: after several large ones, malloc would give their pages back at every product. */
        job->x.rounded = cf_alloc_unset(scope, count, (job->form ? 2 : 1) * sizeof(piece));
        job->x.residuals = job->x.rounded + count;
        job->x.refined = CF_NEW(scope, group_set, count);
    } else {
        job->x.arranged = cf_alloc_unset(scope, count, sizeof(arranged_octet));
    }
    /* Rounding a value is some eight times the work of the other steps between products. */
    share_ranges(math, job->product.tokens, (job->form ? 8 : 1) * job->product.weights->cols, prepare_tokens,
                 job);
}

static plan *make_plans(const cf_math *math, cf_scope *scope, const cf_product *products, size_t count)
{
    plan *const plans = CF_NEW(scope, plan, count);

    for (size_t i = 0; i < count; i++) {
        const cf_product *const product = &products[i];
        plan *const job = &plans[i];

        *job = (plan){*product, .kernel = kernel_of(product->weights->dtype)};
        job->is_batch = product->tokens > CF_SMALL_BATCH && product->weights->cols > 0;
        if (!product->is_exact && suits_integers(&job->kernel, product->weights, job->is_batch))
            job->form = job->kernel.quantised->layout;
        if (i > 0 && can_share_input(job - 1, job))
            job->x = job[-1].x;
        else if (job->form || (job->is_batch && piece_count(job) > 1))
            prepare_input(math, scope, job);
    }
    return plans;
}

#endif
