/* A model makes one of its first tokens a sink for attention, by activations that are a thousand times the
 * rest. In a token that is on the verge of that, rounding grows up to a hundred times as much as elsewhere.
 * While a text only repeats itself, any token may pass for the first. So the opening, whose products are
 * precise, is the longest start of the text that has few distinct tokens. */
#ifndef CF_KERNELS_OPENING_H
#define CF_KERNELS_OPENING_H

#include "base/bytes.h"

enum { CF_OPENING_TOKENS = 8 };

/* All zero before any text. */
typedef struct {
    size_t length;
    size_t count;
    struct {
        uint32_t token;
        size_t position;
    } firsts[CF_OPENING_TOKENS];
} cf_opening;

/* These tokens follow the first `position`, and replace any others that did. */
void cf_opening_extend(cf_opening *opening, const uint32_t *tokens, size_t position, size_t count);

#endif
