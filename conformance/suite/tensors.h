/* Rearranging tensors, for every kind of case. */
#ifndef CF_CONFORMANCE_SUITE_TENSORS_H
#define CF_CONFORMANCE_SUITE_TENSORS_H

#include "reference/tensor.h"

static inline void cf_reverse_dims(cf_tensor *tensor)
{
    for (uint32_t i = 0; i < tensor->rank / 2; i++) {
        const uint64_t early = tensor->dims[i];

        tensor->dims[i] = tensor->dims[tensor->rank - 1 - i];
        tensor->dims[tensor->rank - 1 - i] = early;
    }
}

static inline void cf_reverse_tensors(cf_tensor *tensors, size_t count)
{
    for (size_t i = 0; i < count / 2; i++) {
        const cf_tensor early = tensors[i];

        tensors[i] = tensors[count - 1 - i];
        tensors[count - 1 - i] = early;
    }
}

#endif
