/* Peaks and means of floats, written so that the compiler vectorises them. Sums have a fixed order, so that
 * every machine agrees. */
#ifndef CF_KERNELS_MAGNITUDES_H
#define CF_KERNELS_MAGNITUDES_H

#include "base/half.h"
#include "reference/codecs/dtype.h"

#include <math.h>

#define CF_F16_MAX 65504.0f
/* The least normal f16. Upstream raises smaller scales to it, so error bounds must allow for that. */
#define CF_SCALE_FLOOR 0x1p-14f

/* For finite values. */
static inline float cf_larger(float a, float b)
{
    return a > b ? a : b;
}

static inline float cf_smaller(float a, float b)
{
    return a < b ? a : b;
}

static inline float cf_clamp(float value, float low, float high)
{
    return cf_smaller(cf_larger(value, low), high);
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

#endif
