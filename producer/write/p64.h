/* Writes P64 as upstream does, byte for byte. The plan is obeyed, not judged. */
#ifndef CF_PRODUCER_WRITE_P64_H
#define CF_PRODUCER_WRITE_P64_H

#include "base/output.h"
#include "producer/write/payload_source.h"
#include "reference/p64/file.h"

/* The parts that follow the header, in file order. */
typedef enum {
    P64_PART_HPARAMS,
    P64_PART_SCHEDULE,
    P64_PART_TENSORS,
    P64_PART_STRINGS,
    P64_PART_MANIFOLD,
    P64_PART_TOKENIZER,
    P64_PART_CHECKSUMS,
    P64_PART_BLOBS,
    P64_PART_COUNT
} p64_part;

typedef struct {
    uint16_t flags; /* bit 5 packs the blobs, and bit 6 brings a schedule */
    uint32_t page_size;
    p64_hparams hparams;
    const cf_tensor *tensors; /* name, dtype_id, rank, dims and payload (size, and data unless sourced) */
    const p64_entry *entries;
    size_t count;
    cf_payload_source source;
    cf_span tokenizer; /* from q42t_write, or empty */

    /* Other layouts than the usual one. */
    uint32_t gap_before[P64_PART_COUNT]; /* zero bytes, put in before the part is aligned */
    bool every_blob_on_a_page;
    bool zero_schedule, zero_manifold, no_leading_nul, stray_schedule_offset;
    uint32_t end_alignment; /* 0 means 64 */
} p64_plan;

/* The size that the file would have, which may be past the format's limit. */
uint64_t p64_planned_size(cf_scope *scope, const p64_plan *plan);
void p64_write(cf_scope *scope, const cf_ops *ops, cf_output *out, const p64_plan *plan);
cf_span q42t_write(cf_scope *scope, const q42t_tokenizer *tokenizer);

#endif
