/* Trials of the kernels that read a file's bytes. */
#include "tests/support/trial.h"

#include "base/text.h"
#include "kernels/scans.h"
#include "producer/sample_payload.h"
#include "reference/codecs/layout.h"

static void try_fold(trial *t, const uint8_t *end, size_t words)
{
    const uint8_t *const data = end - 8 * words;

    if (cf_scans_of(&t->fast.ops)->fold64(data, words) != cf_scans_of(&t->reference.ops)->fold64(data, words))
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
        if (cf_scans_of(&t->fast.ops)->peak16(data, count, stride, width) != peak)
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

cf_payload trial_sample(trial *t, const cf_dtype *dtype, size_t rows, size_t cols, trial_guard guard)
{
    cf_grow_to_fit(dtype, &rows, &cols);

    cf_payload payload = cf_payload_sample(t->scope, dtype, rows, cols, &t->random);
    payload.data = trial_guarded(t, payload.data, payload.size, guard);
    t->subject = cf_sprintf(t->scope, "%s [%zu, %zu]", dtype->name, rows, (size_t)payload.cols);
    return payload;
}

/* Half of its scales and float weights become zeros, subnormals, infinities, NaNs or any other bits. */
static void spoil(trial *t, const cf_payload *payload)
{
    static const uint16_t extremes[] = {0, 1, 0x7f, 0x3ff, 0x7bff, 0x7c00, 0x7c01, 0x7e00, 0x7f80, 0x7fc1};
    const cf_dtype *const dtype = payload->dtype;
    const cf_halves halves =
        dtype->halves ? dtype->halves(payload, 0, cf_payload_elements(payload)) : (cf_halves){0};

    for (size_t at = dtype->scale_at; dtype->odd_scale_bytes && at < payload->size; at += dtype->block_bytes)
        cf_random_fill(&t->random, (uint8_t *)payload->data + at, dtype->odd_scale_bytes);
    for (const cf_half_run *run = halves.runs; run < halves.runs + CF_COUNT(halves.runs); run++) {
        for (size_t i = 0; i < run->count * run->width; i++) {
            const uint64_t dice = cf_random_next(&t->random);
            const uint16_t extreme = extremes[(dice >> 32) % CF_COUNT(extremes)] | (dice & 0x8000);

            if (dice & 1)
                cf_store_u16((uint8_t *)payload->data + cf_half_at(run, i),
                             dice & 2 ? extreme : (uint16_t)(dice >> 16));
        }
    }
}

static void try_decoding(trial *t, const cf_payload *payload)
{
    const size_t elements = cf_payload_elements(payload);
    float *const expected = CF_NEW(t->scope, float, elements);
    float *const end = trial_floats(t, elements, 1) + elements;

    payload->dtype->decode(expected, payload, 0, elements);
    for (int i = 0; i < 8; i++) {
        const size_t first = i < 1 ? 0 : cf_random_below(&t->random, elements);
        const size_t count = i < 2 ? elements - first : cf_random_below(&t->random, elements - first);

        t->threaded.ops.decode(&t->threaded.ops, end - count, payload, first, count);
        trial_expect_same(t, expected + first, end - count, count);
    }
}

void trial_each_dtype(trial *t, void (*body)(trial *, const cf_dtype *))
{
    for (size_t i = 0; cf_dtype_at(i); i++) {
        if (!cf_dtype_at(i)->decode || cf_dtype_at(i) == &cmf_u32 ||
            cf_dtype_at(i) == &cmf_u64) /* no weights */
            continue;
        if (!t->isa.kernels->has_kernel(cf_dtype_at(i)))
            cf_fail(CF_INVALID, "%s has no kernel in kernels/simd/dtypes.h", cf_dtype_at(i)->name);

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
            trial_sample(t, dtype, shapes[i / 2][0], shapes[i / 2][1], i % 2 ? GUARD_BEFORE : GUARD_AFTER);

        try_decoding(t, &payload);
        spoil(t, &payload);
        try_decoding(t, &payload);
    }
}

void trial_decoders(trial *t)
{
    trial_each_dtype(t, try_decoder);

    const cf_payload threaded = trial_sample(t, &cmf_q4_block, 301, 1001, GUARD_AFTER);
    try_decoding(t, &threaded);
}
