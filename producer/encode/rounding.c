#include "producer/encode/rounding.h"

void cf_pack_trits(uint8_t *restrict out, const uint8_t *restrict digits, uint64_t count)
{
    for (; count >= 5; count -= 5, digits += 5)
        *out++ = (uint8_t)(digits[0] + 3 * digits[1] + 9 * digits[2] + 27 * digits[3] + 81 * digits[4]);
    for (uint8_t spare = 0; count > 0; *out = spare)
        spare = (uint8_t)(3 * spare + digits[--count]);
}

/* With levels l[k], the best scale is sum(l * |w|) / sum(l^2), and it removes sum(l * |w|)^2 / sum(l^2) from
 * the squared error. Trying each magnitude as the threshold therefore finds the optimum. */
CF_WIDE static float fit_two_levels(const float group[CF_GROUP], float low)
{
    float magnitudes[CF_GROUP], scales[CF_GROUP], gains[CF_GROUP];

    for (int k = 0; k < CF_GROUP; k++)
        magnitudes[k] = fabsf(group[k]);
    for (int j = 0; j < CF_GROUP; j++) {
        float above = 0, all = 0, count = 0;

#pragma GCC unroll 32 /* which leaves the outer loop to be vectorised */
        for (int k = 0; k < CF_GROUP; k++) {
            all += magnitudes[k];
            above += magnitudes[k] >= magnitudes[j] ? magnitudes[k] : 0;
            count += magnitudes[k] >= magnitudes[j] ? 1.0f : 0;
        }
        scales[j] = (low * all + above) / (low * low * CF_GROUP + (2 * low + 1) * count);
        gains[j] = (low * all + above) * scales[j];
    }

    const float best = cf_peak(gains, CF_GROUP);
    for (int j = 0; j < CF_GROUP; j++)
        scales[j] = gains[j] == best ? scales[j] : 0;
    return cf_peak(scales, CF_GROUP);
}

float cf_fit_two_levels(const float group[CF_GROUP], float low)
{
    return fit_two_levels(group, low);
}
