/* GGML's blocks of 32. d and m are f16. The encoders give the same bytes as GGML's, which choose codes
 * against the scale before it is rounded. */
#include "reference/codecs/encoder.h"

/* Byte k holds element k in its low half, and element k + 16 in its high half. */
static int nibble(const uint8_t *qs, unsigned k)
{
    return k < 16 ? qs[k] & 0x0f : qs[k - 16] >> 4;
}

/* u32 qh, qs[16]: bit k of qh is element k's fifth bit. */
static int five_bits(const uint8_t *qh, unsigned k)
{
    return nibble(qh + 4, k) | cf_code(qh, k, 1) << 4;
}

/* d, qs[16] */
static float q4_0(const uint8_t *block, unsigned k)
{
    return (float)(nibble(block + 2, k) - 8) * cf_load_f16(block);
}

/* d, m, qs[16] */
static float q4_1(const uint8_t *block, unsigned k)
{
    return (float)nibble(block + 4, k) * cf_load_f16(block) + cf_load_f16(block + 2);
}

/* d, qh, qs[16] */
static float q5_0(const uint8_t *block, unsigned k)
{
    return (float)(five_bits(block + 2, k) - 16) * cf_load_f16(block);
}

/* d, m, qh, qs[16] */
static float q5_1(const uint8_t *block, unsigned k)
{
    return (float)five_bits(block + 4, k) * cf_load_f16(block) + cf_load_f16(block + 2);
}

/* d, int8[32] */
static float q8_0(const uint8_t *block, unsigned k)
{
    return (float)(int8_t)block[2 + k] * cf_load_f16(block);
}

CF_BLOCK_DECODER(decode_q4_0, q4_0)
CF_BLOCK_DECODER(decode_q4_1, q4_1)
CF_BLOCK_DECODER(decode_q5_0, q5_0)
CF_BLOCK_DECODER(decode_q5_1, q5_1)
CF_BLOCK_DECODER(decode_q8_0, q8_0)

/* Stores d, and gives its inverse: 0 if it has none. */
static float store_d(uint8_t *block, float d)
{
    cf_store_u16(block, cf_f32_to_f16(d));
    return fabsf(d) > 0x1p-126f ? 1 / d : 0;
}

/* The first value of greatest magnitude gets code 0, so d has the opposite sign. */
CF_WIDE static void encode_symmetric(uint8_t *restrict block, const float *restrict group, unsigned bits)
{
    const float peak = cf_peak(group, CF_GROUP), zero = (float)(1 << (bits - 1));
    uint8_t codes[CF_GROUP], *const qs = block + (bits == 5 ? 6 : 2);
    int signs = 0, at = 0;

    for (int k = 0; k < CF_GROUP; k++)
        signs |= (group[k] == peak) | (group[k] == -peak) << 1;
    while (signs == 3 && fabsf(group[at]) != peak)
        at++;

    const float inverse = store_d(block, (signs == 3 ? group[at] : signs == 1 ? peak : -peak) / -zero);
    for (int k = 0; k < CF_GROUP; k++)
        codes[k] = (uint8_t)(int)cf_clamp(group[k] * inverse + (zero + 0.5f), 0, 2 * zero - 1);
    for (int k = 0; k < 16; k++)
        qs[k] = (uint8_t)((codes[k] & 0x0f) | codes[k + 16] << 4);
    if (bits == 5) {
        for (int k = 0; k < CF_GROUP; k++)
            codes[k] >>= 4;
        cf_pack_codes(block + 2, codes, 1);
    }
}

static void encode_q4_0(uint8_t *block, const float *group)
{
    encode_symmetric(block, group, 4);
}

static void encode_q5_0(uint8_t *block, const float *group)
{
    encode_symmetric(block, group, 5);
}

CF_WIDE static void encode_q8_0(uint8_t *restrict block, const float *restrict group)
{
    const float inverse = store_d(block, cf_peak(group, CF_GROUP) / 127);

    for (int k = 0; k < CF_GROUP; k++) {
        const float scaled = group[k] * inverse;
        block[2 + k] = (uint8_t)((int)(2 * scaled) - (int)scaled); /* halves round away from zero */
    }
}

/* A value opposite the peak is clipped by a whole step, and each step carries the rounding of d. */
static void bound_symmetric(float *bounds, const cf_payload *encoded, const cf_band *source)
{
    const float top = encoded->dtype == &p64_q4_0 ? 8 : 16;
    cf_bound_by_peak(bounds, source, CF_GROUP, top, 1.001f + top * 0x1p-11f);
}

/* Q4_1 and Q5_1 span the group from its least value to its greatest, and round d and m afterwards. */
static void bound_affine(float *bounds, const cf_payload *encoded, const cf_band *source)
{
    const float steps = encoded->dtype == &p64_q4_1 ? 15 : 31;
    cf_bound_by_peak(bounds, source, CF_GROUP, steps / 2, CF_HALF_STEP + steps * 0x1p-10f);
}

static void bound_q8_0(float *bounds, const cf_payload *encoded, const cf_band *source)
{
    (void)encoded;
    cf_bound_by_peak(bounds, source, CF_GROUP, 127, CF_HALF_STEP + 127 * 0x1p-11f);
}

static const cf_encoder q4_0_encoder = {
    .limit = 8 * CF_F16_MAX, .encode = cf_encode_tiles, .encode_tile = encode_q4_0};
static const cf_encoder q5_0_encoder = {
    .limit = 16 * CF_F16_MAX, .encode = cf_encode_tiles, .encode_tile = encode_q5_0};
static const cf_encoder q8_0_encoder = {
    .limit = 127 * CF_F16_MAX, .encode = cf_encode_tiles, .encode_tile = encode_q8_0};

const cf_dtype p64_q4_0 = {CF_GGML_BLOCKS("Q4_0", 2, 32, 18), .scale_count = 1, .decode = decode_q4_0,
                           .bound = bound_symmetric, .encoder = &q4_0_encoder};
const cf_dtype p64_q4_1 = {CF_GGML_BLOCKS("Q4_1", 3, 32, 20), .scale_count = 2, .decode = decode_q4_1,
                           .bound = bound_affine};
const cf_dtype p64_q5_0 = {CF_GGML_BLOCKS("Q5_0", 6, 32, 22), .scale_count = 1, .decode = decode_q5_0,
                           .bound = bound_symmetric, .encoder = &q5_0_encoder};
const cf_dtype p64_q5_1 = {CF_GGML_BLOCKS("Q5_1", 7, 32, 24), .scale_count = 2, .decode = decode_q5_1,
                           .bound = bound_affine};
const cf_dtype p64_q8_0 = {CF_GGML_BLOCKS("Q8_0", 8, 32, 34), .scale_count = 1, .decode = decode_q8_0,
                           .bound = bound_q8_0, .encoder = &q8_0_encoder};
