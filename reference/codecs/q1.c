/* CMF §3.2. q1: tiles of {f16 scale, 32 bits}; a set bit is +scale, and a clear one -scale.
 * q1s: the same, then u32 count and count * {u32 index, f16 value}, which replace those elements. */
#include "reference/codecs/encoder.h"

#include <stdlib.h>

enum { TILE = 6, COUNT_SIZE = 4, VALUE_AT = 4 };

static float tile_weight(const uint8_t *tile, unsigned k)
{
    return cf_code(tile + 2, k, 1) ? cf_load_f16(tile) : -cf_load_f16(tile);
}

CF_BLOCK_DECODER(decode_tiles, tile_weight)

static uint64_t extra_size(uint64_t rows, uint64_t cols)
{
    (void)rows, (void)cols;
    return COUNT_SIZE;
}

static uint64_t outlier_count(const cf_payload *payload)
{
    return cf_load_u32(payload->data + cf_blocks_size(payload));
}

static uint64_t entries_at(const cf_payload *payload)
{
    return cf_blocks_size(payload) + COUNT_SIZE;
}

static int compare_keys(const void *left, const void *right)
{
    return (cf_load_u64(left) > cf_load_u64(right)) - (cf_load_u64(left) < cf_load_u64(right));
}

/* Entries of one index keep their order, so that the last still wins. */
static const uint8_t *sorted_entries(cf_scope *scope, const uint8_t *entries, uint64_t count)
{
    uint64_t *const keys = CF_NEW(scope, uint64_t, count);
    uint8_t *const sorted = cf_alloc(scope, count, CF_Q1S_ENTRY);

    for (uint64_t i = 0; i < count; i++)
        keys[i] = (uint64_t)cf_load_u32(entries + i * CF_Q1S_ENTRY) << 32 | i;
    qsort(keys, count, sizeof *keys, compare_keys);
    for (uint64_t i = 0; i < count; i++)
        memcpy(sorted + i * CF_Q1S_ENTRY, entries + (keys[i] & UINT32_MAX) * CF_Q1S_ENTRY, CF_Q1S_ENTRY);
    return sorted;
}

static bool inspect(const cf_inspection *in)
{
    cf_payload *const payload = in->payload;
    const uint64_t count = outlier_count(payload), begin = entries_at(payload);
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

/* How many outliers have an index below this one. */
static uint64_t outliers_before(const cf_payload *payload, uint64_t index)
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

    for (const uint8_t *entry = payload->outliers + outliers_before(payload, first) * CF_Q1S_ENTRY;
         entry < end && cf_load_u32(entry) < first + count; entry += CF_Q1S_ENTRY)
        out[cf_load_u32(entry) - first] = cf_load_f16(entry + VALUE_AT);
}

static void decode_sparse(float *out, const cf_payload *payload, uint64_t first, uint64_t count)
{
    decode_tiles(out, payload, first, count);
    cf_q1s_overlay(out, payload, first, count);
}

static cf_halves sparse_halves(const cf_payload *payload, uint64_t first, uint64_t count)
{
    const uint64_t begin = outliers_before(payload, first), end = outliers_before(payload, first + count);
    cf_halves halves = cf_block_halves(payload, first, count);

    halves.runs[1] = (cf_half_run){CF_HALF_WEIGHT, entries_at(payload) + begin * CF_Q1S_ENTRY + VALUE_AT,
                                   end - begin, CF_Q1S_ENTRY, 1};
    return halves;
}

/* One outlier in each group, with the tensor's first and last elements among them. */
static void shape_sample(cf_scope *scope, cf_payload *payload, uint8_t *bytes, cf_random *random)
{
    const uint64_t groups = cf_payload_elements(payload) / CF_GROUP;

    cf_store_u32(bytes + cf_blocks_size(payload), (uint32_t)groups);

    uint8_t *const entries = cf_sample_extend(scope, payload, groups * CF_Q1S_ENTRY) + entries_at(payload);
    for (uint64_t group = 0; group < groups; group++)
        cf_store_u32(entries + group * CF_Q1S_ENTRY,
                     (uint32_t)(group * CF_GROUP + cf_sample_outlier(group, groups, random)));
}

static inline void encode_signs(uint8_t *tile, const float *group)
{
    uint8_t bits[CF_GROUP];

    for (int k = 0; k < CF_GROUP; k++)
        bits[k] = group[k] >= 0;
    cf_pack_codes(tile + 2, bits, 1);
}

CF_WIDE static void encode_tile(uint8_t *tile, const float *group)
{
    cf_store_scale(tile, cf_mean_magnitude(group));
    encode_signs(tile, group);
}

/* The outliers are the largest hundredth, as nearly as a histogram of magnitudes can tell without going over.
 */
enum { KEPT_ONE_IN = 100, BIN_SHIFT = 17, BINS = 1 << (31 - BIN_SHIFT) };

typedef struct {
    uint64_t *histograms; /* [threads][BINS] */
    float threshold;      /* an outlier's least magnitude */
    uint64_t *before;     /* [bands + 1]: the outliers in earlier bands */
} sparse_plan;

static void fill_histogram(const cf_encode_job *job, const cf_band *band)
{
    uint64_t *const histogram = ((const sparse_plan *)job->plan)->histograms + (size_t)band->thread * BINS;

    for (uint64_t i = 0, count = band->count; i < count; i++)
        histogram[cf_f32_bits(fabsf(band->values[i])) >> BIN_SHIFT]++;
}

static float find_threshold(const cf_encode_job *job, const uint64_t *histograms)
{
    const uint64_t wanted = (cf_payload_elements(job->source) + KEPT_ONE_IN / 2) / KEPT_ONE_IN;
    uint32_t bin = BINS;

    for (uint64_t kept = 0; kept <= wanted;) {
        bin--;
        for (int thread = 0; thread < job->ops->threads; thread++)
            kept += histograms[(size_t)thread * BINS + bin];
    }
    return cf_f32_from_bits((bin + 1) << BIN_SHIFT);
}

static inline unsigned count_outliers(const float group[CF_GROUP], float threshold)
{
    unsigned count = 0;

#pragma GCC unroll 1
    for (int k = 0; k < CF_GROUP; k++)
        count += fabsf(group[k]) >= threshold;
    return count;
}

CF_WIDE static void count_band(const cf_encode_job *job, const cf_band *band)
{
    const sparse_plan *const plan = job->plan;
    uint64_t count = 0;

    for (uint64_t i = 0; i < band->count; i += CF_GROUP)
        count += count_outliers(band->values + i, plan->threshold);
    plan->before[band->index + 1] = count;
}

static void plan_sparse(cf_encode_job *job)
{
    sparse_plan *const plan = job->plan = CF_NEW(job->scratch, sparse_plan, 1);

    plan->histograms = cf_alloc(job->scratch, (size_t)job->ops->threads, BINS * sizeof *plan->histograms);
    plan->before = CF_NEW(job->scratch, uint64_t, job->band_count + 1);
    cf_for_each_band(job, 1, fill_histogram);
    plan->threshold = find_threshold(job, plan->histograms);
    cf_for_each_band(job, 1, count_band);
    for (uint64_t band = 0; band < job->band_count; band++)
        plan->before[band + 1] += plan->before[band];
    cf_encode_allocate(job, plan->before[job->band_count] * CF_Q1S_ENTRY);
    cf_store_u32(job->out + cf_blocks_size(&job->target), (uint32_t)plan->before[job->band_count]);
}

CF_WIDE static void encode_sparse(const cf_encode_job *job, const cf_band *band)
{
    const sparse_plan *const plan = job->plan;
    uint8_t *entry = job->out + entries_at(&job->target) + plan->before[band->index] * CF_Q1S_ENTRY;

    for (uint64_t i = 0; i < band->count; i += CF_GROUP) {
        const float *const group = band->values + i;
        const unsigned outliers = count_outliers(group, plan->threshold);
        uint8_t *const tile = job->out + (band->first + i) / CF_GROUP * TILE;
        float rest[CF_GROUP];

        memcpy(rest, group, sizeof rest);
        for (unsigned k = 0, found = 0; found < outliers; k++) {
            if (fabsf(group[k]) < plan->threshold)
                continue;
            cf_store_u32(entry, (uint32_t)(band->first + i + k));
            cf_store_u16(entry + VALUE_AT, cf_f32_to_f16(group[k]));
            entry += CF_Q1S_ENTRY;
            rest[k] = 0;
            found++;
        }
        cf_store_scale(tile, cf_mean_magnitude(rest) * CF_GROUP / (float)cf_max(CF_GROUP - outliers, 1));
        encode_signs(tile, group);
    }
}

/* The spec fixes q1's scale but not the sign, and upstream flips some signs to cancel the error along a row.
 * Under a wrong scale nothing is allowed. q1s's scale depends on its choice of outliers, and is no larger. */
CF_WIDE static void bound(float *restrict bounds, const cf_payload *encoded, const cf_band *source)
{
    for (uint64_t i = 0; i < source->count; i += CF_GROUP) {
        const float mean = cf_larger(cf_mean_magnitude(source->values + i), CF_SCALE_FLOOR);
        const float stored = cf_load_f16(encoded->data + (source->first + i) / CF_GROUP * TILE);
        const bool is_wrong = encoded->dtype == &cmf_q1 && !source->dtype->is_quantised &&
                              fabsf(cf_larger(stored, CF_SCALE_FLOOR) - mean) > mean / 100;

        for (int k = 0; k < CF_GROUP; k++)
            bounds[i + k] = (is_wrong ? 0 : 1.001f) * (fabsf(source->values[i + k]) + mean);
    }
}

static const cf_encoder tile_encoder = {
    .limit = CF_F16_MAX, .encode = cf_encode_tiles, .encode_tile = encode_tile};
static const cf_encoder sparse_encoder = {
    .limit = CF_F16_MAX, .max_elements = UINT32_MAX, .plan = plan_sparse, .encode = encode_sparse};

const cf_dtype cmf_q1 = {CF_CMF_GROUPS("q1", 12, TILE), .scale_count = 1, .decode = decode_tiles,
                         .halves = cf_block_halves,     .bound = bound,   .encoder = &tile_encoder};
const cf_dtype cmf_q1s = {
    CF_CMF_GROUPS("q1s", 13, TILE), .has_inner_structure = true,  .scale_count = 1,
    .extra_size = extra_size,       .inspect = inspect,           .decode = decode_sparse,
    .halves = sparse_halves,        .shape_sample = shape_sample, .bound = bound,
    .encoder = &sparse_encoder,
};
