#ifndef CF_PRODUCER_PROGRESS_H
#define CF_PRODUCER_PROGRESS_H

#include <stdint.h>

/* Called before each tensor, with the elements done so far and in all. May be NULL. */
typedef void cf_progress(uint64_t done, uint64_t total);

#endif
