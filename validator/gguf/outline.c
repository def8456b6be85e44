/* What `show` tells of a GGUF file: each key, with the start of any long array. */
#include "base/text.h"
#include "sources/gguf/file.h"
#include "validator/gguf/rows.h"

#include <math.h>

enum { ITEMS_SHOWN = 8, BYTES_SHOWN = 1 << 16 };

/* Takes one item off items. */
static void put_item(cf_scope *scope, const gguf_file *file, gguf_type type, cf_span *items, cJSON *parent,
                     const char *key)
{
    if (type == GGUF_STRING) {
        const cf_span text = gguf_next_string(file, items);

        cf_json_put_text(parent, key,
                         text.size <= BYTES_SHOWN ? cf_text_from_bytes(scope, text)
                                                  : cf_sprintf(scope, "(a string of %zu bytes)", text.size));
        return;
    }

    const cf_span field = cf_slice(*items, 0, gguf_type_sizes[type]);
    const double number = gguf_number_of(file, type, field);
    *items = cf_slice(*items, field.size, items->size - field.size);
    if (type == GGUF_BOOL)
        cf_json_append(parent, key, cJSON_CreateBool(number != 0));
    else if (type == GGUF_U64 || (type == GGUF_I64 && number >= 0))
        cf_json_put_uint(parent, key, gguf_load(file, field));
    else if (isfinite(number))
        cf_json_put_number(parent, key, number);
    else
        cf_json_put_text(parent, key, cf_sprintf(scope, "%g", number));
}

static void put_value(cf_scope *scope, const gguf_file *file, const gguf_value *value, cJSON *metadata)
{
    cf_span items = value->items;

    if (!value->is_array) {
        put_item(scope, file, value->type, &items, metadata, value->key);
        return;
    }

    const bool is_whole = value->count <= ITEMS_SHOWN && value->type != GGUF_ARRAY;
    cJSON *const summary = is_whole ? NULL : cf_json_put_object(metadata, value->key);
    if (summary) {
        cf_json_put_text(summary, "type", gguf_type_names[value->type]);
        cf_json_put_uint(summary, "count", value->count);
    }
    if (value->type == GGUF_ARRAY)
        return;

    cJSON *const list =
        summary ? cf_json_put_array(summary, "first") : cf_json_put_array(metadata, value->key);
    for (uint64_t i = 0; i < cf_min(value->count, ITEMS_SHOWN); i++)
        put_item(scope, file, value->type, &items, list, NULL);
}

static void describe(cf_scope *scope, const cf_container *container, cJSON *header, cJSON *masks,
                     cJSON *skills)
{
    const gguf_file *const file = container->gguf;

    (void)masks;
    (void)skills;
    cf_json_put_uint(header, "version", file->version);
    cf_json_put_text(header, "byte_order", file->is_big_endian ? "big-endian" : "little-endian");
    if (file->alignment > 0)
        cf_json_put_uint(header, "alignment", file->alignment);

    cJSON *const metadata = cf_json_put_object(header, "metadata");
    for (size_t i = 0; i < file->value_count; i++)
        if (i == 0 || strcmp(file->values[i - 1].key, file->values[i].key) != 0)
            put_value(scope, file, &file->values[i], metadata);
}

const cf_outline_row gguf_outline = {.describe = describe};
