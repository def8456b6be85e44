/* What the GGUF and safetensors readers both do with a list of tensors. */
#ifndef CF_SOURCES_EXTENTS_H
#define CF_SOURCES_EXTENTS_H

#include "reference/tensor.h"

/* Fails with CF_INVALID, worded "PATH: MESSAGE". */
_Noreturn void cf_refuse(const char *path, const char *format, ...) CF_PRINTF(2);

/* Points a tensor, whose offset and size are set, at its bytes. */
void cf_attach_payload(const char *path, cf_tensor *tensor, cf_span data, cf_report *report);
void cf_refuse_overlaps(const char *path, cf_tensor *const *by_offset, size_t count);
/* Indexes by name, and refuses a name that comes twice. */
void cf_index_distinct(cf_scope *scope, const char *path, cf_tensors *tensors);

#endif
