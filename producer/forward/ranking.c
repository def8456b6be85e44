#include "producer/forward/ranking.h"

#include "reference/model/infer.h"

#include <math.h>

size_t cf_likeliest(const float *logits, size_t vocab, cf_candidate *best, size_t most)
{
    const float greatest = logits[cf_argmax(logits, vocab)];
    double total = 0;
    size_t count = 0;

    for (uint32_t id = 0; id < vocab; id++) {
        size_t at = count;

        total += expf(logits[id] - greatest);
        while (at > 0 && logits[id] > best[at - 1].logit)
            at--;
        if (at == most)
            continue;
        count += count < most;
        memmove(best + at + 1, best + at, (count - 1 - at) * sizeof *best);
        best[at] = (cf_candidate){id, logits[id], 0};
    }
    for (size_t i = 0; i < count; i++)
        best[i].probability = expf(best[i].logit - greatest) / total;
    return count;
}
