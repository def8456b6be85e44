/* Trials of the kernels that read a file's bytes. */
#include "tests/support/trial.h"

#include "base/text.h"
#include "reference/codecs/layout.h"

#include <math.h>

static void try_fold(trial *t, const uint8_t *end, size_t words)
{
    const uint8_t *const data = end - 8 * words;

    if (t->fast.ops.fold64(data, words) != t->reference.ops.fold64(data, words))
        cf_fail(CF_INVALID, "%s: fold64 is wrong for %zu words", t->isa.name, words);
}

/* The peak is put in each record in turn, and greater numbers lie between the records. */
static void try_peak(trial *t, uint8_t *end, size_t count, size_t stride, size_t width)
{
    const size_t size = (count - 1) * stride + 2 * width;
    uint8_t *const data = memset(end - size, 0xff, size);

    for (size_t i = 0; i < count * width; i++)
        cf_store_u16(data + i / width * stride + i % width * 2, cf_random_next(&t->random) & 0xbfff);
    for (size_t i = 0; i < count; i++) {
        const uint16_t peak = (uint16_t)(0x4000 + i);

        cf_store_u16(data + i * stride + i % width * 2, (uint16_t)(peak | i % 2 << 15));
        if (t->fast.ops.peak16(data, count, stride, width) != peak)
            cf_fail(CF_INVALID, "%s: peak16 misses record %zu of %zu, stride %zu", t->isa.name, i, count,
                    stride);
    }
}

void trial_checksums(trial *t)
{
    static const size_t records[][2] = {{2, 1},  {4, 1},  {6, 1},  {9, 1},   {18, 1},
                                        {20, 2}, {22, 1}, {34, 1}, {144, 2}, {160, 16}};
    static const size_t counts[] = {1, 31, 32, 33, 130};
    enum { SIZE = 130 * 160 };
    uint8_t *const bytes = trial_guarded(t, CF_NEW(t->scope, uint8_t, SIZE), SIZE, GUARD_AFTER);

    cf_random_fill(&t->random, bytes, SIZE);
    for (size_t words = 0; words < 70; words++)
        try_fold(t, bytes + SIZE - words % 3, words);
    for (size_t i = 0; i < CF_COUNT(records); i++)
        for (size_t j = 0; j < CF_COUNT(counts); j++)
            try_peak(t, bytes + SIZE, counts[j], records[i][0], records[i][1]);
}

/* The width is rounded up where the dtype needs whole groups. */
static cf_payload sample(trial *t, const cf_dtype *dtype, size_t rows, size_t cols, trial_guard guard)
{
    cf_payload payload =
        cf_payload_sample(t->scope, dtype, rows,
                          dtype->shape == CF_SHAPE_GROUPS ? cf_round_up(cols, CF_GROUP) : cols, &t->random);

    payload.data = trial_guarded(t, payload.data, payload.size, guard);
    t->subject = cf_sprintf(t->scope, "%s [%zu, %zu]", dtype->name, rows, (size_t)payload.cols);
    return payload;
}

/* Half of its scales and float weights become zeros, subnormals, infinities, NaNs or any other bits. */
static void spoil(trial *t, const cf_payload *payload)
{
    static const uint16_t extremes[] = {0, 1, 0x7f, 0x3ff, 0x7bff, 0x7c00, 0x7c01, 0x7e00, 0x7f80, 0x7fc1};
    const cf_halves halves = payload->dtype->halves
                                 ? payload->dtype->halves(payload, 0, cf_payload_elements(payload))
                                 : (cf_halves){0};

    for (const cf_half_run *run = halves.runs; run < halves.runs + CF_COUNT(halves.runs); run++) {
        for (size_t i = 0; i < run->count * run->width; i++) {
            const uint64_t dice = cf_random_next(&t->random);
            const uint16_t extreme = extremes[(dice >> 32) % CF_COUNT(extremes)] | (dice & 0x8000);

            if (dice & 1)
                cf_store_u16((uint8_t *)payload->data + run->offset + i / run->width * run->stride +
                                 i % run->width * 2,
                             dice & 2 ? extreme : (uint16_t)(dice >> 16));
        }
    }
}

static void try_decoding(trial *t, const cf_payload *payload)
{
    const size_t elements = cf_payload_elements(payload);
    float *const expected = CF_NEW(t->scope, float, elements), *const end =
                                                                   trial_floats(t, elements, 1) + elements;

    payload->dtype->decode(expected, payload, 0, elements);
    for (int i = 0; i < 8; i++) {
        const size_t first = i < 1 ? 0 : cf_random_below(&t->random, elements);
        const size_t count = i < 2 ? elements - first : cf_random_below(&t->random, elements - first);

        t->threaded.ops.decode(&t->threaded.ops, end - count, payload, first, count);
        trial_expect_same(t, expected + first, end - count, count);
    }
}

static void for_each_dtype(trial *t, void (*body)(trial *, const cf_dtype *))
{
    for (size_t i = 0; cf_dtype_at(i); i++) {
        if (!cf_dtype_at(i)->decode)
            continue;
        if (!t->isa.kernels->has_twin(cf_dtype_at(i)))
            cf_fail(CF_INVALID, "%s has no twin in kernels/simd/twins.h", cf_dtype_at(i)->name);

        trial own = *t;
        own.scope = cf_scope_new(t->scope);
        body(&own, cf_dtype_at(i));
        cf_scope_free(own.scope);
    }
}

static void try_decoder(trial *t, const cf_dtype *dtype)
{
    static const size_t shapes[][2] = {{1, 1},   {50, 31}, {50, 32},  {41, 33}, {7, 255},
                                       {6, 256}, {5, 257}, {1, 1504}, {3, 4097}};

    for (size_t i = 0; i < 2 * CF_COUNT(shapes); i++) {
        const cf_payload payload =
            sample(t, dtype, shapes[i / 2][0], shapes[i / 2][1], i % 2 ? GUARD_BEFORE : GUARD_AFTER);

        try_decoding(t, &payload);
        spoil(t, &payload);
        try_decoding(t, &payload);
    }
}

void trial_decoders(trial *t)
{
    for_each_dtype(t, try_decoder);

    const cf_payload threaded = sample(t, &cmf_q4_block, 301, 1001, GUARD_AFTER);
    try_decoding(t, &threaded);
}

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
            const float *const x = product->x + token * cols;
            double sum = 0, magnitude = 0, weight = 0, peak = 0;

            for (size_t c = 0; c < cols; c++) {
                sum += (double)row[c] * x[c];
                magnitude += fabs((double)row[c] * x[c]);
                weight += fabsf(row[c]) + floor;
                peak = fabsf(x[c]) > peak ? fabsf(x[c]) : peak;
            }
            trial_expect_near(t, token * rows + r, sum, product->out[token * rows + r],
                              (double)(cols + 64) * TRIAL_ROUNDING * magnitude + step * peak * weight);
        }
    }
}

static cf_product multiplied(trial *t, const cf_math *math, const cf_payload *weights, const float *x,
                             size_t tokens)
{
    const cf_product product = {weights, x, trial_floats(t, tokens * weights->rows, 1), tokens};

    math->multiply(math, t->scope, &product, 1);
    return product;
}

static void try_product(trial *t, const cf_payload *weights, size_t tokens)
{
    float *const x = trial_floats(t, tokens * weights->cols, 3);
    const cf_product product = multiplied(t, &t->fast, weights, x, tokens);
    const float *const last = product.out + (tokens - 1) * weights->rows;
    float *const last_x = x + (tokens - 1) * weights->cols;

    check_product(t, &product);
    trial_expect_same(t, product.out, multiplied(t, &t->threaded, weights, x, tokens).out,
                      tokens * weights->rows);
    if (tokens <= CF_SMALL_BATCH)
        trial_expect_same(t, last, multiplied(t, &t->fast, weights, last_x, 1).out, weights->rows);

    last_x[weights->cols / 2] = NAN;
    t->fast.multiply(&t->fast, t->scope, &product, 1);
    for (size_t r = 0; r < weights->rows; r++)
        trial_expect_same(t, &(float){NAN}, last + r, 1);
}

static void try_dtype_products(trial *t, const cf_dtype *dtype)
{
    static const size_t shapes[][3] = {{3, 5, 1},    {3, 5, 7},    {67, 96, 4},  {67, 96, 15},
                                       {17, 301, 2}, {17, 301, 5}, {5, 1312, 1}, {5, 1312, 6}};

    for (size_t i = 0; i < CF_COUNT(shapes); i++) {
        const cf_payload weights = sample(t, dtype, shapes[i][0], shapes[i][1], GUARD_AFTER);

        try_product(t, &weights, shapes[i][2]);
    }
}

/* Codes of -128, or Q6_K's -32 times -128, against activations that are all at their limit. */
static void try_greatest_sums(trial *t)
{
    const cf_payload q8 = sample(t, &cmf_q8_row, 2, 256, GUARD_AFTER),
                     q6 = sample(t, &p64_q6_k, 2, 256, GUARD_AFTER);
    float *const x = trial_floats(t, 6 * 256, 1);

    memset((uint8_t *)q8.data, 0x80, 256);
    memset((uint8_t *)q6.data, 0, 192);
    memset((uint8_t *)q6.data + 192, 0x80, 16);
    for (size_t i = 0; i < 6 * 256; i++)
        x[i] = -1;
    for (size_t i = 0; i < 4; i++) {
        const cf_product product = multiplied(t, &t->fast, i % 2 ? &q8 : &q6, x, i < 2 ? 1 : 6);

        check_product(t, &product);
    }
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
        weights[i] = sample(t, dtypes[i], tokens == 1 ? 2000 : 8, 64, GUARD_AFTER);
        products[i] = (cf_product){&weights[i], x, trial_floats(t, tokens * weights[i].rows, 1), tokens};
    }
    t->subject = "several products";
    t->threaded.multiply(&t->threaded, t->scope, products, CF_COUNT(products));
    for (size_t i = 0; i < CF_COUNT(products); i++) {
        check_product(t, &products[i]);
        trial_expect_same(t, multiplied(t, &t->fast, &weights[i], x, tokens).out, products[i].out,
                          tokens * weights[i].rows);
    }
}

void trial_products(trial *t)
{
    for_each_dtype(t, try_dtype_products);
    try_greatest_sums(t);
    try_several_products(t, 1);
    try_several_products(t, 521);

    const cf_payload wide = sample(t, &cmf_q1s, 2, 4160, GUARD_AFTER);
    try_product(t, &wide, 1);
}
