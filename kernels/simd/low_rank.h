/* Products with blr, by its factors: each path adds h * U (l * V (g * x)). Decoding a weight would cost as
 * much as the rank. */
#ifndef CF_KERNELS_SIMD_LOW_RANK_H
#define CF_KERNELS_SIMD_LOW_RANK_H

#include "kernels/simd/dtypes.h"

/* Adds each token's x times the f16 factors, place by place. */
static void add_scaled(cf_scope *scope, float *restrict out, const float *x, const uint8_t *halves,
                       size_t width, size_t tokens)
{
    float *const factors = cf_alloc_unset(scope, width, sizeof *factors);

    decode_plain(load_f16, 2, factors, halves, width);
    for (size_t t = 0; t < tokens; t++)
#pragma omp simd
        for (size_t i = 0; i < width; i++)
            out[t * width + i] += x[t * width + i] * factors[i];
}

static const float *scale_and_multiply(const cf_math *math, cf_scope *scope, const cf_product *whole,
                                       cf_payload signs, const uint8_t *halves, const float *x)
{
    float *const scaled = CF_NEW(scope, float, whole->tokens *signs.cols);
    float *const out = cf_alloc_unset(scope, whole->tokens * signs.rows, sizeof *out);

    signs.size = signs.rows * signs.cols / 8;
    add_scaled(scope, scaled, x, halves, signs.cols, whole->tokens);
    math->multiply(math, scope, &(cf_product){&signs, scaled, out, whole->tokens, whole->is_exact}, 1);
    return out;
}

static void multiply_low_rank(const cf_math *math, cf_scope *scope, const cf_product *product)
{
    const size_t rows = product->weights->rows, cols = product->weights->cols;
    cf_blr_path paths[CF_BLR_MOST_PATHS];
    const size_t path_count = cf_blr_paths(product->weights, paths);

    memset(product->out, 0, product->tokens * rows * sizeof(float));
    for (const cf_blr_path *p = paths; p < paths + path_count; p++) {
        CF_SCRATCH(own, scope);
        const cf_payload v = {&blr_v, p->v, .rows = p->rank, .cols = cols};
        const cf_payload u = {&blr_u, p->u, .rows = rows, .cols = p->rank};
        const float *const inner = scale_and_multiply(math, own, product, v, p->g, product->x);

        add_scaled(own, product->out, scale_and_multiply(math, own, product, u, p->l, inner), p->h, rows,
                   product->tokens);
    }
}

#endif
