/* The formats' checksums. */
#ifndef CF_REFERENCE_CHECKSUM_H
#define CF_REFERENCE_CHECKSUM_H

#include "reference/ops.h"
#include "reference/tensor.h"

typedef enum { CF_CRC32C, CF_HASH64 } cf_checksum_kind;

uint32_t cf_crc32c(const cf_ops *ops, cf_span bytes);
uint64_t cf_hash64(const cf_ops *ops, cf_span bytes);
/* FNV-1a, which P64 uses for source names. */
uint64_t cf_fnv1a(cf_span bytes);

typedef struct cf_container cf_container;

/* Rides along with the checksums, so that a file is read once. */
typedef struct {
    /* Once for each file that is sound so far, before any visit. All but its tensors' bytes has been read. */
    void (*begin)(void *arg, const cf_container *file);
    /* Elements [first, first + count) of a decodable tensor that is no alias, just after their bytes were
     * summed. first is a multiple of 256. Called from any thread, for several parts of one tensor at once.
     * Floats that lie in a hole of the file, and so are zero, are skipped. */
    void (*visit)(void *arg, size_t tensor, uint64_t first, uint64_t count, int thread);
    /* Once for each file, when is_damaged is known and the report's path names the file. */
    void (*end)(void *arg, const cf_tensors *tensors);
    void *arg;
} cf_tensor_visitor;

/* The checksum of each tensor that is_in_file, on all the table's threads. Of the visitor, only visit is
 * called. Aliases, which only CMF has, must start on a multiple of 8. */
uint64_t *cf_tensor_checksums(cf_scope *scope, const cf_ops *ops, cf_checksum_kind kind, cf_span file,
                              const cf_tensors *tensors, const cf_tensor_visitor *visitor);

#endif
