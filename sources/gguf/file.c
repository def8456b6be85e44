#include "sources/gguf/file.h"

#include "base/limits.h"
#include "base/text.h"
#include "sources/source.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

gguf_file *gguf_whole(cf_scope *scope, const cf_container *file)
{
    gguf_file *const whole = CF_COPY(scope, file->gguf);
    uint64_t start = 0;

    whole->tensors = (cf_tensors){.items = CF_NEW(scope, cf_tensor, file->tensors.count)};
    for (size_t s = 0; s < cf_container_file_count(file); s++) {
        const cf_container *const shard = cf_container_file(file, s);
        uint64_t end = start;

        for (size_t i = 0; i < shard->tensors.count; i++) {
            cf_tensor *const tensor = &whole->tensors.items[whole->tensors.count++];

            *tensor = shard->tensors.items[i];
            tensor->offset += start - shard->gguf->data_offset;
            end = cf_max(end, cf_range_end(cf_tensor_range(tensor)));
        }
        start = cf_round_up(end, whole->alignment);
    }
    cf_tensors_index(scope, &whole->tensors);
    return whole;
}

static const cf_edition as_ggml_reads = {
    "ggml", .last_dtype = GGUF_LAST_DTYPE,
    .waived = CF_CLAUSE_SET(GGUF_VALUE_BOOL, GGUF_VALUE_UTF8, GGUF_KEY_FORM, GGUF_ALIGNMENT_MULTIPLE,
                            GGUF_ARCHITECTURE_PRESENT, GGUF_ARCHITECTURE_NAME, GGUF_TOKENIZER_LENGTHS,
                            GGUF_NAME_LENGTH)};

cf_container *gguf_load_set(cf_scope *scope, const cf_ops *ops, const char *path, cf_depth depth)
{
    cf_report *const report = cf_report_new(scope, path);
    cf_container *const file = cf_container_read_set(
        scope, report, &(cf_reading){.ops = ops, .depth = depth, .editions[CF_GGUF] = &as_ggml_reads});

    cf_report_require_clean(report);
    return file;
}

gguf_file *gguf_read(cf_scope *scope, const char *path, cf_span bytes)
{
    cf_report *const report = cf_report_new(scope, path);
    const cf_container *const file =
        cf_container_read(scope, report, CF_GGUF, bytes,
                          &(cf_reading){.depth = CF_DEPTH_OPEN, .editions[CF_GGUF] = &as_ggml_reads});

    cf_report_require_clean(report);
    return gguf_whole(scope, file);
}

const char *gguf_text(cf_scope *scope, const gguf_file *file, const char *key)
{
    const gguf_value *const value = gguf_find(file, key);

    if (!value)
        return NULL;
    if (value->type != GGUF_STRING || value->is_array)
        cf_refuse(file->path, "%s is not a string", key);
    return cf_text_from_bytes(scope, gguf_string(file, key));
}

cf_span *gguf_texts(cf_scope *scope, const gguf_file *file, const char *key, size_t *count)
{
    const gguf_value *const value = gguf_find(file, key);

    *count = 0;
    if (!value)
        return NULL;
    if (value->type != GGUF_STRING || !value->is_array)
        cf_refuse(file->path, "%s is not an array of strings", key);
    cf_limit(value->count, CF_MAX_JSON_VALUES, "strings in one array");

    cf_span items = value->items;
    cf_span *const texts = CF_NEW(scope, cf_span, value->count);
    for (; *count < value->count; ++*count)
        texts[*count] = gguf_next_string(file, &items);
    return texts;
}

static double shortest_decimal(float number)
{
    char text[32];

    for (int digits = 1; digits <= 9; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, (double)number);
        if (strtof(text, NULL) == number)
            break;
    }
    return strtod(text, NULL);
}

double gguf_number_of(const gguf_file *file, gguf_type type, cf_span field)
{
    const union {
        uint64_t bits;
        float narrow;
        double wide;
    } item = {gguf_load(file, field)};
    const size_t spare_bits = 64 - 8 * field.size;

    switch (type) {
    case GGUF_F32:
        return shortest_decimal(item.narrow);
    case GGUF_F64:
        return item.wide;
    case GGUF_I8:
    case GGUF_I16:
    case GGUF_I32:
    case GGUF_I64:
        return (double)((int64_t)(item.bits << spare_bits) >> spare_bits);
    default:
        return (double)item.bits;
    }
}

double gguf_number(const gguf_file *file, const char *key, double fallback)
{
    const gguf_value *const value = gguf_find(file, key);

    if (!value)
        return fallback;
    if (value->is_array || value->type == GGUF_STRING)
        cf_refuse(file->path, "%s is not a single number", key);
    return gguf_number_of(file, value->type, value->items);
}

uint32_t gguf_uint(const gguf_file *file, const char *key, uint32_t fallback)
{
    const double number = gguf_number(file, key, fallback);

    if (!(number >= 0 && number <= UINT32_MAX && number == floor(number)))
        cf_refuse(file->path, "%s is %g, where a count is needed", key, number);
    return (uint32_t)number;
}

void *gguf_words(cf_scope *scope, const gguf_file *file, const char *key, bool are_floats, size_t count)
{
    const gguf_value *const value = gguf_find(file, key);

    if (!value)
        return NULL;
    if (gguf_type_sizes[value->type] != 4 || (value->type == GGUF_F32) != are_floats || value->count != count)
        cf_refuse(file->path, "%s is not an array of %zu 32-bit %s", key, count,
                  are_floats ? "floats" : "integers");

    uint8_t *const words = cf_alloc(scope, count, 4);
    for (size_t i = 0; i < count; i++)
        cf_store_u32(words + 4 * i, (uint32_t)gguf_load(file, cf_slice(value->items, 4 * i, 4)));
    return words;
}
