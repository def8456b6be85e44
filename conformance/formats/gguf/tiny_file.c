/* A tiny model as a GGUF file, or a set of them. */
#include "conformance/formats/gguf/parts.h"

#include "base/text.h"
#include "reference/shard_name.h"

/* llama.cpp goes by this name, and not by the tensors, for the parts of a layer and for RoPE's pairs. */
static const char *architecture_of(const tiny_model *m)
{
    return tiny_has(m, TINY_HEAD_NORMS) ? "qwen3" : tiny_has(m, TINY_BIASES) ? "qwen2" : "llama";
}

const char *gguf_write_tiny(cf_trial *trial, const tiny_model *m)
{
    const uint64_t count = m->row->sharding == TINY_ONE_FILE ? 1 : m->row->shards ? m->row->shards : 3;
    const char *first = NULL;
    gguf_file whole = {.version = GGUF_VERSION};

    gguf_add_model(m->scope, &whole, architecture_of(m), &m->settings);
    if (m->row->rope_scale) {
        gguf_add_text(m->scope, &whole, "llama.rope.scaling.type", "linear");
        gguf_add_f32(m->scope, &whole, "llama.rope.scaling.factor", m->row->rope_scale);
    }
    for (size_t i = 0; i < m->count; i++)
        *CF_PUSH(m->scope, whole.tensors.items, whole.tensors.count) =
            cf_tensor_for_gguf(m->scope, trial->ops, m->tensors[i], NULL, 0);
    for (uint64_t no = 1; no <= count; no++) {
        const char *const name =
            cf_sprintf(m->scope, "%s%s", m->folder,
                       count > 1 ? cf_shard_path(m->scope, CF_GGUF, "model", no, count) : "model.gguf");
        gguf_file part = whole;

        if (count > 1) {
            const cf_range share = gguf_make_shard(m->scope, &part, no, count, m->count);

            part.tensors = (cf_tensors){.items = whole.tensors.items + share.offset, .count = share.size};
        }
        gguf_write_to(m->scope, cf_trial_open_file(trial, name), &part,
                      &(gguf_layout){.alignment = GGUF_DEFAULT_ALIGNMENT});
        first = first ? first : cf_trial_path(trial, name);
    }
    return first;
}
