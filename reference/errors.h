/* How far one array of floats lies from another. */
#ifndef CF_REFERENCE_ERRORS_H
#define CF_REFERENCE_ERRORS_H

#include "base/bytes.h"

typedef struct {
    uint64_t beyond,
        first_beyond; /* how many values differ by more than their bounds, and the first that does */
    double squared_error, squared_values;
    float max_error;
    float bound_used; /* the greatest ratio of a value's error to its bound */
} cf_errors;

/* How far a[i] may lie from b[i]: factor * each[i] + share * |a[i]| + least. */
typedef struct {
    const float *each; /* or NULL */
    float factor, share, least;
} cf_bounds;

/* Adds elements [first, first + count), which follow any that were added before. Two NaNs are equal. */
void cf_errors_add(cf_errors *errors, const float *a, const float *b, const cf_bounds *bounds, uint64_t first,
                   uint64_t count);
/* Likewise for the errors of later elements. */
void cf_errors_merge(cf_errors *errors, const cf_errors *later);
/* The root mean square of the error, over that of a's values. */
double cf_relative_error(const cf_errors *errors);

#endif
