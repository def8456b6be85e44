/* What the encoders share for choosing codes and packing them. */
#ifndef CF_PRODUCER_ENCODE_ROUNDING_H
#define CF_PRODUCER_ENCODE_ROUNDING_H

#include "base/wide.h"
#include "kernels/magnitudes.h"
#include "reference/codecs/layout.h"

/* To the nearest integer, ties to even, for magnitudes under 2^22. */
static inline float cf_round(float value)
{
    return value + 0x1.8p23f - 0x1.8p23f;
}

/* Worked out in double, so that the last bits in which libms differ are rounded away. */
static inline float cf_log2(float value)
{
    return (float)log2((double)value);
}

/* Stores a scale as f16, and gives the value that a reader will see: codes must be chosen against that.
 * Subnormal scales round up, since their coarse steps would otherwise clip the largest weight. */
static inline float cf_store_scale(uint8_t *at, float scale)
{
    uint16_t half = cf_f32_to_f16(scale);

    if (scale < CF_SCALE_FLOOR && cf_f16_to_f32(half) < scale)
        half++;
    cf_store_u16(at, half);
    return cf_f16_to_f32(half);
}

/* codes[i] = the low byte of round(values[i] / scale) + zero, with the quotient held to [-top - 1, top]. */
static inline void cf_quantise(uint8_t *restrict codes, const float *restrict values, uint64_t count,
                               float scale, int top, int zero)
{
    const float divisor = scale > 0 ? scale : 1, low = (float)(-top - 1), high = (float)top;

    for (uint64_t i = 0; i < count; i++)
        codes[i] = (uint8_t)((int)cf_round(cf_clamp(values[i] / divisor, low, high)) + zero);
}

/* The inverse of cf_code, over a group: merges neighbours, which doubles their width, until they fill bytes.
 */
static inline void cf_pack_codes(uint8_t *restrict out, const uint8_t *restrict codes, unsigned bits)
{
    for (unsigned k = 0; k < CF_GROUP; k += 8) {
        uint64_t word = cf_load_u64(codes + k);

        word = (word | word >> (8 - bits)) & 0x00ff00ff00ff00ff;
        word = (word | word >> (16 - 2 * bits)) & 0x0000ffff0000ffff;
        word |= word >> (32 - 4 * bits);
        for (unsigned byte = 0; byte < bits; byte++)
            *out++ = (uint8_t)(word >> 8 * byte);
    }
}

/* The inverse of cf_trit. */
void cf_pack_trits(uint8_t *restrict out, const uint8_t *restrict digits, uint64_t count);

/* Given the magnitudes {low, low + 1} * scale, the scale that leaves the least squared error in a group. */
float cf_fit_two_levels(const float group[CF_GROUP], float low);

/* Writes the offsets of vbit_ro, and nothing for vbit. */
static inline void cf_vbit_store_offsets(uint8_t *bytes, const cf_payload *payload, const uint64_t *starts)
{
    for (uint64_t row = 0; payload->dtype == &cmf_vbit_ro && row <= payload->rows; row++)
        cf_store_u32(bytes + cf_vbit_offset_at(payload, row), (uint32_t)(starts[row] - starts[0]));
}

#endif
