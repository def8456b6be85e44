/* How a product is to be done, and its activations in the form that this needs. */
#ifndef CF_KERNELS_SIMD_PLAN_H
#define CF_KERNELS_SIMD_PLAN_H

#include "kernels/simd/decode.h"
#include "kernels/simd/elementwise.h"

typedef struct {
    cf_product product;
    dtype_kernel kernel;
    input_form form;
    prepared_input x; /* no pieces where x is read as it is, and no residuals unless the form is integer */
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
static bool suits_integers(const dtype_kernel *row, const cf_payload *weights)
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

static input_form form_for(const dtype_kernel *row, const cf_product *product)
{
    const cf_payload *const weights = product->weights;

    /* For a batch, floats are quicker than refining every group. */
    if (!suits_integers(row, weights) || (row->quantised->layout->is_coarse && is_batch(product)))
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
           a->product.precise_tokens == b->product.precise_tokens &&
           a->product.weights->cols == b->product.weights->cols && a->x.rounded.pieces &&
           is_same_form(&a->form, &b->form);
}

static void arrange(const plan *job, quantised_input x, size_t token)
{
    const size_t octets = cf_ceil_div(job->product.weights->cols, CF_GROUP) / OCTET;

    for (size_t i = 0, at = token; x.arranged && i < octets; i++, at += job->product.tokens)
        job->kernel.quantised->arrange(&x.arranged[at], &x.pieces[at]);
}

static void prepare_token(const plan *job, size_t token)
{
    const size_t cols = job->product.weights->cols, width = piece_columns(&job->form),
                 tokens = job->product.tokens;
    const float *const row = cf_floats(job->product.x) + token * cols;
    piece *const pieces = job->x.rounded.pieces;

    for (size_t first = 0, at = token; first < cols; first += width, at += tokens)
        make_piece(&pieces[at], row, first, cf_min(width, cols - first), &job->form);
    if (!job->form.is_integer)
        return;

    const bool is_precise = token < job->product.precise_tokens;
    const float limit =
        is_precise ? 0 : outstanding_scale(pieces + token, tokens, cf_ceil_div(cols, CF_GROUP));
    for (size_t first = 0, at = token; first < cols; first += width, at += tokens)
        job->x.refined[at] = refine_piece(&job->x.residuals.pieces[at], &pieces[at], row, first,
                                          cf_min(width, cols - first), limit, &job->form);
    arrange(job, job->x.rounded, token);
    if (is_precise)
        arrange(job, job->x.residuals, token);
}

static void prepare_tokens(const void *job, size_t first, size_t end)
{
    for (size_t token = first; token < end; token++)
        prepare_token(job, token);
}

static void prepare_input(const cf_math *math, cf_scope *scope, plan *job)
{
    const size_t count = piece_count(job) * job->product.tokens;

    /* In one block: after several large ones, malloc would give their pages back at every product. */
    piece *const pieces = cf_alloc_unset(scope, count, (job->form.is_integer ? 2 : 1) * sizeof(piece));

    job->x.rounded.pieces = memset(pieces, 0, count * sizeof(piece));
    if (job->form.is_integer) {
        job->x.residuals.pieces = pieces + count;
        job->x.refined = CF_NEW(scope, group_set, count);
    }
    if (job->form.bytes)
        job->x.rounded.arranged = cf_alloc_unset(scope, count, sizeof(arranged_piece));
    if (job->form.bytes && job->product.precise_tokens > 0)
        job->x.residuals.arranged = cf_alloc_unset(scope, count, sizeof(arranged_piece));
    share_ranges(math, job->product.tokens, job->product.weights->cols, prepare_tokens, job);
}

static plan *make_plans(const cf_math *math, cf_scope *scope, const cf_product *products, size_t count)
{
    plan *const plans = CF_NEW(scope, plan, count);

    for (size_t i = 0; i < count; i++) {
        const cf_product *const product = &products[i];
        plan *const job = &plans[i];

        *job = (plan){*product, .kernel = kernel_of(product->weights->dtype)};
        job->form = form_for(&job->kernel, product);
        if (job->form.is_integer && job->kernel.quantised->layout->is_coarse) /* see residuals.h */
            job->product.precise_tokens = product->tokens;
        if (i > 0 && can_share_pieces(job - 1, job))
            job->x = job[-1].x;
        else if (job->form.is_integer || is_batch(product))
            prepare_input(math, scope, job);
    }
    return plans;
}

#endif
