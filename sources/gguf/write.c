/* Small GGUF files in memory, as sources for cases and tests. */
#include "base/buffer.h"
#include "sources/gguf/file.h"

static void append_string(cf_buffer *out, cf_span text)
{
    cf_buffer_append_uint(out, text.size, 8);
    cf_buffer_append(out, text);
}

void gguf_add_value(cf_scope *scope, gguf_file *file, gguf_value value)
{
    cf_buffer copy = {.scope = scope};

    cf_buffer_append(&copy, value.items);
    value.items = cf_buffer_span(&copy);
    *CF_PUSH(scope, file->values, file->value_count) = value;
}

void gguf_add_texts(cf_scope *scope, gguf_file *file, const char *key, const cf_span *texts, size_t count)
{
    cf_buffer items = {.scope = scope};

    for (size_t i = 0; i < count; i++)
        append_string(&items, texts[i]);
    gguf_add_value(scope, file, (gguf_value){key, GGUF_STRING, true, count, cf_buffer_span(&items)});
}

void gguf_add_text(cf_scope *scope, gguf_file *file, const char *key, const char *text)
{
    const cf_span item = cf_span_of(text);

    gguf_add_texts(scope, file, key, &item, 1);
    file->values[file->value_count - 1].is_array = false;
}

void gguf_add_u32(cf_scope *scope, gguf_file *file, const char *key, uint32_t number)
{
    gguf_add_value(scope, file, (gguf_value){key, GGUF_U32, false, 1, {(const uint8_t *)&number, 4}});
}

void gguf_add_f32(cf_scope *scope, gguf_file *file, const char *key, float number)
{
    gguf_add_value(scope, file, (gguf_value){key, GGUF_F32, false, 1, {(const uint8_t *)&number, 4}});
}

static void append_value(cf_buffer *out, const gguf_value *value)
{
    append_string(out, cf_span_of(value->key));
    if (value->is_array)
        cf_buffer_append_uint(out, GGUF_ARRAY, 4);
    cf_buffer_append_uint(out, value->type, 4);
    if (value->is_array)
        cf_buffer_append_uint(out, value->count, 8);
    cf_buffer_append(out, value->items);
}

cf_span gguf_write(cf_scope *scope, const gguf_file *file, uint32_t alignment)
{
    const bool states_alignment = alignment != GGUF_DEFAULT_ALIGNMENT;
    cf_buffer out = {.scope = scope};
    uint64_t offset = 0;

    cf_buffer_append(&out, cf_span_of(GGUF_MAGIC));
    cf_buffer_append_uint(&out, file->version, 4);
    cf_buffer_append_uint(&out, file->tensors.count, 8);
    cf_buffer_append_uint(&out, file->value_count + states_alignment, 8);
    for (size_t i = 0; i < file->value_count; i++)
        append_value(&out, &file->values[i]);
    if (states_alignment)
        append_value(&out,
                     &(gguf_value){"general.alignment", GGUF_U32, false, 1, {(uint8_t *)&alignment, 4}});

    for (size_t i = 0; i < file->tensors.count; i++) {
        const cf_tensor *const tensor = &file->tensors.items[i];

        append_string(&out, cf_span_of(tensor->name));
        cf_buffer_append_uint(&out, tensor->rank, 4);
        for (uint32_t d = 0; d < tensor->rank; d++)
            cf_buffer_append_uint(&out, tensor->dims[d], 8);
        cf_buffer_append_uint(&out, tensor->dtype_id, 4);
        cf_buffer_append_uint(&out, offset, 8);
        offset = cf_round_up(offset + tensor->payload.size, alignment);
    }
    for (size_t i = 0; i <= file->tensors.count; i++) {
        cf_buffer_extend(&out, cf_round_up(out.size, alignment) - out.size);
        if (i < file->tensors.count)
            cf_buffer_append(&out, cf_tensor_bytes(&file->tensors.items[i]));
    }
    return cf_buffer_span(&out);
}
