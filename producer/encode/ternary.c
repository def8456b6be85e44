/* The dtypes of three levels: P64's ternary, with one scale, and CMF's q1t, with one for each group. */
#include "producer/encode/encoder.h"

/* Upstream adds the magnitudes one by one in f32. We do too, so that the bytes agree, but start afresh every
 * five million or so: not long after that, such a sum stops growing. */
enum { BANDS_IN_A_SUM = 256 };

static void add_magnitudes(const cf_encode_job *job, const cf_band *band)
{
    float *const total = (float *)job->plan + band->index / BANDS_IN_A_SUM;
    float sum = *total;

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

const cf_encoder cf_ternary_encoder = {.limit = 0x1p80f, .plan = plan, .encode = encode};

/* The overlay is left empty, as upstream's converter leaves it: choosing outliers well needs activations. */
CF_WIDE static void encode_q1t(uint8_t *tile, const float *group)
{
    const float half_step = cf_store_scale(tile, cf_fit_two_levels(group, 0)) / 2;
    uint8_t digits[CF_GROUP];

    for (int k = 0; k < CF_GROUP; k++)
        digits[k] = (uint8_t)((group[k] > half_step) + 2 * (group[k] < -half_step));
    cf_pack_trits(tile + 2, digits, CF_GROUP);
}

const cf_encoder cf_q1t_encoder = {
    .limit = CF_F16_MAX, .max_cols = CF_Q1T_MAX_COLS, .encode_tile = encode_q1t};
