/* Every dtype's payload check and decoder: what passes decodes wholly in bounds, from any element on, and the
 * fast decoder gives the reference's bits. Products with it stay in bounds too. The input is a row of the
 * dtype table, a shape, and a payload. */
#include "fuzz/properties.h"
#include "kernels/isa.h"
#include "kernels/math.h"
#include "producer/sample_payload.h"

#include <math.h>

enum { ROW, ROWS, COLS, START = COLS + 2, PAYLOAD, LARGEST_SEED = 2048 };

static void assert_same(const float *want, const float *got, size_t count)
{
    for (size_t i = 0; i < count; i++)
        FUZZ_ASSERT(cf_load_u32(&want[i]) == cf_load_u32(&got[i]) || (isnan(want[i]) && isnan(got[i])));
}

/* Not decodable if the input names no dtype. */
static cf_payload checked_payload(cf_scope *scope, cf_report *report, cf_span input)
{
    if (input.size < PAYLOAD || !cf_dtype_at(input.data[ROW]))
        return (cf_payload){0};

    cf_payload payload = {.dtype = cf_dtype_at(input.data[ROW]),
                          .data = input.data + PAYLOAD,
                          .size = input.size - PAYLOAD,
                          .rows = input.data[ROWS],
                          .cols = cf_load_u16(input.data + COLS),
                          .rank = 2};

    cf_payload_check(scope, report, &payload, cf_at(0, "payload"), PAYLOAD);
    return payload;
}

/* A token gets the same bits alone as in a small batch, whatever the scales. */
static void multiply(cf_scope *scope, const cf_math *math, const cf_payload *weights, const float *row,
                     bool is_exact)
{
    enum { BATCH = CF_SMALL_BATCH + 1 };
    float *const x = CF_NEW(scope, float, BATCH * weights->cols);
    cf_product products[] = {
        {weights, x, .tokens = 1}, {weights, x, .tokens = 2}, {weights, x, .tokens = BATCH}};

    memcpy(x, row, weights->cols * sizeof *x);
    for (size_t i = 0; i < CF_COUNT(products); i++) {
        products[i].out = CF_NEW(scope, float, products[i].tokens * weights->rows);
        products[i].is_exact = is_exact;
    }
    math->multiply(math, scope, products, CF_COUNT(products));
    assert_same(products[0].out, products[1].out, weights->rows);
}

static void run(cf_scope *scope, cf_span input)
{
    const cf_math math = cf_fast_math(1);
    const cf_ops fast = math.ops;
    cf_report *const report = cf_report_new(scope, "input");
    const cf_payload payload = checked_payload(scope, report, input);
    const size_t count = payload.rows * payload.cols;

    fuzz_note_clauses(report);
    if (!payload.is_decodable || count == 0)
        return;

    const size_t start = input.data[START] % count;
    const size_t length = (count - start) / (input.data[START] % 3 + 1);
    float *const want = CF_NEW(scope, float, count);
    float *const got = CF_NEW(scope, float, count);
    float *const part = CF_NEW(scope, float, length);

    payload.dtype->decode(want, &payload, 0, count);
    fast.decode(&fast, got, &payload, 0, count);
    assert_same(want, got, count);
    fast.decode(&fast, part, &payload, start, length);
    assert_same(want + start, part, length);
    payload.dtype->decode(part, &payload, start, length);
    assert_same(want + start, part, length);
    for (size_t at = 0; at < count; at += payload.cols)
        fast.decode(&fast, got + at, &payload, at, payload.cols);
    assert_same(want, got, count);
    if (input.data[START] % 4 == 0) /* they are the slowest part */
        multiply(scope, &math, &payload, want, input.data[START] % 2);
}

static void put_input(cf_buffer *input, size_t row, const cf_payload *payload)
{
    cf_buffer_append_uint(input, row, 1);
    cf_buffer_append_uint(input, payload->rows, 1);
    cf_buffer_append_uint(input, payload->cols, 2);
    cf_buffer_append_uint(input, payload->size, 1);
    cf_buffer_append(input, (cf_span){payload->data, payload->size});
}

/* A changed width or count changes the size that is due, and the size check would hide what comes of it. */
static void repair_size(cf_scope *scope, cf_buffer *input)
{
    cf_report *const report = cf_report_new(scope, "input");

    checked_payload(scope, report, cf_buffer_span(input));

    const cf_finding *const fault = cf_report_worst(report);
    if (!fault || fault->clause != CMF_PAYLOAD_SIZE || fault->allowed > LARGEST_SEED)
        return;
    cf_buffer_extend(input, fault->allowed);
    input->size = PAYLOAD + fault->allowed;
}

/* A new shape needs a payload of just the right size, which byte mutation seldom makes. */
static void mutate(fuzz_mutator *m, cf_buffer *input)
{
    const size_t row = cf_random_below(&m->random, UINT8_MAX);
    const cf_dtype *const dtype = cf_dtype_at(row);

    if (!dtype || !dtype->decode) {
        fuzz_mutate_bytes(m, input);
        if (row % 2 == 0)
            repair_size(m->scope, input);
        return;
    }
    const uint64_t rows = 1 + cf_random_below(&m->random, 5);
    const uint64_t cols =
        cf_round_up(1 + cf_random_below(&m->random, 600), dtype->shape == CF_SHAPE_GROUPS ? CF_GROUP : 1);
    const cf_payload payload = cf_payload_sample(m->scope, dtype, rows, cols, &m->random);

    input->size = 0;
    put_input(input, row, &payload);
}

static void seed(cf_scope *scope, const fuzz_sample *sample, fuzz_seeds *seeds)
{
    if (!sample->container || !sample->container->is_accepted || sample->container->tensors.count == 0)
        return;

    const cf_payload *const payload = &sample->container->tensors.items[0].payload;
    for (size_t row = 0; cf_dtype_at(row) && payload->size <= LARGEST_SEED; row++)
        if (cf_dtype_at(row) == payload->dtype) {
            cf_buffer input = {.scope = scope};

            put_input(&input, row, payload);
            fuzz_add_seed(seeds, cf_buffer_span(&input));
        }
}

const fuzz_target fuzz_target_decoders = {"decoders", .run = run, .mutate = mutate, .seed = seed};
