#include "reference/ops.h"

#include "base/limits.h"

static void for_each(const cf_ops *ops, size_t count, cf_loop_body *body, void *arg)
{
    (void)ops;
    for (size_t i = 0; i < count; i++)
        body(arg, i, 0);
}

static uint64_t hash64(const cf_ops *ops, cf_span bytes)
{
    (void)ops;
    return cf_reference_hash64(bytes);
}

static uint64_t *tensor_checksums(cf_scope *scope, const cf_ops *ops, cf_checksum_kind kind, cf_span file,
                                  const cf_tensors *tensors, const cf_tensor_visitor *visitor)
{
    uint64_t *const sums = CF_NEW(scope, uint64_t, tensors->count);
    uint64_t reread = 0;

    for (size_t i = 0; i < tensors->count; i++) {
        const cf_tensor *const tensor = &tensors->items[i];

        if (!tensor->is_in_file || (tensor->is_alias && kind == CF_NO_CHECKSUM))
            continue;
        /* Each alias is read afresh, so a small file could ask for any amount of work. */
        reread += tensor->is_alias ? tensor->payload.size : 0;
        cf_limit(reread, 16 * file.size + CF_MAX_SHARED_BYTES,
                 "bytes that tensors share, in the reference engine");

        const cf_span bytes = cf_slice(file, tensor->offset, tensor->payload.size);
        sums[i] = kind == CF_NO_CHECKSUM ? cf_may_be_blank(file, cf_tensor_range(tensor))
                  : kind == CF_HASH64    ? cf_hash64(ops, bytes)
                                         : cf_crc32c(ops, bytes);
        if (visitor && cf_payload_is_scannable(&tensor->payload) && !tensor->is_alias &&
            cf_tensor_elements(tensor) > 0)
            visitor->visit(visitor->arg, i, 0, cf_tensor_elements(tensor), 0);
    }
    return sums;
}

static void decode(const cf_ops *ops, float *out, const cf_payload *payload, uint64_t first, uint64_t count)
{
    (void)ops;
    payload->dtype->decode(out, payload, first, count);
}

cf_ops cf_reference_ops(void)
{
    return (cf_ops){
        .threads = 1,
        .for_each = for_each,
        .crc32c = cf_reference_crc32c,
        .hash64 = hash64,
        .tensor_checksums = tensor_checksums,
        .decode = decode,
    };
}
