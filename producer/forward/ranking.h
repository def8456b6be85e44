#ifndef CF_PRODUCER_FORWARD_RANKING_H
#define CF_PRODUCER_FORWARD_RANKING_H

#include "base/bytes.h"

typedef struct {
    uint32_t id;
    float logit;
    double probability;
} cf_candidate;

/* Fills best with up to `most` tokens, likeliest first, and gives how many. */
size_t cf_likeliest(const float *logits, size_t vocab, cf_candidate *best, size_t most);

#endif
