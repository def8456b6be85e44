/* CMF §3.2. q1: tiles of {f16 scale, 32 bits}; a set bit is +scale, and a clear one -scale.
 * q1s: the same, then u32 count and count * {u32 index, f16 value}, which replace those elements. */
#include "base/sort.h"
#include "reference/codecs/codec.h"

#include <stdlib.h>

static float tile_weight(const uint8_t *tile, unsigned k)
{
    return cf_code(tile + 2, k, 1) ? cf_load_f16(tile) : -cf_load_f16(tile);
}

CF_BLOCK_DECODER(decode_tiles, tile_weight)

static uint64_t outlier_count(const cf_payload *payload)
{
    return cf_load_u32(payload->data + cf_blocks_size(payload));
}

/* Entries of one index keep their order, so that the last still wins. */
static const uint8_t *sorted_entries(cf_scope *scope, const uint8_t *entries, uint64_t count)
{
    uint64_t *const keys = CF_NEW(scope, uint64_t, count);
    uint8_t *const sorted = cf_alloc(scope, count, CF_Q1S_ENTRY);

    for (uint64_t i = 0; i < count; i++)
        keys[i] = (uint64_t)cf_load_u32(entries + i * CF_Q1S_ENTRY) << 32 | i;
    qsort(keys, count, sizeof *keys, cf_compare_numbers);
    for (uint64_t i = 0; i < count; i++)
        memcpy(sorted + i * CF_Q1S_ENTRY, entries + (keys[i] & UINT32_MAX) * CF_Q1S_ENTRY, CF_Q1S_ENTRY);
    return sorted;
}

/* The count gives the exact size, and each index lies in the tensor. Entries out of order are sorted, so
 * that a range of elements can find its own. */
static bool inspect(const cf_inspection *in)
{
    cf_payload *const payload = in->payload;
    const uint64_t count = outlier_count(payload), begin = cf_q1s_entries_at(payload);
    uint64_t next = 0;
    bool is_sorted = true;

    if (!cf_inspect_size(in, begin + count * CF_Q1S_ENTRY))
        return false;
    for (uint64_t at = begin; at < payload->size; at += CF_Q1S_ENTRY) {
        const uint64_t index = cf_load_u32(payload->data + at);

        if (!CF_REQUIRE(in->report, CMF_Q1S_INDEX, cf_inside(in, at, "an outlier's index"), index, CF_BELOW,
                        cf_payload_elements(payload)))
            return false;
        is_sorted =
            is_sorted && CF_REQUIRE(in->report, CMF_OVERLAY_ORDER, cf_inside(in, at, "an outlier's index"),
                                    index, CF_AT_LEAST, next);
        next = index + 1;
    }
    payload->outliers =
        is_sorted ? payload->data + begin : sorted_entries(in->scope, payload->data + begin, count);
    return true;
}

uint64_t cf_q1s_outliers_before(const cf_payload *payload, uint64_t index)
{
    uint64_t low = 0;

    for (uint64_t high = outlier_count(payload); low < high;) {
        const uint64_t middle = low + (high - low) / 2;

        if (cf_load_u32(payload->outliers + middle * CF_Q1S_ENTRY) < index)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void cf_q1s_overlay(float *out, const cf_payload *payload, uint64_t first, uint64_t count)
{
    const uint8_t *const end = payload->outliers + outlier_count(payload) * CF_Q1S_ENTRY;

    for (const uint8_t *entry = payload->outliers + cf_q1s_outliers_before(payload, first) * CF_Q1S_ENTRY;
         entry < end && cf_load_u32(entry) < first + count; entry += CF_Q1S_ENTRY)
        out[cf_load_u32(entry) - first] = cf_load_f16(entry + CF_Q1S_VALUE_AT);
}

static void decode_sparse(float *out, const cf_payload *payload, uint64_t first, uint64_t count)
{
    decode_tiles(out, payload, first, count);
    cf_q1s_overlay(out, payload, first, count);
}

static cf_halves sparse_halves(const cf_payload *payload, uint64_t first, uint64_t count)
{
    const uint64_t begin = cf_q1s_outliers_before(payload, first),
                   end = cf_q1s_outliers_before(payload, first + count);
    cf_halves halves = cf_block_halves(payload, first, count);

    halves.runs[1] =
        (cf_half_run){CF_HALF_WEIGHT, cf_q1s_entries_at(payload) + begin * CF_Q1S_ENTRY + CF_Q1S_VALUE_AT,
                      end - begin, CF_Q1S_ENTRY, 1};
    return halves;
}

const cf_dtype cmf_q1 = {CF_CMF_GROUPS("q1", 12, CF_Q1_TILE), .scale_count = 1, .decode = decode_tiles,
                         .halves = cf_block_halves};
const cf_dtype cmf_q1s = {
    CF_CMF_GROUPS("q1s", 13, CF_Q1_TILE),
    .has_inner_structure = true,
    .scale_count = 1,
    .extra_size = &(const cf_extra_size){.once = CF_Q1S_COUNT_SIZE},
    .inspect = inspect,
    .decode = decode_sparse,
    .halves = sparse_halves,
};
