#ifndef CF_BASE_CLOCK_H
#define CF_BASE_CLOCK_H

#include <time.h>

/* From a clock that never goes back. */
static inline double cf_seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

#endif
