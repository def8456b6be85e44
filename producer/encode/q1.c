/* q1, q1s and q1g: a sign for each value, under the mean magnitude of its group. */
#include "producer/encode/encoder.h"

static inline void encode_signs(uint8_t *out, const float *group)
{
    uint8_t bits[CF_GROUP];

    for (int k = 0; k < CF_GROUP; k++)
        bits[k] = group[k] >= 0;
    cf_pack_codes(out, bits, 1);
}

CF_WIDE static void encode_tile(uint8_t *tile, const float *group)
{
    cf_store_scale(tile, cf_mean_magnitude(group));
    encode_signs(tile + 2, group);
}

CF_WIDE static void encode_wide_groups(const cf_encode_job *job, const cf_band *band)
{
    uint8_t *const scales = job->out + cf_blocks_size(&job->target);

    for (uint64_t i = 0; i < band->count; i += CF_Q1G_GROUP) {
        float mean = 0;

        for (uint64_t at = i; at < i + CF_Q1G_GROUP; at += CF_GROUP) {
            mean += cf_mean_magnitude(band->values + at) * CF_GROUP / CF_Q1G_GROUP;
            encode_signs(job->out + (band->first + at) / 8, band->values + at);
        }
        cf_store_scale(scales + 2 * ((band->first + i) / CF_Q1G_GROUP), mean);
    }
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
    uint8_t *entry = job->out + cf_q1s_entries_at(&job->target) + plan->before[band->index] * CF_Q1S_ENTRY;

    for (uint64_t i = 0; i < band->count; i += CF_GROUP) {
        const float *const group = band->values + i;
        const unsigned outliers = count_outliers(group, plan->threshold);
        uint8_t *const tile = job->out + (band->first + i) / CF_GROUP * CF_Q1_TILE;
        float rest[CF_GROUP];

        memcpy(rest, group, sizeof rest);
        for (unsigned k = 0, found = 0; found < outliers; k++) {
            if (fabsf(group[k]) < plan->threshold)
                continue;
            cf_store_u32(entry, (uint32_t)(band->first + i + k));
            cf_store_u16(entry + CF_Q1S_VALUE_AT, cf_f32_to_f16(group[k]));
            entry += CF_Q1S_ENTRY;
            rest[k] = 0;
            found++;
        }
        cf_store_scale(tile, cf_mean_magnitude(rest) * CF_GROUP / (float)cf_max(CF_GROUP - outliers, 1));
        encode_signs(tile + 2, group);
    }
}

const cf_encoder cf_q1_encoder = {.limit = CF_F16_MAX, .encode_tile = encode_tile};
const cf_encoder cf_q1s_encoder = {
    .limit = CF_F16_MAX, .max_elements = UINT32_MAX, .plan = plan_sparse, .encode = encode_sparse};
const cf_encoder cf_q1g_encoder = {.limit = CF_F16_MAX, .encode = encode_wide_groups};
