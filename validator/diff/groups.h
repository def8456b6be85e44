/* Measures of one group of 32 values of a quantised tensor against its fellow. */
#ifndef CF_VALIDATOR_DIFF_GROUPS_H
#define CF_VALIDATOR_DIFF_GROUPS_H

#include "base/bytes.h"

/* x is the better estimate of the source, and y the more coarsely stored. */
typedef struct {
    const float *x, *y;
    const float *slack; /* how far each x may lie from the source */
} cf_paired_values;

typedef struct {
    double xx, xy, yy;     /* sums of products */
    double x_size, y_size; /* sums of magnitudes */
    double allowed;        /* the sum of the squared bounds, where someone sets it */
} cf_moments;

/* Of any number of whole groups. */
cf_moments cf_moments_of(cf_paired_values values, uint64_t count);
void cf_moments_add(cf_moments *sums, const cf_moments *more);

/* Whether no two values that share a scale have changed places in order. Each half may have its own. */
bool cf_keeps_order(cf_paired_values group, bool has_halves);
/* Whether no two fellows have opposite signs. */
bool cf_keeps_signs(cf_paired_values group);

#endif
