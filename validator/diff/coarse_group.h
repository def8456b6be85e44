/* Measures of a group of a dtype under three bits, against finer values. Each y has the magnitude `top`, or
 * one lower magnitude, or is an outlier that is stored by itself. Every value of such a tensor passes through
 * here, so all is inline: a caller pays only for the measures that it reads. */
#ifndef CF_VALIDATOR_DIFF_COARSE_GROUP_H
#define CF_VALIDATOR_DIFF_COARSE_GROUP_H

#include "base/wide.h"
#include "kernels/magnitudes.h"
#include "validator/diff/groups.h"

/* Unoptimised, inlining would only make coverage count each branch once for every call. */
#ifdef __OPTIMIZE__
#define CF_ALWAYS_INLINE static inline __attribute__((always_inline))
#else
#define CF_ALWAYS_INLINE static inline
#endif

typedef struct {
    cf_paired_values values;
    float top, low;
    float blur; /* adds to the slack of each x */
} cf_coarse_group;

CF_ALWAYS_INLINE float cf_group_sum(const float terms[CF_GROUP])
{
    float sums[CF_GROUP / 4];

#pragma GCC unroll 1
    for (int k = 0; k < 8; k++)
        sums[k] = terms[k] + terms[k + 8] + (terms[k + 16] + terms[k + 24]);
    return sums[0] + sums[4] + (sums[2] + sums[6]) + (sums[1] + sums[5] + (sums[3] + sums[7]));
}

CF_ALWAYS_INLINE int cf_is_on_a_level(const cf_coarse_group *g, int k)
{
    const float level = fabsf(g->values.y[k]);

    return (level == g->top) | (fabsf(level - g->low) <= g->low * 0x1p-16f);
}

enum {
    CF_FALSE_OUTLIER = 1, /* one that is not its x */
    CF_WRONG_SIGN = 2,
    CF_NOT_NEAREST = 4, /* some y is not the level nearest to its x */
    CF_FAR_CLIPPED = 8, /* some x is many times the top level */
};

/* Which of those the group shows. */
CF_ALWAYS_INLINE int cf_group_flaws(const cf_coarse_group *g)
{
    const float *const x = g->values.x;
    const float *const y = g->values.y;
    const float threshold = (g->top + g->low) / 2;
    int flaws = 0;

#pragma GCC unroll 1
    for (int k = 0; k < CF_GROUP; k++) {
        const float size = fabsf(x[k]), slack = g->values.slack[k], off = slack + g->blur;
        const int is_level = cf_is_on_a_level(g, k);
        const float miss = fabsf(y[k]) == g->top ? threshold - size : size - threshold;

        /* A finer dtype may have clipped the outlier by more than its slack. */
        flaws |= ((1 - is_level) & (fabsf(x[k] - y[k]) > off + (3 * slack + 0x1p-24f))) * CF_FALSE_OUTLIER |
                 ((x[k] * y[k] < 0) & (size > off)) * CF_WRONG_SIGN |
                 (is_level & (miss > off)) * CF_NOT_NEAREST |
                 (is_level & (size > 8 * g->top)) * CF_FAR_CLIPPED;
    }
    return flaws;
}

/* Whether top is the mean magnitude of the x that are no outliers. */
CF_ALWAYS_INLINE bool cf_has_mean_as_top(const cf_coarse_group *g)
{
    const float leeway = g->top / 100 + g->blur / 2 + CF_SCALE_FLOOR;
    float least[CF_GROUP], most[CF_GROUP];

#pragma GCC unroll 1
    for (int k = 0; k < CF_GROUP; k++) {
        const float size = fabsf(g->values.x[k]), counts = (float)cf_is_on_a_level(g, k);

        least[k] = (cf_larger(size - g->values.slack[k], 0) - (g->top + leeway)) * counts;
        most[k] = (size + g->values.slack[k] - (g->top - leeway)) * counts;
    }
    return cf_group_sum(least) <= 0 && cf_group_sum(most) >= 0;
}

/* But for outliers: the factor that would bring y nearest to x. */
CF_ALWAYS_INLINE float cf_group_fit(const cf_coarse_group *g)
{
    float xy[CF_GROUP], yy[CF_GROUP];

#pragma GCC unroll 1
    for (int k = 0; k < CF_GROUP; k++) {
        const float y = g->values.y[k] * (float)cf_is_on_a_level(g, k);

        xy[k] = g->values.x[k] * y;
        yy[k] = y * y;
    }
    return cf_group_sum(xy) / cf_group_sum(yy);
}

/* Where the encoder can have put the threshold between the two magnitudes. Empty if they are out of order. */
typedef struct {
    float least, most;
} cf_threshold_range;

CF_ALWAYS_INLINE cf_threshold_range cf_group_threshold(const cf_coarse_group *g)
{
    int32_t least = 0, most = (int32_t)cf_f32_bits(INFINITY); /* as in cf_peak */

#pragma GCC unroll 1
    for (int k = 0; k < CF_GROUP; k++) {
        const float size = fabsf(g->values.x[k]), off = g->values.slack[k] + g->blur;
        const int is_top = fabsf(g->values.y[k]) == g->top, is_low = (1 - is_top) & cf_is_on_a_level(g, k);
        const int32_t above = (int32_t)cf_f32_bits(size + off) | ((is_top - 1) & INT32_MAX);
        const int32_t below = (int32_t)cf_f32_bits(size - off) & -is_low;

        most = above < most ? above : most;
        least = below > least ? below : least;
    }
    return (cf_threshold_range){cf_f32_from_bits((uint32_t)least), cf_f32_from_bits((uint32_t)most)};
}

/* Whether each y would be the nearest level under a scale within this factor of the stored one. */
static inline bool cf_is_nearest_within(const cf_coarse_group *g, cf_threshold_range range, float factor)
{
    const float threshold = (g->top + g->low) / 2;

    return range.least <= threshold * factor && range.most * factor >= threshold;
}

/* The running error of a row of two levels, and how well we know it. */
typedef struct {
    float sum, variance;
} cf_carry;

/* Whether each y has the sign of its x plus the error so far. The quarters' sums do not wait for each other.
 */
CF_ALWAYS_INLINE bool cf_follows_carry(const cf_coarse_group *g, cf_carry *carry)
{
    enum { QUARTER = CF_GROUP / 4 };
    const float *const x = g->values.x;
    const float *const y = g->values.y;
    float errors[CF_GROUP], squares[CF_GROUP], signs[CF_GROUP], misses[4], sums[4], worst = 0;

#pragma GCC unroll 1
    for (int k = 0; k < CF_GROUP; k++) {
        const float counts = (float)(fabsf(y[k]) == g->top);

        errors[k] = (x[k] - y[k]) * counts;
        signs[k] = copysignf(counts, y[k]);
        squares[k] = g->values.slack[k] * g->values.slack[k];
    }
    for (int q = 0; q < 4; q++) {
        const float *const e = errors + q * QUARTER;

        sums[q] = carry->sum;
        misses[q] = 0;
        carry->sum += e[0] + e[1] + (e[2] + e[3]) + (e[4] + e[5] + (e[6] + e[7]));
    }
    for (int k = 0; k < QUARTER; k++)
        for (int q = 0; q < 4; q++) {
            const int at = q * QUARTER + k;

            misses[q] = cf_larger(misses[q], -(sums[q] + x[at]) * signs[at]);
            sums[q] += errors[at];
        }
    for (int q = 0; q < 4; q++)
        worst = cf_larger(worst, misses[q]);
    carry->variance += cf_group_sum(squares);
    return worst <= 4 * sqrtf(carry->variance) + g->top / 256;
}

#endif
