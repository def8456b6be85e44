/* f32, f16 and bf16: each value is rounded to the nearest. */
#include "producer/encode/encoder.h"

#include <float.h>

static void encode_f32(const cf_encode_job *job, const cf_band *band)
{
    memcpy(job->out + 4 * band->first, band->values, 4 * band->count);
}

static inline void narrow(const cf_encode_job *job, const cf_band *band, uint16_t (*convert)(float))
{
    uint8_t *restrict const out = job->out + 2 * band->first;
    const float *restrict const values = band->values;

    for (uint64_t i = 0, count = band->count; i < count; i++)
        cf_store_u16(out + 2 * i, convert(values[i]));
}

CF_WIDE static void encode_f16(const cf_encode_job *job, const cf_band *band)
{
    narrow(job, band, cf_f32_to_f16);
}

CF_WIDE static void encode_bf16(const cf_encode_job *job, const cf_band *band)
{
    narrow(job, band, cf_f32_to_bf16);
}

/* Each limit is the last f32 that does not round to infinity. */
const cf_encoder cf_f32_encoder = {.limit = FLT_MAX, .encode = encode_f32};
const cf_encoder cf_f16_encoder = {.limit = 0x1.ffdffep15f, .encode = encode_f16};
const cf_encoder cf_bf16_encoder = {.limit = 0x1.fefffep127f, .encode = encode_bf16};
