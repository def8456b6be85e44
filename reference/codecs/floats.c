/* The types that store each value by itself. */
#include "reference/codecs/encoder.h"

#include <float.h>

static void decode_f32(float *out, const cf_payload *payload, uint64_t first, uint64_t count)
{
    for (uint64_t i = 0; i < count; i++)
        out[i] = cf_load_f32(payload->data + 4 * (first + i));
}

static void decode_f16(float *out, const cf_payload *payload, uint64_t first, uint64_t count)
{
    for (uint64_t i = 0; i < count; i++)
        out[i] = cf_load_f16(payload->data + 2 * (first + i));
}

static void decode_bf16(float *out, const cf_payload *payload, uint64_t first, uint64_t count)
{
    for (uint64_t i = 0; i < count; i++)
        out[i] = cf_bf16_to_f32(cf_load_u16(payload->data + 2 * (first + i)));
}

static void decode_u8(float *out, const cf_payload *payload, uint64_t first, uint64_t count)
{
    for (uint64_t i = 0; i < count; i++)
        out[i] = payload->data[first + i];
}

static cf_halves halves(const cf_payload *payload, uint64_t first, uint64_t count)
{
    const uint32_t width = payload->dtype->block_bytes;
    const cf_half_kind kind = payload->dtype->decode == decode_f16 ? CF_HALF_WEIGHT : CF_HALF_UPPER;

    return (cf_halves){{{kind, (first + 1) * width - 2, count, width, 1}}};
}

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

/* Half a unit in the last place, of a normal number or of a subnormal one. */
CF_WIDE static void bound_rounding(float *bounds, const cf_band *source, float relative, float least)
{
    for (uint64_t i = 0; i < source->count; i++)
        bounds[i] = cf_larger(fabsf(source->values[i]) * relative, least);
}

static void bound(float *bounds, const cf_payload *encoded, const cf_band *source)
{
    if (encoded->dtype->decode == decode_f16)
        bound_rounding(bounds, source, 0x1p-11f, 0x1p-25f);
    else if (encoded->dtype->decode == decode_bf16)
        bound_rounding(bounds, source, 0x1p-8f, 0x1p-134f);
    else
        memset(bounds, 0, source->count * sizeof *bounds);
}

/* Each limit is the last f32 that does not round to infinity. */
static const cf_encoder f32_encoder = {.limit = FLT_MAX, .encode = encode_f32};
static const cf_encoder f16_encoder = {.limit = 0x1.ffdffep15f, .encode = encode_f16};
static const cf_encoder bf16_encoder = {.limit = 0x1.fefffep127f, .encode = encode_bf16};

#define FLOAT_ROW(name_, family_, id_, bytes, type)                                                          \
    {                                                                                                        \
        .name = (name_), .family = (family_), .id = (id_), .block_elements = 1, .block_bytes = (bytes),      \
        .decode = decode_##type, .halves = halves, .bound = bound, .encoder = &type##_encoder                \
    }

const cf_dtype p64_f32 = FLOAT_ROW("F32", CF_DTYPES_P64, 0, 4, f32);
const cf_dtype p64_f16 = FLOAT_ROW("F16", CF_DTYPES_P64, 1, 2, f16);
const cf_dtype p64_bf16 = FLOAT_ROW("BF16", CF_DTYPES_P64, 30, 2, bf16);
const cf_dtype cmf_f32 = FLOAT_ROW("f32", CF_DTYPES_CMF, 0, 4, f32);
const cf_dtype cmf_f16 = FLOAT_ROW("f16", CF_DTYPES_CMF, 1, 2, f16);
const cf_dtype cmf_bf16 = FLOAT_ROW("bf16", CF_DTYPES_CMF, 2, 2, bf16);

const cf_dtype cmf_u8 = {
    .name = "u8",
    .family = CF_DTYPES_CMF,
    .id = 6,
    .is_raw = true,
    .block_elements = 1,
    .block_bytes = 1,
    .decode = decode_u8,
};
