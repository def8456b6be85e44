/* G3: the spec makes a big-endian file's tensors big-endian too, but gives no layouts. A tensor whose layout
 * is known from the gguf package's converter gets a little-endian copy, so that the usual decoders serve. */
#include "base/text.h"
#include "reference/gguf/parse.h"

#define LARGEST_COPIED_FILE ((uint64_t)4 << 30)

enum { MXFP4 = 39, NVFP4 = 40 }; /* single bytes throughout */

static bool has_only_scales_swapped(const cf_dtype *dtype)
{
    return dtype == &p64_q4_0 || dtype == &p64_q8_0 || dtype == &p64_q4_k || dtype == &p64_q6_k;
}

static void reverse(uint8_t *field, size_t size)
{
    for (size_t i = 0; i < size / 2; i++) {
        const uint8_t byte = field[i];

        field[i] = field[size - 1 - i];
        field[size - 1 - i] = byte;
    }
}

static void swap(cf_scope *scope, cf_payload *payload)
{
    const cf_dtype *const dtype = payload->dtype;
    uint8_t *const copy = cf_copy(scope, payload->data, payload->size);

    for (uint8_t *block = copy; block < copy + payload->size; block += dtype->block_bytes) {
        if (!dtype->is_quantised)
            reverse(block, dtype->block_bytes);
        for (size_t i = 0; i < dtype->scale_count; i++)
            reverse(block + dtype->scale_at + 2 * i, 2);
    }
    payload->data = copy;
}

/* The same size, and no decoder. */
static const cf_dtype *unreadable(cf_scope *scope, const cf_dtype *dtype)
{
    return CF_COPY(scope, &(cf_dtype){.name = cf_sprintf(scope, "big-endian %s", dtype->name),
                                      .family = dtype->family,
                                      .id = dtype->id,
                                      .is_quantised = dtype->is_quantised,
                                      .shape = dtype->shape,
                                      .block_elements = dtype->block_elements,
                                      .block_bytes = dtype->block_bytes});
}

void gguf_swap_tensors(cf_parser *p)
{
    const cf_tensors *const tensors = &p->container->tensors;

    for (cf_tensor *t = tensors->items; t < tensors->items + tensors->count; t++) {
        const cf_dtype *const dtype = t->payload.dtype;

        if (!t->is_in_file || !dtype || dtype->id == MXFP4 || dtype->id == NVFP4)
            continue;
        if ((!dtype->is_quantised || has_only_scales_swapped(dtype)) && !t->is_alias &&
            p->bytes.size <= LARGEST_COPIED_FILE) {
            swap(p->scope, &t->payload);
        } else {
            t->payload.dtype = unreadable(p->scope, dtype);
            t->payload.is_decodable = false;
        }
    }
}
