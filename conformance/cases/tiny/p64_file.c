/* A tiny model as a P64 file, in the plainest layout: as converted from GGUF, or raw from safetensors. */
#include "conformance/cases/tiny/parts.h"

#include "base/text.h"
#include "reference/model/names.h"
#include "reference/p64/write.h"
#include "reference/source/p64_origin.h"

static cf_span make_tokenizer(const tiny_model *m)
{
    q42t_tokenizer tokenizer = {.version = 1,
                                .bos = 1,
                                .eos = 2,
                                .token_count = m->settings.vocab,
                                .tokens = CF_NEW(m->scope, cf_span, m->settings.vocab)};

    for (size_t i = 0; i < tokenizer.token_count; i++)
        tokenizer.tokens[i] = cf_span_of(cf_sprintf(m->scope, "%c", (int)('A' + i)));
    return q42t_write(m->scope, &tokenizer);
}

static p64_hparams make_hparams(const tiny_model *m)
{
    const cf_settings *const s = &m->settings;

    if (tiny_has(m, TINY_NO_HPARAMS))
        return (p64_hparams){.n_layer = (uint32_t)s->layers};
    return (p64_hparams){.n_layer = (uint32_t)s->layers,
                         .n_embd = (uint32_t)s->hidden,
                         .n_head = (uint32_t)s->heads,
                         .n_kv_head = (uint32_t)s->kv_heads,
                         .vocab_size = (uint32_t)s->vocab,
                         .rope_freq_base = (float)s->rope.theta,
                         .rope_scale = m->row->rope_scale ? m->row->rope_scale : 1};
}

static void translate_to_gguf(cf_scope *scope, cf_tensor *tensor)
{
    const char *const name = cf_gguf_name(scope, tensor->name, CF_TWO_NORMS);
    const uint64_t rows = tensor->dims[0];

    tensor->name = name ? name : tensor->name;
    tensor->dims[0] = tensor->dims[tensor->rank - 1];
    tensor->dims[tensor->rank - 1] = rows;
}

void tiny_write_p64(cf_trial *trial, const tiny_model *m)
{
    const bool is_raw = tiny_has(m, TINY_RAW);
    p64_entry *const entries = CF_NEW(m->scope, p64_entry, m->count);
    uint64_t source_offset = 0;

    for (size_t i = 0; i < m->count; i++) {
        cf_tensor *const tensor = &m->tensors[i]; /* f32 and f16 have the same numbers in both formats */

        if (!is_raw)
            translate_to_gguf(m->scope, tensor);
        entries[i] = p64_entry_for(m->scope, tensor, is_raw, (uint32_t)m->settings.layers);
        entries[i].source_offset = source_offset;
        source_offset += tensor->payload.size;
        if (!is_raw && entries[i].role == P64_ROLE_UNKNOWN)
            tensor->name = cf_sprintf(m->scope, "tensor.%016" PRIx64, entries[i].name_hash);
    }
    p64_write(m->scope, trial->ops, cf_trial_open_file(trial, "model.p64"),
              &(p64_plan){.flags = P64_FLAG_LITTLE_ENDIAN | (is_raw ? P64_FLAG_RAW : 0),
                          .page_size = P64_MIN_PAGE,
                          .hparams = make_hparams(m),
                          .tensors = m->tensors,
                          .entries = entries,
                          .count = m->count,
                          .tokenizer = is_raw ? (cf_span){0} : make_tokenizer(m)});
}
