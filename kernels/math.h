#ifndef CF_KERNELS_MATH_H
#define CF_KERNELS_MATH_H

#include "reference/math.h"

/* The fastest table that this machine runs. threads = 0 takes every core; no result depends on how many. */
cf_math cf_fast_math(int threads);
/* The same on one thread, with every product as exact as floats allow. */
cf_math cf_exact_math(void);

#endif
