#include "validator/stray_codes.h"

#include "reference/codecs/layout.h"

enum { Q1T_CODES_AT = 2, Q1T_CODE_BYTES = 7 };

/* The greatest byte, in a loop that compilers vectorise. */
static uint8_t greatest(const uint8_t *bytes, size_t count)
{
    enum { LANES = 64 };
    uint8_t lanes[LANES] = {0}, most = 0;
    size_t i = 0;

    for (; i + LANES <= count; i += LANES)
        for (int lane = 0; lane < LANES; lane++)
            lanes[lane] = bytes[i + lane] > lanes[lane] ? bytes[i + lane] : lanes[lane];
    for (int lane = 0; lane < LANES; lane++)
        most = lanes[lane] > most ? lanes[lane] : most;
    for (; i < count; i++)
        most = bytes[i] > most ? bytes[i] : most;
    return most;
}

static cf_occurrences find_in_ternary(const cf_payload *payload, uint64_t first, uint64_t end)
{
    const uint64_t from = CF_TERNARY_DIGITS_AT + cf_ceil_div(first, 5),
                   to = CF_TERNARY_DIGITS_AT + cf_ceil_div(end, 5);
    cf_occurrences found = {0};

    if (greatest(payload->data + from, to - from) < cf_trit_values(5))
        return found;
    for (uint64_t at = from; at < to; at++)
        if (payload->data[at] >= cf_trit_values(5))
            cf_occurs(&found, at);
    return found;
}

/* Tests a tile's code bytes at once: adding 256 less each one's limit carries out of any that is too large.
 */
static bool tile_has_stray(const uint8_t *tile)
{
    const uint64_t codes = cf_load_u64(tile + Q1T_CODES_AT - 1) >> 8, addends = 0xf70d0d0d0d0d0d;
    return ((codes + addends) ^ codes ^ addends) & 0x0101010101010100;
}

static cf_occurrences find_in_q1t(const cf_payload *payload, uint64_t first, uint64_t end)
{
    const uint64_t tile_size = cmf_q1t.block_bytes;
    cf_occurrences found = {0};

    for (uint64_t tile = first / CF_GROUP * tile_size; tile < end / CF_GROUP * tile_size; tile += tile_size) {
        if (!tile_has_stray(payload->data + tile))
            continue;
        for (uint64_t k = 0; k < Q1T_CODE_BYTES; k++)
            if (payload->data[tile + Q1T_CODES_AT + k] >= cf_trit_values(CF_GROUP - 5 * k))
                cf_occurs(&found, tile + Q1T_CODES_AT + k);
    }
    return found;
}

static cf_occurrences find_in_ladder(const cf_payload *payload, uint64_t first, uint64_t end)
{
    const unsigned used = cf_rung_bits_in_last_byte(payload->cols);
    const uint64_t begin = cf_rungs_at(payload, first / payload->cols),
                   stop = cf_rungs_at(payload, end / payload->cols);
    const uint64_t stride = cf_rung_bytes(payload->cols);
    cf_occurrences found = {0};

    for (uint64_t at = begin + stride - 1; used > 0 && at < stop; at += stride)
        if (payload->data[at] >> used != 0)
            cf_occurs(&found, at);
    return found;
}

cf_occurrences cf_find_stray_codes(const cf_payload *payload, uint64_t first, uint64_t count)
{
    if (payload->dtype == &p64_ternary)
        return find_in_ternary(payload, first, first + count);
    if (payload->dtype == &cmf_q1t)
        return find_in_q1t(payload, first, first + count);
    if (payload->dtype == &cmf_q4tp || payload->dtype == &cmf_q2tp)
        return find_in_ladder(payload, first, first + count);
    return (cf_occurrences){0};
}

static void check_spare_digits(cf_report *report, const cf_tensor *tensor)
{
    const uint64_t last = tensor->payload.size - 1, digits = cf_tensor_elements(tensor) % 5;
    const cf_place place = {tensor->offset + last, "the last byte of digits", tensor->name};

    if (digits > 0)
        CF_REQUIRE(report, P64_TERNARY_SPARE, place, tensor->payload.data[last], CF_BELOW,
                   cf_trit_values(digits));
}

void cf_report_stray_codes(cf_report *report, const cf_tensor *tensor, cf_occurrences strays)
{
    const cf_dtype *const dtype = tensor->payload.dtype;
    const cf_place place = {tensor->offset + strays.first, NULL, tensor->name};

    if (dtype == &p64_ternary) {
        if (CF_CHECK(report, P64_TERNARY_BYTE, place, strays.count == 0,
                     "a byte is %u, which is more than five base-3 digits can make (%" PRIu64 " in all)",
                     tensor->payload.data[strays.first], strays.count))
            check_spare_digits(report, tensor);
    } else if (dtype == &cmf_q1t) {
        CF_CHECK(report, CMF_Q1T_BYTE, place, strays.count == 0,
                 "a code byte is %u, which is more than its base-3 digits can make (%" PRIu64 " in all)",
                 tensor->payload.data[strays.first], strays.count);
    } else {
        CF_CHECK(report, CMF_LADDER_SPARE, place, strays.count == 0,
                 "bits are set past a row's last rung code (%" PRIu64 " such rows)", strays.count);
    }
}
