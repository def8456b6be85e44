#include "base/sort.h"
#include "reference/gguf/parse.h"

const char *const gguf_type_names[] = {"uint8", "int8",   "uint16", "int16",  "uint32", "int32",  "float32",
                                       "bool",  "string", "array",  "uint64", "int64",  "float64"};
const uint8_t gguf_type_sizes[] = {1, 1, 2, 2, 4, 4, 4, 1, 8, 12, 8, 8, 8};

const gguf_value *gguf_find(const gguf_file *file, const char *key)
{
    return CF_SEARCH_BY(file->values, file->value_count, key, &key);
}

const gguf_value *gguf_find_one(const gguf_file *file, const char *key, gguf_type type)
{
    const gguf_value *const value = gguf_find(file, key);

    return value && value->type == type && !value->is_array ? value : NULL;
}

cf_span gguf_next_string(const gguf_file *file, cf_span *items)
{
    const cf_span text = cf_slice(*items, 8, gguf_load(file, cf_slice(*items, 0, 8)));

    *items = cf_slice(*items, 8 + text.size, items->size - 8 - text.size);
    return text;
}

cf_span gguf_string(const gguf_file *file, const char *key)
{
    const gguf_value *const value = gguf_find_one(file, key, GGUF_STRING);

    return value ? cf_slice(value->items, 8, value->items.size - 8) : cf_span_of("");
}

/* llama.cpp's general.type is "model", "adapter", "imatrix" or "mmproj". Its control vectors have none. */
bool gguf_describes_a_model(const gguf_file *file)
{
    const cf_span kind = gguf_string(file, "general.type");

    return file->shard_no <= 1 && (kind.size == 0 || cf_span_equal(kind, cf_span_of("model"))) &&
           !cf_span_equal(gguf_string(file, "general.architecture"), cf_span_of("controlvector"));
}
