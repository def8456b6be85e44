/* What a P64 file's findings say of what happened to it. */
#include "validator/p64/rows.h"

static bool resembles(const uint8_t *start)
{
    return cf_load_u16(start + P64_HEADER_VERSION) == P64_VERSION &&
           cf_load_u32(start + P64_HEADER_HPARAMS) == P64_RECORD_SIZE;
}

static void gather(cf_evidence *e)
{
    const cf_container *const file = e->file;
    const cf_tensors *const tensors = &file->tensors;
    const bool *const raised = file->raised;

    /* No section spans the blobs. */
    e->needed = cf_max(e->needed, P64_RECORD_SIZE);
    for (size_t i = 0; i < tensors->count; i++)
        e->needed = cf_max(e->needed, cf_range_end(cf_tensor_range(&tensors->items[i])));
    e->longest_size = cf_round_up(e->needed, P64_RECORD_SIZE);
    e->written_size = file->p64->flags & P64_FLAG_RAW ? e->needed : e->longest_size;
    e->knows_its_size = tensors->count > 0;

    e->has_broken_tables = e->has_broken_start = raised[P64_CHECKSUM_METADATA];
    e->damaged_metadata = e->has_broken_tables ? "the metadata (header, tables and tokenizer)" : "";
    e->version = file->p64->version;
    e->has_wrong_version =
        raised[P64_HEADER_VERSION_CLAUSE] || (raised[P64_HEADER_VERSION_3] && !e->has_broken_tables);
    e->has_newer_feature = raised[P64_HEADER_RESERVED_FLAGS];
    e->has_unvouched_fault = raised[P64_FILE_PADDING] || raised[P64_FILE_SIZE];
    e->has_coherent_layout = !raised[P64_SECTIONS_ORDER] && !raised[P64_BLOB_ORDERED] &&
                             (e->lost == 0 || !tensors->items[tensors->count - 1].is_in_file);
}

const cf_diagnosis_row p64_diagnosis = {
    .opening = P64_MAGIC "\0\4\0",
    .version = P64_VERSION,
    .swapped_version = P64_VERSION << 8,
    .surplus = P64_FILE_END,
    .resembles = resembles,
    .gather = gather,
};
