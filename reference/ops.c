#include "reference/ops.h"

#include "reference/codecs/rounding.h"

static void for_each(const cf_ops *ops, size_t count, cf_loop_body *body, void *arg)
{
    (void)ops;
    for (size_t i = 0; i < count; i++)
        body(arg, i, 0);
}

static uint32_t crc32c(uint32_t crc, const uint8_t *data, size_t size)
{
    crc = ~crc;
    for (size_t i = 0; i < size; i++) {
        crc ^= data[i];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0x82f63b78 : 0);
    }
    return ~crc;
}

static uint64_t fold64(const uint8_t *data, size_t words)
{
    uint64_t fold = 0;

    for (size_t i = 0; i < words; i++)
        fold ^= cf_fmix64(cf_load_u64(data + 8 * i));
    return fold;
}

static uint16_t peak16(const uint8_t *data, size_t count, size_t stride, size_t width)
{
    uint64_t peak = 0;

    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < width; j++)
            peak = cf_max(peak, cf_load_u16(data + i * stride + 2 * j) & 0x7fff);
    return (uint16_t)peak;
}

static void decode(const cf_ops *ops, float *out, const cf_payload *payload, uint64_t first, uint64_t count)
{
    (void)ops;
    payload->dtype->decode(out, payload, first, count);
}

static void spread_peaks(float *out, const float *values, size_t count, size_t run, float factor, float least)
{
    for (size_t first = 0; first < count; first += run) {
        const size_t length = cf_min(run, count - first);
        const float bound = cf_larger(cf_peak(values + first, length) * factor, least);

        for (size_t i = first; i < first + length; i++)
            out[i] = bound;
    }
}

cf_ops cf_reference_ops(void)
{
    return (cf_ops){
        .threads = 1,
        .for_each = for_each,
        .crc32c = crc32c,
        .fold64 = fold64,
        .peak16 = peak16,
        .decode = decode,
        .add_errors = cf_errors_add,
        .spread_peaks = spread_peaks,
    };
}
