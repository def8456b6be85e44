/* GGML's blocks of 256, and P64's own repacking of Q4_K (§7.2.1). d and dmin are f16. */
#include "reference/codecs/ggml_256.h"
#include "reference/codecs/codec.h"
#include "reference/codecs/ggml_32.h"

#include <math.h>

/* Each 32 bytes hold one group in their low halves, and the next in their high halves. */
static int nibble(const uint8_t *qs, unsigned k)
{
    return qs[k / 64 * 32 + k % 32] >> (k / 32 % 2 * 4) & 0x0f;
}

/* d, dmin, s[12], qs[128] */
static float q4_k(const uint8_t *block, unsigned k)
{
    return cf_k_value(cf_packed_group(block, k / CF_GROUP), nibble(block + CF_Q4_K_NIBBLES_AT, k));
}

/* qs[128], f16 scale[8], f16 minimum[8] */
static float q4_k_soa(const uint8_t *block, unsigned k)
{
    return cf_k_value(cf_soa_group(block, k / CF_GROUP), nibble(block, k));
}

/* d, dmin, s[12], qh[32], qs[128]: bit g of qh[l] is the fifth bit of group g's element l. */
static float q5_k(const uint8_t *block, unsigned k)
{
    const int fifth = block[16 + k % CF_GROUP] >> (k / CF_GROUP) & 1;
    return cf_k_value(cf_packed_group(block, k / CF_GROUP), nibble(block + 48, k) | fifth << 4);
}

/* ql[128], qh[64], int8 scale[16], d: two halves of four groups. */
static float q6_k(const uint8_t *block, unsigned k)
{
    const unsigned half = k / 128, group = k % 128 / CF_GROUP, l = k % CF_GROUP;
    const int low = block[64 * half + 32 * (group % 2) + l] >> (group / 2 * 4) & 0x0f;
    const int high = block[128 + 32 * half + l] >> (2 * group) & 3;

    return cf_q6_k_scale(block, k) * (float)((low | high << 4) - 32);
}

/* Each 32 bytes hold four groups, the first in their lowest two bits. */
static int two_bits(const uint8_t *qs, unsigned k)
{
    return qs[k / 128 * 32 + k % 32] >> (k / 32 % 4 * 2) & 3;
}

static float q2_k(const uint8_t *block, unsigned k)
{
    return cf_k_value(cf_q2_k_run(block, k), two_bits(block + 16, k));
}

/* Bit g of qh[l] is the third bit of group g's element l. */
static float q3_k(const uint8_t *block, unsigned k)
{
    const int third = block[k % CF_GROUP] >> (k / CF_GROUP) & 1;
    return cf_q3_k_scale(block, k) * (float)((two_bits(block + 32, k) | third << 2) - 4);
}

/* f32 d, int8[256], and the i16 sum of each 16 codes, which no value depends on. */
static float q8_k(const uint8_t *block, unsigned k)
{
    return cf_load_f32(block) * (float)(int8_t)block[4 + k];
}

/* Each group has 16 bytes, as in IQ4_NL. */
static float iq4_xs(const uint8_t *block, unsigned k)
{
    const int code = block[8 + k / CF_GROUP * 16 + k % 16] >> (k / 16 % 2 * 4) & 0x0f;
    return cf_iq4_xs_scale(block, k / CF_GROUP) * (float)cf_iq4_levels[code];
}

/* Runs of 32, 16 and 4 bytes, then d. A run's bytes give their first digits, then their second, up to the
 * fifth (in the last run, the fourth). A byte is a fraction of 256, whose base-3 digits come most significant
 * first. */
static float tq1_0(const uint8_t *block, unsigned k)
{
    const unsigned start = k < 160 ? 0 : k < 240 ? 32 : 48, length = k < 160 ? 32 : k < 240 ? 16 : 4;
    const unsigned index = k - 5 * start;
    const uint8_t fraction = (uint8_t)(block[start + index % length] * cf_trit_values(index / length));

    return cf_load_f16(block + 52) * (float)((fraction * 3 >> 8) - 1);
}

/* qs[64], d */
static float tq2_0(const uint8_t *block, unsigned k)
{
    return cf_load_f16(block + 64) * (float)(two_bits(block, k) - 1);
}

CF_WILD_SCALE_FINDER(find_wild_f32_scales, !isfinite(cf_load_f32(scale) * 128))

CF_BLOCK_DECODER(decode_q4_k, q4_k)
CF_BLOCK_DECODER(decode_q4_k_soa, q4_k_soa)
CF_BLOCK_DECODER(decode_q5_k, q5_k)
CF_BLOCK_DECODER(decode_q6_k, q6_k)
CF_BLOCK_DECODER(decode_q2_k, q2_k)
CF_BLOCK_DECODER(decode_q3_k, q3_k)
CF_BLOCK_DECODER(decode_q8_k, q8_k)
CF_BLOCK_DECODER(decode_iq4_xs, iq4_xs)
CF_BLOCK_DECODER(decode_tq1_0, tq1_0)
CF_BLOCK_DECODER(decode_tq2_0, tq2_0)

const cf_dtype p64_q4_k = {CF_GGML_BLOCKS("Q4_K", 12, CF_K_BLOCK, 144), .scale_count = 2,
                           .decode = decode_q4_k};
const cf_dtype p64_q5_k = {CF_GGML_BLOCKS("Q5_K", 13, CF_K_BLOCK, 176), .scale_count = 2,
                           .decode = decode_q5_k};
const cf_dtype p64_q6_k = {CF_GGML_BLOCKS("Q6_K", 14, CF_K_BLOCK, 210), .scale_at = 208, .scale_count = 1,
                           .decode = decode_q6_k};
const cf_dtype p64_q4_k_soa = {CF_GGML_BLOCKS("Q4_K_SOA", 112, CF_K_BLOCK, 160), .scale_at = CF_SOA_SCALES_AT,
                               .scale_count = 2 * CF_K_GROUPS, .decode = decode_q4_k_soa};
const cf_dtype p64_q2_k = {CF_GGML_BLOCKS("Q2_K", 10, CF_K_BLOCK, 84), .scale_at = 80, .scale_count = 2,
                           .decode = decode_q2_k};
const cf_dtype p64_q3_k = {CF_GGML_BLOCKS("Q3_K", 11, CF_K_BLOCK, 110), .scale_at = 108, .scale_count = 1,
                           .decode = decode_q3_k};
const cf_dtype p64_q8_k = {CF_GGML_BLOCKS("Q8_K", 15, CF_K_BLOCK, 292), .odd_scale_bytes = 4,
                           .find_wild_scales = find_wild_f32_scales, .decode = decode_q8_k};
const cf_dtype p64_iq4_xs = {CF_GGML_BLOCKS("IQ4_XS", 23, CF_K_BLOCK, 136), .scale_count = 1,
                             .decode = decode_iq4_xs};
const cf_dtype p64_tq1_0 = {CF_GGML_BLOCKS("TQ1_0", 34, CF_K_BLOCK, 54), .scale_at = 52, .scale_count = 1,
                            .decode = decode_tq1_0};
const cf_dtype p64_tq2_0 = {CF_GGML_BLOCKS("TQ2_0", 35, CF_K_BLOCK, 66), .scale_at = 64, .scale_count = 1,
                            .decode = decode_tq2_0};
