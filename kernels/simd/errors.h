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
INLINE cf_errors sum_errors(const float *a, const float *b, cf_bounds bounds, size_t count, bool is_exact,
                            upcoming *later)
{
    error_lanes sums[ERROR_CHAINS] = {0};
    size_t i = 0;

    for (; i + ERROR_STEP <= count; i += ERROR_STEP) {
        if (i % CACHE_LINE == 0)
            ask_for(later);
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
                       const cf_bounds *given, uint64_t count, upcoming *later)
{
    /* Without bounds of their own, any finite values will do, times 0. */
    const cf_bounds bounds = given->each ? *given : (cf_bounds){a, 0, given->share, given->least};
    const float near_one = 1 - 0x1p-12f, raised = earlier->bound_used * (1 + 0x1p-20f);
    const float record = raised < near_one ? raised : near_one;
    cf_errors part = {.bound_used = INFINITY};

    if (earlier->beyond == 0)
        part = sum_errors(a, b, (cf_bounds){bounds.each, record * bounds.factor, record * bounds.share, 0},
                          count, false, later);
    if (earlier->beyond == 0 && part.bound_used <= record * bounds.least)
        part.bound_used = 0;
    else
        part = sum_errors(a, b, bounds, count, true, NULL);

    const bool is_out_of_range = !isfinite(part.squared_error + part.squared_values) ||
                                 isnan(part.bound_used) || (part.max_error > 0 && part.max_error < 0x1p-50f);

    *out = part;
    return !is_out_of_range && (part.beyond == 0 || earlier->beyond > 0);
}

/* The even lanes of a and then of b, or with `from` 1 the odd ones. */
#define EVERY_OTHER(a, b, from)                                                                              \
    EACH_PLACE(vu32, 0, (place < VECTOR_BYTES / 2 ? (a) : (b))[place / 2 % LANES + (from)])

/* Of as many runs as a vector has lanes. Two vectors at a time are folded into one, as in a knockout. */
INLINE vf32 short_peaks(const float *values, size_t run)
{
    vu32 peaks[2 * LANES - 1];

    UNROLLED
    for (size_t g = 0; g < LANES; g++) {
        peaks[g] = (vu32)magnitude(load(values + g * run));
        UNROLLED
        for (size_t k = LANES; k < run; k += LANES)
            peaks[g] = greater_u32(peaks[g], (vu32)magnitude(load(values + g * run + k)));
    }
    UNROLLED
    for (size_t i = 0; i < LANES - 1; i++) {
        const vu32 a = peaks[2 * i], b = peaks[2 * i + 1];

        peaks[LANES + i] = greater_u32(EVERY_OTHER(a, b, 0), EVERY_OTHER(a, b, 1));
    }
    return (vf32)peaks[2 * LANES - 2];
}

static float long_peak(const float *values, size_t count)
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
    return greatest_of(greater(greater(peaks[0], peaks[1]), greater(peaks[2], peaks[3])));
}

static void run_peaks(float *out, const float *values, size_t count, size_t run)
{
    enum { HALF_GROUP = CF_GROUP / 2 };
    size_t i = 0;

    for (; run == CF_GROUP && i + LANES * run <= count; i += LANES * run, out += LANES)
        store(out, short_peaks(values + i, CF_GROUP));
    for (; run == HALF_GROUP && i + LANES * run <= count; i += LANES * run, out += LANES)
        store(out, short_peaks(values + i, HALF_GROUP));
    for (; i < count; i += run)
        *out++ = long_peak(values + i, cf_min(run, count - i));
}

#endif
