#include "base/npy.h"

#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

static const char magic[] = "\x93NUMPY";
enum { MAGIC_SIZE = 6, LENGTH_AT = 8, VERSION_1_TEXT_AT = 10, VERSION_2_TEXT_AT = 12, ALIGNMENT = 64 };

static cf_span header(cf_scope *scope, const uint64_t *shape, size_t rank)
{
    cf_buffer text = {.scope = scope};

    memcpy(cf_buffer_extend(&text, VERSION_1_TEXT_AT), magic, MAGIC_SIZE);
    cf_buffer_printf(&text, "{'descr': '<f4', 'fortran_order': False, 'shape': (");
    for (size_t i = 0; i < rank; i++)
        cf_buffer_printf(&text, "%s%" PRIu64, i ? ", " : "", shape[i]);
    cf_buffer_printf(&text, "%s), }", rank == 1 ? "," : "");
    cf_buffer_printf(&text, "%*s\n", (int)(ALIGNMENT - 1 - text.size % ALIGNMENT), "");
    text.data[MAGIC_SIZE] = 1;
    cf_store_u16(text.data + LENGTH_AT, (uint16_t)(text.size - VERSION_1_TEXT_AT));
    return cf_buffer_span(&text);
}

cf_output *cf_array_begin(cf_scope *scope, const char *path, const uint64_t *shape, size_t rank)
{
    cf_output *const out = cf_output_file(scope, path);

    if (cf_ends_with(path, ".npy"))
        cf_output_append(out, header(scope, shape, rank));
    return out;
}

static uint64_t values_size(const uint64_t *shape, size_t rank, size_t item_size)
{
    uint64_t size = item_size;

    for (size_t i = 0; i < rank; i++)
        size = cf_mul(size, shape[i]);
    return size;
}

static bool is_npy(cf_span bytes)
{
    return cf_has_prefix(bytes, magic, MAGIC_SIZE);
}

/* What follows `'key':` in the header, which is a Python dict. */
static const char *value_of(const char *path, const char *text, const char *key)
{
    const char *const found = strstr(text, key);

    if (!found)
        cf_fail(CF_INVALID, "%s: the .npy header has no %s", path, key);

    const char *const after = found + strlen(key);
    return after + strspn(after, "'\": ");
}

static void parse_shape(cf_npy *array, const char *path, const char *text)
{
    for (text += strspn(text, "( "); isdigit((unsigned char)*text);) {
        char *end;

        if (array->rank == CF_NPY_MAX_RANK)
            cf_fail(CF_UNSUPPORTED, "%s: the array has more than %d dimensions", path, CF_NPY_MAX_RANK);
        array->shape[array->rank++] = strtoull(text, &end, 10);
        text = end + strspn(end, "L, ");
    }
    if (*text != ')')
        cf_fail(CF_INVALID, "%s: the .npy header's shape is not a tuple of sizes", path);
}

static cf_range header_text(const char *path, cf_span bytes)
{
    if (!is_npy(bytes) || bytes.size < VERSION_2_TEXT_AT)
        cf_fail(CF_INVALID, "%s is not a .npy file", path);

    const cf_range text = bytes.data[MAGIC_SIZE] == 1
                              ? (cf_range){VERSION_1_TEXT_AT, cf_load_u16(bytes.data + LENGTH_AT)}
                              : (cf_range){VERSION_2_TEXT_AT, cf_load_u32(bytes.data + LENGTH_AT)};
    if (cf_range_end(text) > bytes.size)
        cf_fail(CF_INVALID, "%s: the .npy header ends past the file", path);
    return text;
}

cf_npy cf_npy_parse(cf_scope *scope, const char *path, cf_span bytes)
{
    const cf_range range = header_text(path, bytes);
    const char *const text = cf_text_from_bytes(scope, cf_slice(bytes, range.offset, range.size));
    const char *const width = cf_after_prefix(value_of(path, text, "descr"), "<f");
    cf_npy array = {.values = cf_slice(bytes, cf_range_end(range), bytes.size - cf_range_end(range))};

    array.item_size = width ? strtoul(width, NULL, 10) : 0;
    if (array.item_size != 2 && array.item_size != 4 && array.item_size != 8)
        cf_fail(CF_UNSUPPORTED, "%s: the array is not little-endian float16, float32 or float64", path);
    if (!cf_after_prefix(value_of(path, text, "fortran_order"), "False"))
        cf_fail(CF_UNSUPPORTED, "%s: the array is in Fortran order; save numpy.ascontiguousarray of it",
                path);
    parse_shape(&array, path, value_of(path, text, "shape"));

    const uint64_t needed = values_size(array.shape, array.rank, array.item_size);
    if (array.values.size != needed)
        cf_fail(CF_INVALID, "%s: the array's shape needs %" PRIu64 " bytes, but %zu follow the header", path,
                needed, array.values.size);
    return array;
}
