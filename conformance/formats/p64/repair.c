#include "conformance/formats/p64/parts.h"
#include "reference/p64/layout.h"

void p64_repair(cf_repair *r)
{
    if (r->size < P64_RECORD_SIZE)
        return;

    const uint64_t entries = cf_load_u32(r->bytes + P64_HEADER_TENSORS);
    const uint64_t table = cf_load_u32(r->bytes + P64_HEADER_CHECKSUMS);
    const uint64_t slots = cf_repair_range(r, table, UINT64_MAX).size / 4;

    if (slots == 0)
        return;
    const uint64_t count =
        cf_min(cf_load_u32(r->bytes + P64_HEADER_TENSOR_COUNT),
               cf_min(slots - 1, cf_repair_range(r, entries, UINT64_MAX).size / P64_RECORD_SIZE));
    cf_store_u32(r->bytes + table, cf_crc32c(r->ops, cf_repair_range(r, 0, table)));

    /* Backwards, because a first blob that starts too early covers the table's last slots. */
    for (uint64_t i = count; i-- > 0;) {
        const uint8_t *const entry = r->bytes + entries + P64_RECORD_SIZE * i;
        cf_span blob;

        if (cf_repair_take_payload(r, cf_load_u32(entry + P64_ENTRY_BLOB_OFFSET),
                                   cf_load_u32(entry + P64_ENTRY_BLOB_SIZE), &blob))
            cf_store_u32(r->bytes + table + 4 * (i + 1), cf_crc32c(r->ops, blob));
    }
}
