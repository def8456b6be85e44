/* GGUF files for cases and tests. */
#include "base/text.h"
#include "sources/gguf/file.h"

static void append_uint(cf_buffer *out, const gguf_file *file, uint64_t number, size_t width)
{
    cf_buffer_append_uint(out, file->is_big_endian ? __builtin_bswap64(number) >> (64 - 8 * width) : number,
                          width);
}

static void append_string(cf_buffer *out, const gguf_file *file, cf_span text)
{
    append_uint(out, file, text.size, 8);
    cf_buffer_append(out, text);
}

void gguf_add_value(cf_scope *scope, gguf_file *file, gguf_value value)
{
    cf_buffer copy = cf_buffer_of(scope, value.items);

    value.items = cf_buffer_span(&copy);
    *CF_PUSH(scope, file->values, file->value_count) = value;
}

void gguf_add_texts(cf_scope *scope, gguf_file *file, const char *key, const cf_span *texts, size_t count)
{
    cf_buffer items = {.scope = scope};

    for (size_t i = 0; i < count; i++)
        append_string(&items, file, texts[i]);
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

static void append_value(cf_buffer *out, const gguf_file *file, const gguf_value *value)
{
    append_string(out, file, cf_text_to_bytes(out->scope, value->key));
    if (value->is_array)
        append_uint(out, file, GGUF_ARRAY, 4);
    append_uint(out, file, value->type, 4);
    if (value->is_array)
        append_uint(out, file, value->count, 8);
    cf_buffer_append(out, value->items);
}

static void append_record(cf_buffer *out, const gguf_file *file, const cf_tensor *tensor, uint64_t offset)
{
    append_string(out, file, cf_text_to_bytes(out->scope, tensor->name));
    append_uint(out, file, tensor->rank, 4);
    for (uint32_t d = 0; d < tensor->rank; d++)
        append_uint(out, file, tensor->dims[d], 8);
    append_uint(out, file, tensor->dtype_id, 4);
    append_uint(out, file, offset, 8);
}

void gguf_write_to(cf_scope *scope, cf_output *out, const gguf_file *file, const gguf_layout *layout)
{
    const cf_tensor *const tensors = file->tensors.items;
    const size_t count = file->tensors.count;
    uint64_t *const offsets = CF_NEW(scope, uint64_t, count);
    uint64_t end = 0;

    for (size_t turn = 0; turn < count; turn++) {
        const size_t i = layout->is_reversed ? count - 1 - turn : turn;

        offsets[i] = cf_round_up(end + (layout->gaps ? layout->gaps[i] : 0), layout->alignment);
        end = offsets[i] + tensors[i].payload.size;
    }
    cf_buffer head = cf_buffer_of(scope, cf_span_of(GGUF_MAGIC));
    append_uint(&head, file, file->version, 4);
    append_uint(&head, file, count, 8);
    append_uint(&head, file, file->value_count, 8);
    for (size_t i = 0; i < file->value_count; i++)
        append_value(&head, file, &file->values[i]);
    for (size_t i = 0; i < count; i++)
        append_record(&head, file, &tensors[i], offsets[i]);
    cf_output_append(out, cf_buffer_span(&head));

    const uint64_t data = cf_round_up(head.size, layout->alignment);
    for (size_t i = 0; i < count; i++)
        if (tensors[i].payload.data)
            cf_output_write(out, data + offsets[i], cf_tensor_bytes(&tensors[i]));
    cf_output_pad(out, data + (layout->ends_unpadded ? end : cf_round_up(end, layout->alignment)));
}

cf_span gguf_write(cf_scope *scope, const gguf_file *file, uint32_t alignment)
{
    gguf_file stated = {.version = file->version, .tensors = file->tensors};
    cf_buffer bytes = {.scope = scope};

    for (size_t i = 0; i < file->value_count; i++)
        *CF_PUSH(scope, stated.values, stated.value_count) = file->values[i];
    if (alignment != GGUF_DEFAULT_ALIGNMENT)
        gguf_add_u32(scope, &stated, "general.alignment", alignment);
    gguf_write_to(scope, cf_output_memory(&bytes), &stated, &(gguf_layout){.alignment = alignment});
    return cf_buffer_span(&bytes);
}
