/* A tiny model as a P64 file, as converted from GGUF, or raw from safetensors. */
#include "conformance/formats/p64/parts.h"

#include "base/sort.h"
#include "base/text.h"
#include "conformance/suite/tensors.h"
#include "reference/cmf/model.h"
#include "reference/model/names.h"
#include "sources/p64/origin.h"

#include <stdlib.h>

enum { LETTERS = 'z' - 'A' + 1, MOST_LETTERS = 4 };

static cf_span make_tokenizer(const tiny_model *m)
{
    q42t_tokenizer tokenizer = {.version = 1,
                                .bos = 1,
                                .eos = m->row->stop_id ? m->row->stop_id : TINY_USUAL_EOS,
                                .token_count = m->settings.vocab,
                                .tokens = CF_NEW(m->scope, cf_span, m->settings.vocab)};

    uint8_t *text = CF_NEW(m->scope, uint8_t, MOST_LETTERS * m->settings.vocab);

    /* Each token is its id, written in these letters. */
    for (size_t i = 0; i < tokenizer.token_count; i++, text += MOST_LETTERS) {
        size_t size = 0;

        for (size_t rest = i; size == 0 || rest > 0; rest /= LETTERS)
            text[size++] = (uint8_t)('A' + rest % LETTERS);
        tokenizer.tokens[i] = (cf_span){text, size};
    }
    return q42t_write(m->scope, &tokenizer);
}

static p64_hparams make_hparams(const tiny_model *m)
{
    const cf_settings stated = cf_settings_from_arch(m->scope, cf_report_new(m->scope, m->row->id), m->arch);
    p64_hparams hparams = p64_hparams_for(&stated);

    hparams.architecture = 0;
    hparams.head_dim = m->row->stated ? 0 : hparams.head_dim;
    hparams.rope_scale = m->row->rope_scale ? m->row->rope_scale : 1;
    return tiny_has(m, TINY_NO_HPARAMS) ? (p64_hparams){.n_layer = hparams.n_layer} : hparams;
}

static void translate_to_gguf(cf_scope *scope, cf_tensor *tensor)
{
    const char *const name = cf_gguf_name(scope, tensor->name, CF_TWO_NORMS);

    tensor->name = name ? name : tensor->name;
    cf_reverse_dims(tensor);
}

typedef struct {
    cf_tensor tensor;
    p64_entry entry;
} record;

static int compare_layer_major(const void *left, const void *right)
{
    const p64_entry *const a = &((const record *)left)->entry;
    const p64_entry *const b = &((const record *)right)->entry;

    return a->layer != b->layer ? CF_ORDER(a->layer, b->layer)
                                : p64_role_order(a->role) - p64_role_order(b->role);
}

static record *make_records(const tiny_model *m, uint16_t *flags)
{
    const bool is_raw = tiny_has(m, TINY_RAW);
    record *const records = CF_NEW(m->scope, record, m->count);
    uint64_t source_offset = 0;

    for (size_t i = 0; i < m->count; i++) {
        record *const r = &records[i];

        r->tensor = m->tensors[i];
        if (!is_raw)
            translate_to_gguf(m->scope, &r->tensor);
        r->entry = p64_entry_for(m->scope, &r->tensor, is_raw, (uint32_t)m->settings.layers);
        r->entry.source_offset = source_offset;
        source_offset += r->tensor.payload.size;
        if (!is_raw && (r->entry.role == P64_ROLE_UNKNOWN || tiny_is_laid_out(m, TINY_RENAMED)))
            r->tensor.name = cf_sprintf(m->scope, "tensor.%016" PRIx64, r->entry.name_hash);
        *flags |= p64_flags_for(r->tensor.payload.dtype);
    }
    if (tiny_is_laid_out(m, TINY_PACKED)) {
        qsort(records, m->count, sizeof *records, compare_layer_major);
        *flags |= P64_FLAG_LAYER_MAJOR | P64_FLAG_LAYER_PACK | P64_FLAG_SCHEDULE;
    }
    return records;
}

const char *p64_write_tiny(cf_trial *trial, const tiny_model *m)
{
    const char *const path = cf_sprintf(m->scope, "%smodel.p64", m->folder);
    const bool is_raw = tiny_has(m, TINY_RAW);
    cf_tensor *const tensors = CF_NEW(m->scope, cf_tensor, m->count);
    p64_entry *const entries = CF_NEW(m->scope, p64_entry, m->count);
    p64_plan plan = {.flags = P64_FLAG_LITTLE_ENDIAN | (is_raw ? P64_FLAG_RAW : 0),
                     .page_size = tiny_is_laid_out(m, TINY_PACKED) ? 4096 : P64_MIN_PAGE,
                     .hparams = make_hparams(m),
                     .tensors = tensors,
                     .entries = entries,
                     .count = m->count,
                     .tokenizer = is_raw ? (cf_span){0} : make_tokenizer(m)};
    const record *const records = make_records(m, &plan.flags);

    for (size_t i = 0; i < m->count; i++) {
        tensors[i] = records[i].tensor;
        entries[i] = records[i].entry;
    }
    for (size_t part = 0; tiny_is_laid_out(m, TINY_SCATTERED) && part < P64_PART_COUNT; part++)
        plan.gap_before[part] = part == P64_PART_SCHEDULE ? 0 : (uint32_t)(part + 1) * P64_RECORD_SIZE;
    if (tiny_is_laid_out(m, TINY_FAR))
        plan.gap_before[P64_PART_BLOBS] = (UINT32_C(1) << 31) - 4096;
    p64_write(m->scope, trial->ops, cf_trial_open_file(trial, path), &plan);
    return cf_trial_path(trial, path);
}
