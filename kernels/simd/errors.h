/* The loops that `diff` runs over every value. */
#ifndef CF_KERNELS_SIMD_ERRORS_H
#define CF_KERNELS_SIMD_ERRORS_H

#include "kernels/scans.h"
#include "kernels/simd/floats.h"

enum { ERROR_CHAINS = LANES == 16 ? 4 : 2, ERROR_STEP = ERROR_CHAINS * LANES };

typedef struct {
    vf32 squared_error, squared_values, max_error;
    vf32 worst; /* see add_lanes */
    vu32 beyond;
} error_lanes;

/* An exact pass keeps the greatest ratio of error to bound. The other does without dividing: it keeps the
 * most that an error passes its bound by, leaving out the bounds' `least`. */
INLINE void add_lanes(error_lanes *sums, vf32 a, vf32 b, vf32 each, cf_bounds bounds, bool is_exact)
{
    const vf32 error = magnitude(a - b);

    add_to(&sums->squared_error, error, error);
    add_to(&sums->squared_values, a, a);
    sums->max_error = greater(sums->max_error, error);
    if (is_exact) {
        const vf32 bound = bounds.factor * each + (bounds.share * magnitude(a) + bounds.least);
        const vf32 ratio = zero_where((vu32)(error == 0), error / bound);

        sums->worst = greater(sums->worst, ratio);
        sums->beyond -= (vu32)(ratio > 1);
    } else {
        const vf32 unshared = multiply_add(magnitude(a), splat(-bounds.share), error);

        sums->worst = at_least(sums->worst, multiply_add(each, splat(-bounds.factor), unshared));
    }
}

/* bound_used holds what add_lanes keeps. It is all unsound unless the sums come out finite. */
INLINE cf_errors sum_errors(const float *a, const float *b, cf_bounds bounds, size_t count, bool is_exact)
{
    error_lanes sums[ERROR_CHAINS] = {0};
    size_t i = 0;

    for (; i + ERROR_STEP <= count; i += ERROR_STEP) {
        UNROLLED
        for (size_t k = 0; k < ERROR_STEP; k += LANES)
            add_lanes(&sums[k / LANES], load(a + i + k), load(b + i + k), load(bounds.each + i + k), bounds,
                      is_exact);
    }
    for (; i < count; i += LANES)
        add_lanes(sums, load_some(a + i, count - i), load_some(b + i, count - i),
                  load_some(bounds.each + i, count - i), bounds, is_exact);

    error_lanes all = sums[0];
    uint64_t beyond = 0;
    UNROLLED
    for (size_t k = 1; k < ERROR_CHAINS; k++)
        all = (error_lanes){all.squared_error + sums[k].squared_error,
                            all.squared_values + sums[k].squared_values,
                            greater(all.max_error, sums[k].max_error), greater(all.worst, sums[k].worst),
                            all.beyond + sums[k].beyond};
    for (int lane = 0; is_exact && lane < LANES; lane++)
        beyond += all.beyond[lane];
    return (cf_errors){.beyond = beyond,
                       .squared_error = sum_of_lanes(all.squared_error),
                       .squared_values = sum_of_lanes(all.squared_values),
                       .max_error = greatest_of(all.max_error),
                       .bound_used = greatest_of(all.worst)};
}

/* Few arrays set a record for bound_used, so each is first held against the record so far. One that beats it
 * by under a millionth is let pass, since ties are common, but never one that is near its bound. */
static bool try_errors(cf_errors *out, const cf_errors *earlier, const float *a, const float *b,
                       const cf_bounds *given, uint64_t count)
{
    /* Without bounds of their own, any finite values will do, times 0. */
    const cf_bounds bounds = given->each ? *given : (cf_bounds){a, 0, given->share, given->least};
    const float near_one = 1 - 0x1p-12f, raised = earlier->bound_used * (1 + 0x1p-20f);
    const float record = raised < near_one ? raised : near_one;
    cf_errors part = {.bound_used = INFINITY};

    if (earlier->beyond == 0)
        part = sum_errors(a, b, (cf_bounds){bounds.each, record * bounds.factor, record * bounds.share, 0},
                          count, false);
    if (earlier->beyond == 0 && part.bound_used <= record * bounds.least)
        part.bound_used = 0;
    else
        part = sum_errors(a, b, bounds, count, true);

    const bool is_out_of_range = !isfinite(part.squared_error + part.squared_values) ||
                                 isnan(part.bound_used) || (part.max_error > 0 && part.max_error < 0x1p-50f);

    *out = part;
    return !is_out_of_range && (part.beyond == 0 || earlier->beyond > 0);
}

INLINE vf32 scaled_peaks(vf32 peaks, float factor, float least)
{
    const vf32 scaled = peaks * factor;

    return greater(zero_where(~(vu32)(scaled > least), scaled), splat(least));
}

/* As many runs as a vector has lanes: one transposition finds all their peaks. */
INLINE void spread_short_peaks(float *out, const float *values, size_t run, float factor, float least)
{
    _Alignas(VECTOR_BYTES) float bounds[LANES];
    vf32 peaks[LANES];

    UNROLLED
    for (size_t g = 0; g < LANES; g++) {
        peaks[g] = magnitude(load(values + g * run));
        UNROLLED
        for (size_t k = LANES; k < run; k += LANES)
            peaks[g] = greater(peaks[g], magnitude(load(values + g * run + k)));
    }
    transpose(peaks);
    UNROLLED
    for (size_t g = 1; g < LANES; g++)
        peaks[0] = greater(peaks[0], peaks[g]);
    store(bounds, scaled_peaks(peaks[0], factor, least));
    READ_FROM_MEMORY(bounds);
    UNROLLED
    for (size_t i = 0; i < LANES * run; i += LANES)
        store(out + i, splat(bounds[i / run]));
}

static void spread_peak(float *out, const float *values, size_t count, float factor, float least)
{
    enum { CHAINS = 4, STEP = CHAINS * LANES };
    vf32 peaks[CHAINS] = {{0}};
    size_t i = 0;

    for (; i + STEP <= count; i += STEP) {
        UNROLLED
        for (size_t k = 0; k < CHAINS; k++)
            peaks[k] = greater(peaks[k], magnitude(load(values + i + k * LANES)));
    }
    for (; i < count; i += LANES)
        peaks[0] = greater(peaks[0], magnitude(load_some(values + i, count - i)));

    const float peak = greatest_of(greater(greater(peaks[0], peaks[1]), greater(peaks[2], peaks[3])));
    const vf32 bound = scaled_peaks(splat(peak), factor, least);
    for (i = 0; i + STEP <= count; i += STEP) {
        UNROLLED
        for (size_t k = 0; k < STEP; k += LANES)
            store(out + i + k, bound);
    }
    for (; i < count; i += LANES)
        store_some(out + i, bound, count - i);
}

static void spread_peaks(float *out, const float *values, size_t count, size_t run, float factor, float least)
{
    enum { HALF_GROUP = CF_GROUP / 2 };
    size_t i = 0;

    for (; run == CF_GROUP && i + LANES * run <= count; i += LANES * run)
        spread_short_peaks(out + i, values + i, CF_GROUP, factor, least);
    for (; run == HALF_GROUP && i + LANES * run <= count; i += LANES * run)
        spread_short_peaks(out + i, values + i, HALF_GROUP, factor, least);
    for (; i < count; i += run)
        spread_peak(out + i, values + i, cf_min(run, count - i), factor, least);
}

#endif
