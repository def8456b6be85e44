/* The writers, and the fast checksums: an accepted file that is written again reads back the same, by the
 * reference's own table of operations. */
#include "conformance/formats/format.h"
#include "fuzz/properties.h"
#include "kernels/ops.h"
#include "reference/codecs/codec.h"

static void run(cf_scope *scope, cf_span input)
{
    const cf_container *const first = fuzz_read_container(scope, CF_NO_FORMAT, input);
    const cf_ops fast = cf_fast_ops(1);
    const cf_ops reference = cf_reference_ops();

    if (!first->is_accepted)
        return;

    const cf_remake whole = cf_remake_of(scope, first, 0, first->tensors.count);
    const cf_span bytes = cf_remake_bytes(scope, &fast, &whole);
    const cf_container *const second = cf_container_load_bytes(scope, &reference, bytes, CF_DEPTH_VERIFY);
    FUZZ_ASSERT(second->tensors.count == first->tensors.count);
    for (size_t i = 0; i < first->tensors.count; i++) {
        const cf_tensor *const a = &first->tensors.items[i];
        const cf_tensor *const b = &second->tensors.items[i];

        FUZZ_ASSERT(strcmp(a->name, b->name) == 0 && a->dtype_id == b->dtype_id && a->rank == b->rank);
        FUZZ_ASSERT(memcmp(a->dims, b->dims, a->rank * sizeof *a->dims) == 0);
        if (first->gguf && a->dtype_id == p64_wide_q8_1.id) /* whose size goes by the room that it has */
            continue;
        FUZZ_ASSERT(a->checksum == b->checksum && cf_span_equal(cf_tensor_bytes(a), cf_tensor_bytes(b)));
    }
}

const fuzz_target fuzz_target_rewrite = {"rewrite", .largest = 8192, .run = run,
                                         .mutate = fuzz_mutate_container, .formats = FUZZ_EVERY_FORMAT};
