/* GGML's blocks of 32, which P64 stores unchanged. d is a scale and m a minimum, both f16. */
#include "reference/codecs/ggml_32.h"
#include "reference/codecs/codec.h"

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

/* d, qs[16] */
static float iq4_nl(const uint8_t *block, unsigned k)
{
    return (float)cf_iq4_levels[nibble(block + 2, k)] * cf_load_f16(block);
}

/* u8 e, qs[16] */
static float mxfp4(const uint8_t *block, unsigned k)
{
    return (float)cf_e2m1_levels[nibble(block + 1, k)] * cf_e2m1_scale(block[0]);
}

CF_WILD_SCALE_FINDER(find_wild_exponents, *scale > CF_MXFP4_LAST_SAFE_EXPONENT)

CF_BLOCK_DECODER(decode_q4_0, q4_0)
CF_BLOCK_DECODER(decode_q4_1, q4_1)
CF_BLOCK_DECODER(decode_q5_0, q5_0)
CF_BLOCK_DECODER(decode_q5_1, q5_1)
CF_BLOCK_DECODER(decode_q8_0, q8_0)
CF_BLOCK_DECODER(decode_iq4_nl, iq4_nl)
CF_BLOCK_DECODER(decode_mxfp4, mxfp4)

const cf_dtype p64_q4_0 = {CF_GGML_BLOCKS("Q4_0", 2, 32, 18), .scale_count = 1, .decode = decode_q4_0};
const cf_dtype p64_q4_1 = {CF_GGML_BLOCKS("Q4_1", 3, 32, 20), .scale_count = 2, .decode = decode_q4_1};
const cf_dtype p64_q5_0 = {CF_GGML_BLOCKS("Q5_0", 6, 32, 22), .scale_count = 1, .decode = decode_q5_0};
const cf_dtype p64_q5_1 = {CF_GGML_BLOCKS("Q5_1", 7, 32, 24), .scale_count = 2, .decode = decode_q5_1};
const cf_dtype p64_q8_0 = {CF_GGML_BLOCKS("Q8_0", 8, 32, 34), .scale_count = 1, .decode = decode_q8_0};
const cf_dtype p64_iq4_nl = {CF_GGML_BLOCKS("IQ4_NL", 20, 32, 18), .scale_count = 1, .decode = decode_iq4_nl};
const cf_dtype p64_mxfp4 = {CF_GGML_BLOCKS("MXFP4", 39, 32, 17), .odd_scale_bytes = 1, .decode = decode_mxfp4,
                            .find_wild_scales = find_wild_exponents};
