/* P64 §7.4: one f32 scale, then base-3 digits that run on across rows. w = scale * (digit - 1). */
#include "reference/codecs/encoder.h"

static uint64_t extra_size(uint64_t rows, uint64_t cols)
{
    (void)rows, (void)cols;
    return CF_TERNARY_DIGITS_AT;
}

static void decode(float *out, const cf_payload *payload, uint64_t first, uint64_t count)
{
    const float scale = cf_load_f32(payload->data);

    for (uint64_t i = 0; i < count; i++)
        out[i] = scale * (float)(cf_trit(payload->data + CF_TERNARY_DIGITS_AT, first + i) - 1);
}

static cf_halves halves(const cf_payload *payload, uint64_t first, uint64_t count)
{
    (void)payload, (void)first, (void)count;
    return (cf_halves){{{CF_HALF_UPPER, 2, 1, 4, 1}}};
}

static void shape_sample(cf_scope *scope, cf_payload *payload, uint8_t *bytes, cf_random *random)
{
    const uint64_t elements = cf_payload_elements(payload);

    (void)scope;
    cf_store_f32(bytes, 1 + cf_random_unit(random) / 2);
    for (uint64_t i = 0; i < elements; i += 5)
        bytes[CF_TERNARY_DIGITS_AT + i / 5] %= cf_trit_values(elements - i);
}

/* Upstream adds the magnitudes one by one in f32. We do too, so that the bytes agree, but start afresh every
 * five million or so: not long after that, such a sum stops growing. */
enum { BANDS_IN_A_SUM = 256 };

static void add_magnitudes(const cf_encode_job *job, const cf_band *band)
{
    float *const total = (float *)job->plan + band->index / BANDS_IN_A_SUM, sum = *total;

    for (uint64_t i = 0; i < band->count; i++)
        sum += fabsf(band->values[i]);
    *total = sum;
}

static void plan(cf_encode_job *job)
{
    const uint64_t count = cf_ceil_div(job->band_count, BANDS_IN_A_SUM);
    const float *const sums = job->plan = CF_NEW(job->scratch, float, count);
    float total = 0;

    cf_for_each_band(job, BANDS_IN_A_SUM, add_magnitudes);
    for (uint64_t i = 0; i < count; i++)
        total += sums[i];
    cf_encode_allocate(job, 0);
    cf_store_f32(job->out, total / (float)cf_max(cf_payload_elements(job->source), 1));
}

CF_WIDE static void encode(const cf_encode_job *job, const cf_band *band)
{
    const float scale = cf_load_f32(job->out), divisor = scale > 0 ? scale : 1;
    uint8_t digits[5 * CF_GROUP];

    for (uint64_t i = 0; i < band->count; i += sizeof digits) {
        const uint64_t count = cf_min(sizeof digits, band->count - i);

        for (uint64_t k = 0; k < count; k++) {
            const float steps = band->values[i + k] / divisor;
            digits[k] = (uint8_t)(1 + (steps >= 0.5f) - (steps <= -0.5f));
        }
        cf_pack_trits(job->out + CF_TERNARY_DIGITS_AT + (band->first + i) / 5, digits, count);
    }
}

/* The spec leaves the scale open. Each value takes the nearest of its three levels. */
CF_WIDE static void bound(float *bounds, const cf_payload *encoded, const cf_band *source)
{
    const float scale = cf_load_f32(encoded->data);
    cf_bound_by_levels(bounds, source->values, source->count, (cf_levels){-scale, scale, scale}, INFINITY);
}

static const cf_encoder encoder = {.limit = 0x1p80f, .plan = plan, .encode = encode};

const cf_dtype p64_ternary = {
    .name = "ternary",
    .family = CF_DTYPES_P64,
    .id = 1158,
    .is_quantised = true,
    .shape = CF_SHAPE_FLAT,
    .block_elements = 5,
    .block_bytes = 1,
    .extra_size = extra_size,
    .decode = decode,
    .halves = halves,
    .shape_sample = shape_sample,
    .bound = bound,
    .encoder = &encoder,
};
