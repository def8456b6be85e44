/* Rearranging tensors, for every kind of case. */
#ifndef CF_CONFORMANCE_SUITE_TENSORS_H
#define CF_CONFORMANCE_SUITE_TENSORS_H

#include "reference/tensor.h"

/* Of two objects of this size. */
static inline void cf_swap(void *a, void *b, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        const uint8_t kept = ((uint8_t *)a)[i];

        ((uint8_t *)a)[i] = ((uint8_t *)b)[i];
        ((uint8_t *)b)[i] = kept;
    }
}

/* Puts count items, each of this size, last to first. */
static inline void cf_reverse(void *items, size_t count, size_t size)
{
    for (size_t i = 0; i < count / 2; i++)
        cf_swap((uint8_t *)items + i * size, (uint8_t *)items + (count - 1 - i) * size, size);
}

static inline void cf_reverse_dims(cf_tensor *tensor)
{
    cf_reverse(tensor->dims, tensor->rank, sizeof *tensor->dims);
}

#endif
