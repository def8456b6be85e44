#ifndef CF_REFERENCE_PAYLOAD_SOURCE_H
#define CF_REFERENCE_PAYLOAD_SOURCE_H

#include "base/bytes.h"
#include "base/scope.h"

/* Lets a writer stream: it asks for each tensor's bytes in turn, and frees scratch once they are written.
 * Without produce, the bytes are each tensor's own payload. */
typedef struct {
    cf_span (*produce)(cf_scope *scratch, void *arg, size_t tensor);
    void *arg;
} cf_payload_source;

#endif
