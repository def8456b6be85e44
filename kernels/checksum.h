/* Checksums at the speed of memory. A file's tensors are cut into pieces, which are summed on any thread and
 * shown to the visitor while they are still in cache. The sums of the pieces are joined afterwards. */
#ifndef CF_KERNELS_CHECKSUM_H
#define CF_KERNELS_CHECKSUM_H

#include "reference/ops.h"

/* As the entries of cf_ops. */
uint64_t cf_fast_hash64(const cf_ops *ops, cf_span bytes);
uint64_t *cf_fast_tensor_checksums(cf_scope *scope, const cf_ops *ops, cf_checksum_kind kind, cf_span file,
                                   const cf_tensors *tensors, const cf_tensor_visitor *visitor);

#endif
