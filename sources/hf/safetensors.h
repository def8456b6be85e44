/* Safetensors: one file, or the weights of a Hugging Face folder. */
#ifndef CF_SOURCES_HF_SAFETENSORS_H
#define CF_SOURCES_HF_SAFETENSORS_H

#include "reference/tensor.h"

/* The tensors come in the order of their bytes, indexed by name, and each offset counts from the start of
 * its file's data. F32, F16 and BF16 get P64's dtypes. Stops at the first fault, reports it and gives false.
 */
bool safetensors_parse(cf_scope *scope, cf_report *report, cf_span bytes, cf_tensors *tensors);
/* For callers that want tensors, not findings: malformed input fails with CF_INVALID. */
cf_tensors safetensors_read(cf_scope *scope, const char *path, cf_span bytes);
/* A file, an index, or a folder that holds either. */
cf_tensors safetensors_open(cf_scope *scope, const char *path);

/* Needs each tensor's name, rank, dims, and its payload's dtype, data and size. */
cf_span safetensors_write(cf_scope *scope, const cf_tensor *tensors, size_t count);

#endif
