/* Where the scales lie in GGML's blocks of 256, and in Q4_K_SOA. */
#ifndef CF_REFERENCE_CODECS_GGML_256_H
#define CF_REFERENCE_CODECS_GGML_256_H

#include "base/half.h"
#include "reference/codecs/dtype.h"

enum {
    CF_K_BLOCK = 256,
    CF_K_GROUPS = CF_K_BLOCK / CF_GROUP,
    CF_K_NIBBLE_BYTES = CF_K_BLOCK / 2,
    CF_Q4_K_NIBBLES_AT = 16
};
enum { CF_SOA_SCALES_AT = CF_K_NIBBLE_BYTES, CF_SOA_MINIMUMS_AT = CF_SOA_SCALES_AT + 2 * CF_K_GROUPS };

/* In a group of 32, w = scale * code - minimum. */
typedef struct {
    float scale, minimum;
} cf_k_group;

/* d, dmin, s[12]: a six-bit scale and minimum for each group. The first four pairs have a byte each. The rest
 * have a nibble, and take their top two bits from the bytes of the first four. */
static inline cf_k_group cf_packed_group(const uint8_t *block, unsigned group)
{
    const uint8_t *const s = block + 4;
    const int scale = group < 4 ? s[group] & 63 : (s[group + 4] & 0x0f) | (s[group - 4] >> 6) << 4;
    const int minimum = group < 4 ? s[group + 4] & 63 : s[group + 4] >> 4 | (s[group] >> 6) << 4;

    return (cf_k_group){cf_load_f16(block) * (float)scale, cf_load_f16(block + 2) * (float)minimum};
}

static inline cf_k_group cf_soa_group(const uint8_t *block, unsigned group)
{
    return (cf_k_group){cf_load_f16(block + CF_SOA_SCALES_AT + 2 * group),
                        cf_load_f16(block + CF_SOA_MINIMUMS_AT + 2 * group)};
}

static inline float cf_k_value(cf_k_group line, int code)
{
    return line.scale * (float)code - line.minimum;
}

/* Q6_K: the block's f16 d, times the int8 scale of the 16 elements that hold k. */
static inline float cf_q6_k_scale(const uint8_t *block, unsigned k)
{
    return cf_load_f16(block + 208) * (float)(int8_t)block[192 + k / 16];
}

/* Q2_K: s[16], qs[64], d, dmin. Each 16 elements have a byte of s: a scale below, and a minimum above. */
static inline cf_k_group cf_q2_k_run(const uint8_t *block, unsigned k)
{
    return (cf_k_group){cf_load_f16(block + 80) * (float)(block[k / 16] & 0x0f),
                        cf_load_f16(block + 82) * (float)(block[k / 16] >> 4)};
}

/* Q3_K: qh[32], qs[64], s[12], d. Each 16 elements have a six-bit scale, offset by 32: its nibble is in the
 * first eight bytes of s, and its top two bits in the last four. */
static inline float cf_q3_k_scale(const uint8_t *block, unsigned k)
{
    const unsigned run = k / 16;
    const int low = block[96 + run % 8] >> (run / 8 * 4) & 0x0f,
              high = block[104 + run % 4] >> (run / 4 * 2) & 3;

    return cf_load_f16(block + 108) * (float)((low | high << 4) - 32);
}

/* IQ4_XS: d, u16 sh, sl[4], qs[128]. Each group has a six-bit scale, offset by 32: two bits of sh above a
 * nibble of sl. */
static inline float cf_iq4_xs_scale(const uint8_t *block, unsigned group)
{
    const int low = block[4 + group / 2] >> (group % 2 * 4) & 0x0f,
              high = cf_load_u16(block + 2) >> (2 * group) & 3;

    return cf_load_f16(block) * (float)((low | high << 4) - 32);
}

#endif
