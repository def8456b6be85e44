#ifndef CF_KERNELS_SCHEDULE_H
#define CF_KERNELS_SCHEDULE_H

#include "reference/math.h"

/* Takes tokens in batches, hands the threads many products at once, and reuses its memory. */
extern const cf_pass_schedule cf_batched_schedule;

#endif
