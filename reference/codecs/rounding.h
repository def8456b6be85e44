/* The arithmetic that encoders and their bounds share. Sums have a fixed order, so that every machine agrees.
 */
#ifndef CF_REFERENCE_CODECS_ROUNDING_H
#define CF_REFERENCE_CODECS_ROUNDING_H

#include "base/wide.h"
#include "reference/codecs/codec.h"

#include <math.h>

#define CF_F16_MAX 65504.0f
/* The least normal f16. Upstream raises smaller scales to it, so error bounds must allow for that. */
#define CF_SCALE_FLOOR 0x1p-14f

/* For finite values. */
static inline float cf_larger(float a, float b)
{
    return a > b ? a : b;
}

static inline float cf_clamp(float value, float low, float high)
{
    const float raised = cf_larger(value, low);
    return raised < high ? raised : high;
}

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

/* Magnitudes sort as their bits do, and a maximum of integers can be vectorised. */
static inline int32_t cf_raise_peak(int32_t peak, float value)
{
    const int32_t bits = (int32_t)cf_f32_bits(fabsf(value));
    return bits > peak ? bits : peak;
}

/* The greatest magnitude. A long run's quarters are searched side by side, so that no step waits for the
 * last. */
static inline float cf_peak(const float *values, uint64_t count)
{
    const uint64_t quarter = count / 256 * 64;
    int32_t peak = 0;

    for (uint64_t i = 0; i < quarter; i++) {
        int32_t four = 0;

        for (uint64_t k = 0; k < 4; k++)
            four = cf_raise_peak(four, values[k * quarter + i]);
        peak = four > peak ? four : peak;
    }
    for (uint64_t i = 4 * quarter; i < count; i++)
        peak = cf_raise_peak(peak, values[i]);
    return cf_f32_from_bits((uint32_t)peak);
}

static inline float cf_mean_magnitude(const float group[CF_GROUP])
{
    float sum = 0;

    for (int k = 0; k < CF_GROUP; k++)
        sum += fabsf(group[k]);
    return sum / CF_GROUP;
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

/* Half a step, and the most that rounding the scale to f16 and the product to f32 can add. */
#define CF_HALF_STEP 0.501f

/* The values that one scale offers: from low to high, `step` apart. */
typedef struct {
    float low, high, step;
} cf_levels;

/* Bounds for values that take the nearest level, where the encoder is free to choose the levels: half a step,
 * or the way to the last level, but no more than a ceiling that any sensible choice keeps to. */
static inline void cf_bound_by_levels(float *restrict bounds, const float *restrict values, uint64_t count,
                                      cf_levels levels, float ceiling)
{
    const float low = -cf_larger(-levels.low, -levels.high), high = cf_larger(levels.low, levels.high);
    const float most = cf_larger(ceiling, CF_SCALE_FLOOR);

#pragma GCC unroll 1 /* unrolled, a short loop is not vectorised */
    for (uint64_t i = 0; i < count; i++) {
        const float miss = cf_larger(fabsf(levels.step) / 2, cf_larger(values[i] - high, low - values[i]));
        const float bound = 2 * CF_HALF_STEP * miss;

        bounds[i] = bound < most ? bound : most;
    }
}

#endif
