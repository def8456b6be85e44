/* The loops over a file's bytes, as a table: the reference's own, or the kernels that are diffed against
 * them. */
#ifndef CF_REFERENCE_OPS_H
#define CF_REFERENCE_OPS_H

#include "reference/checksum.h"
#include "reference/tensor.h"

/* With no checksum, a tensor's sum is cf_may_be_blank of its bytes. */
typedef enum { CF_CRC32C, CF_HASH64, CF_NO_CHECKSUM } cf_checksum_kind;

typedef struct cf_container cf_container;

/* Sees the tensors' values while their checksums are taken. */
typedef struct {
    /* Once for each file that is sound so far, before any visit. All but its tensors' bytes has been read. */
    void (*begin)(void *arg, const cf_container *file);
    /* Elements [first, first + count) of a decodable tensor that is no alias. first is a multiple of 256. A
     * kernel calls it from any thread, for several parts of one tensor at once, and may skip floats that lie
     * in a hole of the file, and so are zero. */
    void (*visit)(void *arg, size_t tensor, uint64_t first, uint64_t count, int thread);
    /* Once for each file, when is_damaged is known and the report's path names the file. */
    void (*end)(void *arg, const cf_tensors *tensors);
    void *arg;
} cf_tensor_visitor;

/* Runs on any thread, so it must not fail or allocate but in a cf_try of its own. thread is below the table's
 * `threads`. */
typedef void cf_loop_body(void *arg, size_t index, int thread);

typedef struct cf_ops cf_ops;
struct cf_ops {
    int threads;
    /* Calls body for each index below count, in any order. */
    void (*for_each)(const cf_ops *ops, size_t count, cf_loop_body *body, void *arg);
    /* These two are as in checksum.h. */
    uint32_t (*crc32c)(uint32_t crc, const uint8_t *data, size_t size);
    uint64_t (*hash64)(const cf_ops *ops, cf_span bytes);
    /* The checksum of each tensor that is_in_file. Of the visitor, which may be NULL, only visit is called.
     * An alias that is summed must start on a multiple of 8. */
    uint64_t *(*tensor_checksums)(cf_scope *scope, const cf_ops *ops, cf_checksum_kind kind, cf_span file,
                                  const cf_tensors *tensors, const cf_tensor_visitor *visitor);
    void (*decode)(const cf_ops *ops, float *out, const cf_payload *payload, uint64_t first, uint64_t count);
    const struct cf_scans
        *scans; /* for the layers above: see kernels/scans.h. NULL in the reference's table. */
};

/* Scalar, on one thread. */
cf_ops cf_reference_ops(void);

static inline uint32_t cf_crc32c(const cf_ops *ops, cf_span bytes)
{
    return ops->crc32c(0, bytes.data, bytes.size);
}

static inline uint64_t cf_hash64(const cf_ops *ops, cf_span bytes)
{
    return ops->hash64(ops, bytes);
}

#endif
