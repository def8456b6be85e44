#ifndef CF_KERNELS_OPS_H
#define CF_KERNELS_OPS_H

#include "reference/ops.h"

/* The fastest table that this machine runs. threads = 0 takes every core. */
cf_ops cf_fast_ops(int threads);

#endif
