/* The metadata of the suite's own models. */
#include "base/text.h"
#include "conformance/formats/gguf/parts.h"

static void add_vocabulary(cf_scope *scope, gguf_file *file, size_t count)
{
    /* The last is a line feed, which llama.cpp looks for. */
    static const char *const first[] = {"<s>", "</s>", "a", "b", "ab", "\xc4\x8a"};
    const cf_span merge = cf_span_of("a b");
    cf_span *const tokens = CF_NEW(scope, cf_span, count);

    for (size_t i = 0; i < count; i++)
        tokens[i] = cf_span_of(i < CF_COUNT(first) ? first[i] : cf_sprintf(scope, "t%zu", i));
    gguf_add_text(scope, file, "tokenizer.ggml.model", "gpt2");
    gguf_add_text(scope, file, "tokenizer.ggml.pre", "gpt-2");
    gguf_add_texts(scope, file, "tokenizer.ggml.tokens", tokens, count);
    gguf_add_texts(scope, file, "tokenizer.ggml.merges", &merge, 1);
    gguf_add_u32(scope, file, "tokenizer.ggml.bos_token_id", 0);
    gguf_add_u32(scope, file, "tokenizer.ggml.eos_token_id", 1);
}

void gguf_add_model(cf_scope *scope, gguf_file *file, const char *architecture, const cf_settings *s)
{
    const uint64_t odd_head = s->heads * s->head_dim == s->hidden ? 0 : s->head_dim;
    /* Those that are 0 are left out. */
    const struct {
        const char *suffix;
        uint64_t count;
        double number;
    } keys[] = {
        {"context_length", .count = s->max_positions},
        {"embedding_length", .count = s->hidden},
        {"block_count", .count = s->layers},
        {"feed_forward_length", .count = s->intermediate},
        {"rope.dimension_count", .count = s->head_dim},
        {"attention.head_count", .count = s->heads},
        {"attention.head_count_kv", .count = s->kv_heads == s->heads ? 0 : s->kv_heads},
        {"attention.key_length", .count = odd_head},
        {"attention.value_length", .count = odd_head},
        {"attention.layer_norm_rms_epsilon", .number = s->rms_eps},
        {"rope.freq_base", .number = s->rope.theta},
    };

    gguf_add_text(scope, file, "general.architecture", architecture);
    gguf_add_u32(scope, file, "general.quantization_version", 2);
    for (size_t i = 0; i < CF_COUNT(keys); i++) {
        const char *const key = cf_sprintf(scope, "%s.%s", architecture, keys[i].suffix);

        if (keys[i].count)
            gguf_add_u32(scope, file, key, (uint32_t)keys[i].count);
        else if (keys[i].number)
            gguf_add_f32(scope, file, key, (float)keys[i].number);
    }
    add_vocabulary(scope, file, s->vocab);
}

void gguf_add_integer(cf_scope *scope, gguf_file *file, const char *key, gguf_type type, uint64_t number)
{
    gguf_add_value(scope, file,
                   (gguf_value){key, type, false, 1, {(uint8_t *)&number, gguf_type_sizes[type]}});
}

void gguf_add_array(cf_scope *scope, gguf_file *file, const char *key, gguf_type type, const void *items,
                    size_t count)
{
    gguf_add_value(scope, file, (gguf_value){key, type, true, count, {items, count * gguf_type_sizes[type]}});
}

cf_range gguf_make_shard(cf_scope *scope, gguf_file *file, uint64_t no, uint64_t count, uint64_t total)
{
    const gguf_file whole = *file;
    const uint64_t first = total * (no - 1) / count;

    file->values = NULL;
    file->value_count = 0;
    for (size_t i = 0; no == 1 && i < whole.value_count; i++)
        gguf_add_value(scope, file, whole.values[i]);
    gguf_add_integer(scope, file, "split.no", GGUF_U16, no - 1);
    gguf_add_integer(scope, file, "split.count", GGUF_U16, count);
    gguf_add_integer(scope, file, "split.tensors.count", GGUF_I32, total);
    return (cf_range){first, total * no / count - first};
}
