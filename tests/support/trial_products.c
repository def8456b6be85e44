/* Trials of products, against sums in double over the reference's decoded weights. */
#include "tests/support/trial.h"

#include "base/half.h"
#include "base/text.h"
#include "reference/codecs/layout.h"

#include <math.h>

static double largest_magnitude(const float *x, size_t count)
{
    double largest = 0;

    for (size_t i = 0; i < count; i++)
        largest = fmax(largest, fabsf(x[i]));
    return largest;
}

/* Each term errs by its share of the sum's roundings. Against quantised weights, an activation also errs by
 * half a step of 14 bits, the fewest that any dtype gets. That is no more than the largest activation's step;
 * with column factors, which are folded in first, the largest weight stands in for the term's own. */
static void check_product(trial *t, const cf_product *product)
{
    const cf_payload *const weights = product->weights;
    const size_t rows = weights->rows, cols = weights->cols;
    const double step = weights->dtype->is_quantised ? 0.5 / 16383 : 0;
    float *const row = CF_NEW(t->scope, float, cols);

    for (size_t r = 0; r < rows; r++) {
        weights->dtype->decode(row, weights, r * cols, cols);

        const double floor = weights->dtype == &cmf_q8_2f ? largest_magnitude(row, cols) : 0;
        for (size_t token = 0; token < product->tokens; token++) {
            const float *const x = cf_floats(product->x) + token * cols;
            double sum = 0, magnitude = 0, weight = 0, peak = 0;

            for (size_t c = 0; c < cols; c++) {
                sum += (double)row[c] * x[c];
                magnitude += fabs((double)row[c] * x[c]);
                weight += fabsf(row[c]) + floor;
                peak = fabsf(x[c]) > peak ? fabsf(x[c]) : peak;
            }
            trial_expect_near(t, token * rows + r, sum, cf_floats(product->out)[token * rows + r],
                              (double)(cols + 64) * TRIAL_ROUNDING * magnitude + step * peak * weight);
        }
    }
}

static cf_product multiplied(trial *t, const cf_math *math, const cf_payload *weights, const float *x,
                             size_t tokens, bool is_exact)
{
    const cf_product product = {weights, x, trial_floats(t, tokens * weights->rows, 1), tokens, is_exact};

    math->multiply(math, t->scope, &product, 1);
    return product;
}

static void try_product(trial *t, const cf_payload *weights, size_t tokens)
{
    const bool is_exact = cf_random_below(&t->random, 4) == 0;
    float *const x = trial_floats(t, tokens * weights->cols, 3);
    const cf_product product = multiplied(t, &t->fast, weights, x, tokens, is_exact);
    const float *const last = cf_floats(product.out) + (tokens - 1) * weights->rows;
    float *const last_x = x + (tokens - 1) * weights->cols;

    check_product(t, &product);
    trial_expect_same(t, product.out, multiplied(t, &t->threaded, weights, x, tokens, is_exact).out,
                      tokens * weights->rows);
    /* In a larger batch, a token's bits depend on the few before it, and on no other. */
    if (tokens > CF_SMALL_BATCH + 1)
        trial_expect_same(t, last,
                          cf_floats(multiplied(t, &t->fast, weights, last_x - CF_SMALL_BATCH * weights->cols,
                                               CF_SMALL_BATCH + 1, is_exact)
                                        .out) +
                              CF_SMALL_BATCH * weights->rows,
                          weights->rows);
    if (tokens <= CF_SMALL_BATCH)
        trial_expect_same(t, last, multiplied(t, &t->fast, weights, last_x, 1, is_exact).out, weights->rows);

    last_x[weights->cols / 2] = NAN;
    t->fast.multiply(&t->fast, t->scope, &product, 1);
    for (size_t r = 0; r < weights->rows; r++)
        trial_expect_same(t, &(float){NAN}, last + r, 1);
}

static void try_dtype_products(trial *t, const cf_dtype *dtype)
{
    static const size_t shapes[][3] = {{3, 5, 1},    {3, 5, 7},    {67, 96, 4},  {67, 96, 15}, {17, 301, 2},
                                       {17, 301, 5}, {5, 1312, 1}, {5, 1312, 6}, {9, 512, 3},  {1, 2048, 1}};

    for (size_t i = 0; i < 2 * CF_COUNT(shapes); i++) {
        const size_t *const shape = shapes[i / 2];
        const cf_payload weights =
            trial_sample(t, dtype, shape[0], shape[1], i % 2 ? GUARD_BEFORE : GUARD_AFTER);

        try_product(t, &weights, shape[2]);
    }
}

/* Every bit of the codes is set, then clear, against activations that are all at one limit, then the other.
 */
static void try_extreme_codes(trial *t, const cf_dtype *dtype)
{
    enum { ROWS = 3, COLS = 512, TOKENS = CF_SMALL_BATCH + 1 };
    const cf_payload weights = trial_sample(t, dtype, ROWS, COLS, GUARD_AFTER);
    uint8_t *const bytes = (uint8_t *)weights.data;
    float *const x = trial_floats(t, (size_t)TOKENS * COLS, 1);

    if (!dtype->is_quantised || dtype->has_inner_structure || dtype == &p64_ternary)
        return;

    const uint8_t *const sound = trial_guarded(t, bytes, weights.size, GUARD_AFTER);
    const cf_halves halves = dtype->halves(&weights, 0, (uint64_t)ROWS * COLS);
    for (int round = 0; round < 8; round++) {
        memset(bytes, round % 2 ? 0 : 0xff, cf_blocks_size(&weights));
        for (size_t at = dtype->scale_at; dtype->odd_scale_bytes && at < weights.size;
             at += dtype->block_bytes)
            memcpy(bytes + at, sound + at, dtype->odd_scale_bytes);
        for (const cf_half_run *run = halves.runs; run < halves.runs + CF_COUNT(halves.runs); run++)
            for (size_t i = 0; i < run->count * run->width; i++)
                memcpy(bytes + cf_half_at(run, i), sound + cf_half_at(run, i), 2);
        for (size_t i = 0; i < (size_t)TOKENS * COLS; i++)
            x[i] = round / 2 % 2 ? 1 : -1;

        const cf_product product = multiplied(t, &t->fast, &weights, x, round < 4 ? 1 : TOKENS, false);
        check_product(t, &product);
    }
}

/* Within the bounds of the kernels' estimate, at them, and far past them.  */
static void try_steep_ladders(trial *t, const cf_dtype *dtype)
{
    static const float ladders[][2] = {{-59, 1.99f}, {59, -1.99f}, {-59, -1.5f}, {40, 1.99f},   {-60, 2},
                                       {-120, 6},    {-200, 9},    {100, -7},    {-INFINITY, 1}};
    const cf_payload weights = trial_sample(t, dtype, CF_COUNT(ladders), 2144, GUARD_AFTER);

    for (size_t i = 0; i < 2 * CF_COUNT(ladders); i++)
        cf_store_u16((uint8_t *)weights.data + cf_ladder_at(&weights, i / 2) + i % 2 * 2,
                     cf_f32_to_f16(ladders[i / 2][i % 2]));
    try_product(t, &weights, 1);
    try_product(t, &weights, 6);
}

/* The root mean square of the last token's errors, over that of its sums. */
static double relative_error(trial *t, const cf_product *product)
{
    const size_t rows = product->weights->rows, cols = product->weights->cols, token = product->tokens - 1;
    float *const row = CF_NEW(t->scope, float, cols);
    double errors = 0, sums = 0;

    t->fast.multiply(&t->fast, t->scope, product, 1);
    for (size_t r = 0; r < rows; r++) {
        double sum = 0;

        product->weights->dtype->decode(row, product->weights, r * cols, cols);
        for (size_t c = 0; c < cols; c++)
            sum += (double)row[c] * cf_floats(product->x)[token * cols + c];
        errors += pow(cf_floats(product->out)[token * rows + r] - sum, 2);
        sums += sum * sum;
    }
    return sqrt(errors / sums);
}

/* Rounding to 16 bits leaves an error of 1.5e-5 or more. Refining leaves that of floats, which is under 1e-6.
 */
static void try_refining(trial *t, const cf_dtype *dtype)
{
    enum { TOKENS = 9 };
    const cf_payload weights = trial_sample(t, dtype, 70, 608, GUARD_AFTER);
    const size_t cols = weights.cols;
    float *const x = trial_floats(t, TOKENS * cols, 1), *const last = x + (TOKENS - 1) * cols;
    float *const out = trial_floats(t, TOKENS * weights.rows, 1);
    const cf_product batch = {&weights, x, out, TOKENS, false};

    trial_expect_near(t, 0, 0, relative_error(t, &(cf_product){&weights, x, out, 2, false}), 3e-6);
    trial_expect_near(t, 1, 0, relative_error(t, &(cf_product){&weights, x, out, TOKENS, true}), 3e-6);
    if (dtype->is_quantised && dtype->block_bytes > 0 && 8 * dtype->block_bytes < 3 * dtype->block_elements)
        trial_expect_near(t, 4, 0, relative_error(t, &batch), 3e-6);
    for (size_t c = 0; c < cols; c++) /* nearly an earlier token */
        last[c] = last[c] / 64 + (last - CF_SMALL_BATCH * cols)[c];
    trial_expect_near(t, 2, 0, relative_error(t, &batch), 3e-6);
    memcpy(last, x, cols * sizeof *x);
    last[40] = last[300] = last[cols - 1] = 3000;
    trial_expect_near(t, 3, 0, relative_error(t, &batch), 3e-6);
}

/* The second outlier is put in the place of the first, which it then replaces. */
static void try_repeated_outliers(trial *t)
{
    cf_payload q1s = trial_sample(t, &cmf_q1s, 8, 256, GUARD_AFTER),
               q1t = trial_sample(t, &cmf_q1t, 8, 256, GUARD_AFTER);

    cf_store_u32((uint8_t *)q1s.data + cf_q1s_entries_at(&q1s) + CF_Q1S_ENTRY, 0);
    cf_store_u16((uint8_t *)q1t.data + cf_dtype_size(&cmf_q1t, 8, 256) + CF_Q1T_ENTRY, 0);
    cf_payload_index(t->scope, &q1s);
    try_product(t, &q1s, 2);
    try_product(t, &q1t, 2);
}

/* Codes of -128, or Q6_K's -32 times -128, against activations that are all at their limit. */
static void try_greatest_sums(trial *t)
{
    const cf_payload q8 = trial_sample(t, &cmf_q8_row, 2, 256, GUARD_AFTER),
                     q6 = trial_sample(t, &p64_q6_k, 2, 256, GUARD_AFTER);
    float *const x = trial_floats(t, 6 * 256, 1);

    memset((uint8_t *)q8.data, 0x80, 256);
    memset((uint8_t *)q6.data, 0, 192);
    memset((uint8_t *)q6.data + 192, 0x80, 16);
    for (size_t i = 0; i < 6 * 256; i++)
        x[i] = -1;
    for (size_t i = 0; i < 4; i++) {
        const cf_product product = multiplied(t, &t->fast, i % 2 ? &q8 : &q6, x, i < 2 ? 1 : 6, 0);

        check_product(t, &product);
    }
}

/* Samples have a rank of 24 at most, which does not fill a group. */
static void try_rank(trial *t, size_t rows, size_t cols, uint32_t rank)
{
    cf_payload weights = {&cmf_blr, .size = cf_blr_size(rows, cols, rank, 1), .rows = rows, .cols = cols};
    uint8_t *const bytes = CF_NEW(t->scope, uint8_t, weights.size);
    cf_blr_path paths[CF_BLR_MOST_PATHS];

    cf_random_fill(&t->random, bytes, weights.size);
    cf_blr_store_head(bytes, &weights, rank, 1);
    weights.data = trial_guarded(t, bytes, weights.size, GUARD_AFTER);
    cf_blr_paths(&weights, paths);
    for (uint8_t *half = (uint8_t *)paths->h; half < paths->u; half += 2)
        cf_store_u16(half, cf_f32_to_f16(cf_random_unit(&t->random)));
    t->subject = cf_sprintf(t->scope, "blr of rank %u", (unsigned)rank);
    try_product(t, &weights, 2);
    try_product(t, &weights, 6);
}

/* Neighbours that share x, of dtypes that need it in different forms, with more tokens than one turn takes.
 */
static void try_several_products(trial *t, size_t tokens)
{
    const cf_dtype *const dtypes[] = {&p64_q4_0,  &p64_q8_0,   &p64_q4_1, &cmf_q8_2f,
                                      &cmf_q8_2f, &cmf_q8_row, &cmf_f16};
    const float *const x = trial_floats(t, tokens * 64, 1);
    cf_payload weights[CF_COUNT(dtypes)];
    cf_product products[CF_COUNT(dtypes)];

    for (size_t i = 0; i < CF_COUNT(dtypes); i++) {
        weights[i] = trial_sample(t, dtypes[i], tokens == 1 ? 2000 : 8, 64, GUARD_AFTER);
        products[i] = (cf_product){&weights[i], x, trial_floats(t, tokens * weights[i].rows, 1), tokens, 0};
    }
    t->subject = "several products";
    t->threaded.multiply(&t->threaded, t->scope, products, CF_COUNT(products));
    for (size_t i = 0; i < CF_COUNT(products); i++) {
        check_product(t, &products[i]);
        trial_expect_same(t, multiplied(t, &t->fast, &weights[i], x, tokens, 0).out, products[i].out,
                          tokens * weights[i].rows);
    }
}

void trial_products(trial *t)
{
    trial_each_dtype(t, try_dtype_products);
    trial_each_dtype(t, try_extreme_codes);
    trial_each_dtype(t, try_refining);
    try_steep_ladders(t, &cmf_q4tp);
    try_steep_ladders(t, &cmf_q2tp);
    try_greatest_sums(t);
    try_repeated_outliers(t);
    try_rank(t, 67, 96, 40);
    try_rank(t, 64, 72, 64);
    try_rank(t, 264, 288, 264);
    try_several_products(t, 1);
    try_several_products(t, 521);

    const cf_payload wide = trial_sample(t, &cmf_q1s, 2, 4160, GUARD_AFTER);
    try_product(t, &wide, 1);
}
