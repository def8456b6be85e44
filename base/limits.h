/* Past one of these the answer is CF_LIMIT ("too large to check"), never "invalid". */
#ifndef CF_BASE_LIMITS_H
#define CF_BASE_LIMITS_H

#include "base/error.h"

#include <inttypes.h>

enum {
    CF_MAX_JSON_BYTES = 64 << 20,
    CF_MAX_TOKENIZER_BYTES = 256 << 20,
    CF_MAX_JSON_VALUES = 8000000,
    CF_MAX_JSON_DEPTH = 256,
    CF_MAX_TENSORS = 4000000,
    CF_MAX_RECORDS = 100000,        /* masks, skills or shards */
    CF_MAX_SHARED_BYTES = 16 << 20, /* read again because names, or masks, overlap */
};

static inline void cf_limit(uint64_t found, uint64_t limit, const char *what)
{
    if (found > limit)
        cf_fail(CF_LIMIT, "too large to check: %" PRIu64 " %s, and the limit is %" PRIu64, found, what,
                limit);
}

#endif
