/* What a source's reader does with a list of tensors. */
#ifndef CF_SOURCES_EXTENTS_H
#define CF_SOURCES_EXTENTS_H

#include "reference/tensor.h"

/* For a fault in what a source means, which is no clause of its format. Fails with CF_INVALID, worded "PATH:
 * MESSAGE". */
_Noreturn void cf_refuse(const char *path, const char *format, ...) CF_PRINTF(2);

/* Points a tensor, whose offset and size lie inside data, at its bytes. */
void cf_attach_payload(cf_scope *scope, cf_tensor *tensor, cf_span data);
/* The index of the first tensor that shares bytes with the one before it, or 0. */
size_t cf_first_overlap(cf_tensor *const *by_offset, size_t count);
/* Of tensors that are indexed by name; NULL if all differ. */
const cf_tensor *cf_repeated_name(const cf_tensors *tensors);

#endif
