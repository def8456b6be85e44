/* How far one array of floats lies from another. */
#ifndef CF_VALIDATOR_DIFF_ERRORS_H
#define CF_VALIDATOR_DIFF_ERRORS_H

#include "kernels/scans.h"

/* Adds elements [first, first + count), which follow any that were added before. Two NaNs are equal.
 * Memory would be idle meanwhile, so `later`, unless NULL, may be asked for once in CACHE_LINE elements. */
void cf_errors_add(const cf_ops *ops, cf_errors *errors, const float *a, const float *b,
                   const cf_bounds *bounds, uint64_t first, uint64_t count, upcoming *later);
/* Likewise for the errors of later elements. */
void cf_errors_merge(cf_errors *errors, const cf_errors *later);
/* The root mean square of the error, over that of a's values. */
double cf_relative_error(const cf_errors *errors);

#endif
