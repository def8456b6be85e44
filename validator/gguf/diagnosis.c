/* What a GGUF file's findings say of what happened to it, or to its set. */
#include "validator/gguf/rows.h"

enum { LARGEST_LIKELY_METADATA = 256 << 20, LARGEST_LIKELY_LIST = 1 << 20, SECTOR = 512 };

/* A version, two modest counts, and the first key. */
static bool resembles(const uint8_t *start)
{
    return cf_load_u32(start + 4) - 2 < 2 && cf_load_u64(start + 8) < 1 << 20 &&
           cf_load_u64(start + 16) - 1 < 1 << 16 && cf_load_u64(start + GGUF_HEADER_SIZE) - 1 < 1 << 8;
}

/* Zeros read as empty strings and keys, so the reading gives up in a run of them, or soon after one. */
static void find_zeroed_metadata(cf_evidence *e)
{
    const cf_span bytes = e->file->bytes;
    const cf_section *const last = &e->file->sections[e->file->section_count - 1];
    const uint64_t end = cf_min(cf_range_end(last->range) + SECTOR, bytes.size);

    for (uint64_t at = 0; at + SECTOR <= end; at += SECTOR / 2)
        if (cf_all_zero(cf_slice(bytes, at, SECTOR))) {
            e->zeroed_metadata = at;
            return;
        }
}

static void gather_from_tensors(cf_evidence *e)
{
    const gguf_file *const gguf = e->file->gguf;
    const cf_tensors *const tensors = &e->file->tensors;
    bool is_packed = true;

    e->needed = tensors->count > 0 ? gguf->data_offset : e->needed;
    for (const cf_tensor *t = tensors->items; t < tensors->items + tensors->count; t++) {
        const cf_dtype *const dtype = t->payload.dtype;

        is_packed &= t->offset == cf_round_up(e->needed, gguf->alignment) ||
                     (t > tensors->items && !t[-1].payload.dtype);
        e->needed = cf_max(e->needed, cf_range_end(cf_tensor_range(t)));
        if (t->is_in_file && dtype && dtype->is_quantised && t->payload.size > e->random_bytes.size)
            e->random_bytes = cf_slice(e->file->bytes, t->offset, t->payload.size);
    }
    e->written_size = e->longest_size = cf_round_up(e->needed, gguf->alignment);
    e->knows_its_size = true;
    e->has_coherent_layout = is_packed || e->lost > 1;
}

static void gather(cf_evidence *e)
{
    const cf_clause_set garbled =
        CF_CLAUSE_SET(GGUF_VALUE_UTF8, GGUF_VALUE_BOOL, GGUF_KEY_LENGTH, GGUF_KEY_UNIQUE, GGUF_NAME_LENGTH,
                      GGUF_NAME_TEXT, GGUF_TENSOR_RANK, GGUF_TENSOR_TYPE);
    const gguf_file *const gguf = e->file->gguf;
    const bool *const raised = e->file->raised;

    e->version = gguf->version;
    e->has_wrong_version = raised[GGUF_HEADER_VERSION] || raised[GGUF_HEADER_VERSION_1];
    e->has_unvouched_fault = true;
    e->damaged_metadata = "";
    if (gguf->data_offset > 0) {
        gather_from_tensors(e);
    } else {
        e->needed = cf_max(e->needed, gguf->wanted);
        e->has_coherent_layout =
            e->needed <= (e->file->section_count > 1 ? LARGEST_LIKELY_METADATA : LARGEST_LIKELY_LIST) &&
            !cf_has_raised_any(e->file, garbled);
    }
    if (e->file->section_count > 0 && (gguf->data_offset == 0 || raised[GGUF_NAME_PLAIN]) &&
        !e->file->is_accepted)
        find_zeroed_metadata(e);
}

static bool diagnose_set(const cf_evidence *e, const cf_report *report)
{
    const cf_clause_set mixed =
        CF_CLAUSE_SET(GGUF_SHARD_NUMBERING, GGUF_SHARD_UNIQUE_NAMES, GGUF_SHARD_TOTAL);

    return cf_suspect_shards(e, report, e->file->gguf->shard_count, GGUF_SHARD_MISSING, GGUF_SHARD_NAME,
                             mixed);
}

const cf_diagnosis_row gguf_diagnosis = {
    .opening = GGUF_MAGIC "\3\0",
    .version = GGUF_VERSION,
    .swapped_version = 1 << 24, /* the later ones are valid either way round */
    .surplus = GGUF_FILE_TRAILING,
    .resembles = resembles,
    .gather = gather,
    .diagnose_set = diagnose_set,
};
