/* A plan's numbers, each with its bytes reversed. */
#include "conformance/formats/gguf/parts.h"
#include "conformance/suite/tensors.h"

/* Each string is its length, and then bytes that stay as they are. */
static const uint8_t *swapped(cf_scope *scope, cf_span items, size_t width, bool are_strings)
{
    uint8_t *const bytes = cf_copy(scope, items.data, items.size);

    for (size_t at = 0; at + width <= items.size;
         at += width + (are_strings ? cf_load_u64(items.data + at) : 0))
        cf_reverse(bytes + at, width, 1);
    return bytes;
}

void gguf_make_big_endian(cf_draft *draft, gguf_file *file)
{
    const gguf_file little = *file;

    *file = (gguf_file){.version = little.version, .is_big_endian = true};
    for (size_t i = 0; i < little.value_count; i++) {
        gguf_value value = little.values[i];

        if (value.type == GGUF_ARRAY || value.type >= GGUF_TYPE_COUNT)
            cf_draft_fail(draft, "cannot swap the bytes of", value.key);
        if (value.items.size > 0)
            value.items.data =
                swapped(draft->scope, value.items, gguf_type_sizes[value.type], value.type == GGUF_STRING);
        gguf_add_value(draft->scope, file, value);
    }
    for (size_t i = 0; i < little.tensors.count; i++) {
        cf_tensor tensor = little.tensors.items[i];

        if (!tensor.payload.dtype || tensor.payload.dtype->is_quantised)
            cf_draft_fail(draft, "cannot swap the bytes of", tensor.name);
        tensor.payload.data =
            swapped(draft->scope, cf_tensor_bytes(&tensor), tensor.payload.dtype->block_bytes, false);
        *CF_PUSH(draft->scope, file->tensors.items, file->tensors.count) = tensor;
    }
}
