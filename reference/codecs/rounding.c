#include "reference/codecs/rounding.h"

enum { LANES = 8 };

float cf_peak(const float *values, uint64_t count)
{
    float lanes[LANES] = {0}, peak = 0;
    uint64_t i = 0;

    for (; i + LANES <= count; i += LANES)
#pragma GCC unroll 1 /* so that it is vectorised instead */
        for (int lane = 0; lane < LANES; lane++)
            lanes[lane] = cf_larger(fabsf(values[i + lane]), lanes[lane]);
    for (; i < count; i++)
        peak = cf_larger(fabsf(values[i]), peak);
    for (int lane = 0; lane < LANES; lane++)
        peak = cf_larger(lanes[lane], peak);
    return peak;
}

void cf_pack_trits(uint8_t *restrict out, const uint8_t *restrict digits, uint64_t count)
{
    for (; count >= 5; count -= 5, digits += 5)
        *out++ = (uint8_t)(digits[0] + 3 * digits[1] + 9 * digits[2] + 27 * digits[3] + 81 * digits[4]);
    for (uint8_t spare = 0; count > 0; *out = spare)
        spare = (uint8_t)(3 * spare + digits[--count]);
}

/* With levels l[k], the best scale is sum(l * |w|) / sum(l^2), and it removes sum(l * |w|)^2 / sum(l^2) from
 * the squared error. Trying each magnitude as the threshold therefore finds the optimum. */
float cf_fit_two_levels(const float group[CF_GROUP], float low)
{
    float magnitudes[CF_GROUP], products[CF_GROUP], counts[CF_GROUP], scales[CF_GROUP];
    const float base = low * cf_mean_magnitude(group) * CF_GROUP;
    int best = 0;

    for (int j = 0; j < CF_GROUP; j++) {
        magnitudes[j] = fabsf(group[j]);
        products[j] = base;
        counts[j] = 0;
    }
    for (int k = 0; k < CF_GROUP; k++) {
        const float magnitude = magnitudes[k];

#pragma GCC unroll 1
        for (int j = 0; j < CF_GROUP; j++) {
            products[j] += magnitude >= magnitudes[j] ? magnitude : 0;
            counts[j] += magnitude >= magnitudes[j] ? 1.0f : 0;
        }
    }
    for (int j = 0; j < CF_GROUP; j++) {
        scales[j] = products[j] / (low * low * CF_GROUP + (2 * low + 1) * counts[j]);
        products[j] *= scales[j];
    }
    for (int j = 1; j < CF_GROUP; j++)
        best = products[j] > products[best] ? j : best;
    return scales[best];
}

void cf_bound_by_peak(float *bounds, const float *values, uint64_t count, uint64_t share, float top,
                      float steps)
{
    for (uint64_t i = 0; i < count; i += share) {
        const uint64_t length = cf_min(share, count - i);
        const float bound = steps * cf_larger(cf_peak(values + i, length) / top, CF_SCALE_FLOOR);

        for (uint64_t k = 0; k < length; k++)
            bounds[i + k] = bound;
    }
}

void cf_bound_by_levels(float *bounds, const float *values, uint64_t count, cf_levels levels, float ceiling)
{
    const float low = fminf(levels.low, levels.high), high = fmaxf(levels.low, levels.high);

    for (uint64_t i = 0; i < count; i++) {
        const float miss = cf_larger(fabsf(levels.step) / 2, cf_larger(values[i] - high, low - values[i]));
        bounds[i] = cf_clamp(2 * CF_HALF_STEP * miss, 0, cf_larger(ceiling, CF_SCALE_FLOOR));
    }
}
