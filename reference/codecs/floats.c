/* The types that store each value by itself. */
#include "reference/codecs/codec.h"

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

/* These two round, from 2^24 up. */
static void decode_u32(float *out, const cf_payload *payload, uint64_t first, uint64_t count)
{
    for (uint64_t i = 0; i < count; i++)
        out[i] = (float)cf_load_u32(payload->data + 4 * (first + i));
}

static void decode_u64(float *out, const cf_payload *payload, uint64_t first, uint64_t count)
{
    for (uint64_t i = 0; i < count; i++)
        out[i] = (float)cf_load_u64(payload->data + 8 * (first + i));
}

static cf_halves halves(const cf_payload *payload, uint64_t first, uint64_t count)
{
    const uint32_t width = payload->dtype->block_bytes;
    const cf_half_kind kind = payload->dtype->decode == decode_f16 ? CF_HALF_WEIGHT : CF_HALF_UPPER;

    return (cf_halves){{{kind, (first + 1) * width - 2, count, width, 1}}};
}

#define FLOAT_ROW(name_, family_, id_, bytes, type)                                                          \
    {                                                                                                        \
        .name = (name_), .family = (family_), .id = (id_), .block_elements = 1, .block_bytes = (bytes),      \
        .decode = decode_##type, .halves = halves                                                            \
    }

const cf_dtype p64_f32 = FLOAT_ROW("F32", CF_DTYPES_P64, 0, 4, f32);
const cf_dtype p64_f16 = FLOAT_ROW("F16", CF_DTYPES_P64, 1, 2, f16);
const cf_dtype p64_bf16 = FLOAT_ROW("BF16", CF_DTYPES_P64, 30, 2, bf16);
const cf_dtype cmf_f32 = FLOAT_ROW("f32", CF_DTYPES_CMF, 0, 4, f32);
const cf_dtype cmf_f16 = FLOAT_ROW("f16", CF_DTYPES_CMF, 1, 2, f16);
const cf_dtype cmf_bf16 = FLOAT_ROW("bf16", CF_DTYPES_CMF, 2, 2, bf16);

#define INTEGER_ROW(type, id_, bytes)                                                                        \
    {                                                                                                        \
        .name = #type, .family = CF_DTYPES_CMF, .id = (id_), .is_raw = true, .block_elements = 1,            \
        .block_bytes = (bytes), .decode = decode_##type                                                      \
    }

const cf_dtype cmf_u8 = INTEGER_ROW(u8, 6, 1);
const cf_dtype cmf_u32 = INTEGER_ROW(u32, 17, 4);
const cf_dtype cmf_u64 = INTEGER_ROW(u64, 18, 8);
