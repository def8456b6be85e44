#ifndef CF_PRODUCER_WRITE_PAYLOAD_SOURCE_H
#define CF_PRODUCER_WRITE_PAYLOAD_SOURCE_H

#include "reference/tensor.h"

/* Lets a writer stream: it asks for each tensor's bytes in turn, and frees scratch once they are written.
 * Without produce, the bytes are each tensor's own payload. */
typedef struct {
    cf_span (*produce)(cf_scope *scratch, void *arg, size_t tensor);
    void *arg;
} cf_payload_source;

static inline cf_span cf_payload_produce(cf_scope *scratch, cf_payload_source source,
                                         const cf_tensor *tensors, size_t index)
{
    return source.produce ? source.produce(scratch, source.arg, index) : cf_tensor_bytes(&tensors[index]);
}

#endif
