/* GGML's blocks of 256, and P64's own repacking of Q4_K (§7.2.1). d and dmin are f16. */
#include "reference/codecs/ggml_256.h"
#include "reference/codecs/codec.h"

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

CF_BLOCK_DECODER(decode_q4_k, q4_k)
CF_BLOCK_DECODER(decode_q4_k_soa, q4_k_soa)
CF_BLOCK_DECODER(decode_q5_k, q5_k)
CF_BLOCK_DECODER(decode_q6_k, q6_k)

const cf_dtype p64_q4_k = {CF_GGML_BLOCKS("Q4_K", 12, CF_K_BLOCK, 144), .scale_count = 2,
                           .decode = decode_q4_k};
const cf_dtype p64_q5_k = {CF_GGML_BLOCKS("Q5_K", 13, CF_K_BLOCK, 176), .scale_count = 2,
                           .decode = decode_q5_k};
const cf_dtype p64_q6_k = {CF_GGML_BLOCKS("Q6_K", 14, CF_K_BLOCK, 210), .scale_at = 208, .scale_count = 1,
                           .decode = decode_q6_k};
const cf_dtype p64_q4_k_soa = {CF_GGML_BLOCKS("Q4_K_SOA", 112, CF_K_BLOCK, 160), .scale_at = CF_SOA_SCALES_AT,
                               .scale_count = 2 * CF_K_GROUPS, .decode = decode_q4_k_soa};
