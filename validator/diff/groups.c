#include "validator/diff/groups.h"

#include "base/wide.h"
#include "kernels/magnitudes.h"

/* Sums that do not wait for each other. Written as an array, they are vectorised the wrong way round. */
typedef float lanes __attribute__((vector_size(32)));
typedef int32_t lane_bits __attribute__((vector_size(32)));

CF_WIDE static cf_moments moments_of(const float *x, const float *y, uint64_t count)
{
    enum { LANES = sizeof(lanes) / sizeof(float) };
    lanes xx = {0}, xy = {0}, yy = {0}, x_size = {0}, y_size = {0}, a, b;

    for (uint64_t i = 0; i < count; i += LANES) {
        memcpy(&a, x + i, sizeof a);
        memcpy(&b, y + i, sizeof b);
        xx += a * a;
        xy += a * b;
        yy += b * b;
        x_size += (lanes)((lane_bits)a & INT32_MAX);
        y_size += (lanes)((lane_bits)b & INT32_MAX);
    }
#define FOLD(v) ((v)[0] + (v)[4] + ((v)[2] + (v)[6]) + ((v)[1] + (v)[5] + ((v)[3] + (v)[7])))
    return (cf_moments){FOLD(xx), FOLD(xy), FOLD(yy), FOLD(x_size), FOLD(y_size), 0};
}

void cf_moments_add(cf_moments *sums, const cf_moments *more)
{
    sums->xx += more->xx;
    sums->xy += more->xy;
    sums->yy += more->yy;
    sums->x_size += more->x_size;
    sums->y_size += more->y_size;
    sums->allowed += more->allowed;
}

cf_moments cf_moments_of(cf_paired_values values, uint64_t count)
{
    enum { RUN = 4096 }; /* as many as f32 sums well */
    cf_moments sums = {0};

    for (uint64_t i = 0; i < count; i += RUN) {
        const cf_moments run = moments_of(values.x + i, values.y + i, cf_min(RUN, count - i));

        cf_moments_add(&sums, &run);
    }
    return sums;
}

/* Bit 0 for two values of one half that have changed places, and bit 1 for two of different halves. */
CF_WIDE static int inversions(const float *restrict x, const float *restrict y, const float *restrict slack)
{
    enum { HALF = CF_GROUP / 2 };
    int found = 0;

    for (int i = 0; i < CF_GROUP; i++)
#pragma GCC unroll 1
        for (int k = 0; k < CF_GROUP; k++)
            found |= -((x[i] - slack[i] > x[k] + slack[k]) & (y[i] < y[k])) & (((i ^ k) & HALF) ? 2 : 1);
    return found;
}

bool cf_keeps_order(cf_paired_values group, bool has_halves)
{
    return !(inversions(group.x, group.y, group.slack) & (has_halves ? 1 : 3));
}

bool cf_keeps_signs(cf_paired_values group)
{
    int conflicts = 0;

#pragma GCC unroll 1
    for (int k = 0; k < CF_GROUP; k++)
        conflicts |= group.x[k] * group.y[k] < 0;
    return !conflicts;
}
