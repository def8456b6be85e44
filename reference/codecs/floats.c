/* The types that store each value by itself. */
#include "reference/codecs/codec.h"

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

/* Wider numbers are rounded to the nearest f32. */
#define NUMBER_DECODER(name, type)                                                                           \
    static void decode_##name(float *out, const cf_payload *payload, uint64_t first, uint64_t count)         \
    {                                                                                                        \
        for (uint64_t i = 0; i < count; i++) {                                                               \
            type number;                                                                                     \
                                                                                                             \
            memcpy(&number, payload->data + (first + i) * sizeof number, sizeof number);                     \
            out[i] = (float)number;                                                                          \
        }                                                                                                    \
    }

NUMBER_DECODER(u8, uint8_t)
NUMBER_DECODER(u32, uint32_t)
NUMBER_DECODER(u64, uint64_t)
NUMBER_DECODER(i8, int8_t)
NUMBER_DECODER(i16, int16_t)
NUMBER_DECODER(i32, int32_t)
NUMBER_DECODER(i64, int64_t)
NUMBER_DECODER(f32, float)
NUMBER_DECODER(f64, double)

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

/* To the value scan, each f64 is a block that holds only a scale. One that is too large for f32 is no fault.
 */
CF_WILD_SCALE_FINDER(find_wild_f64s, (cf_load_u16(scale + 6) & 0x7ff0) == 0x7ff0)

const cf_dtype p64_f64 = {.name = "F64",
                          .family = CF_DTYPES_P64,
                          .id = 28,
                          .block_elements = 1,
                          .block_bytes = 8,
                          .odd_scale_bytes = 8,
                          .decode = decode_f64,
                          .halves = cf_block_halves,
                          .find_wild_scales = find_wild_f64s};

#define INTEGER_ROW(name_, family_, id_, bytes, type)                                                        \
    {                                                                                                        \
        .name = (name_), .family = (family_), .id = (id_), .is_raw = true, .block_elements = 1,              \
        .block_bytes = (bytes), .decode = decode_##type                                                      \
    }

const cf_dtype cmf_u8 = INTEGER_ROW("u8", CF_DTYPES_CMF, 6, 1, u8);
const cf_dtype cmf_u32 = INTEGER_ROW("u32", CF_DTYPES_CMF, 17, 4, u32);
const cf_dtype cmf_u64 = INTEGER_ROW("u64", CF_DTYPES_CMF, 18, 8, u64);
const cf_dtype p64_i8 = INTEGER_ROW("I8", CF_DTYPES_P64, 24, 1, i8);
const cf_dtype p64_i16 = INTEGER_ROW("I16", CF_DTYPES_P64, 25, 2, i16);
const cf_dtype p64_i32 = INTEGER_ROW("I32", CF_DTYPES_P64, 26, 4, i32);
const cf_dtype p64_i64 = INTEGER_ROW("I64", CF_DTYPES_P64, 27, 8, i64);
