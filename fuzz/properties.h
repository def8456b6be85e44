/* Properties that several targets assert. */
#ifndef CF_FUZZ_PROPERTIES_H
#define CF_FUZZ_PROPERTIES_H

#include "fuzz/target.h"

/* A rejected file exposes no tensor. All that an accepted one exposes lies inside it. */
cf_container *fuzz_read_container(cf_scope *scope, cf_format format, cf_span bytes);
/* The same for a file or a shard set that was read some other way. */
void fuzz_check_container(const cf_container *file, const cf_report *report);
/* Each payload lies inside the bytes, and decodes to its last element. */
void fuzz_check_tensors(const cf_tensors *tensors, cf_span bytes);

/* An accepted sample with only two of its tensors; of any other, nothing. */
cf_span fuzz_excerpt(cf_scope *scope, const fuzz_sample *sample);
/* NULL unless the sample is a CMF file. */
const cmf_file *fuzz_sample_cmf(const fuzz_sample *sample);

#endif
