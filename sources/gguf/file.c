#include "sources/gguf/file.h"

#include "base/limits.h"
#include "base/text.h"
#include "reference/codecs/codec.h"
#include "sources/extents.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    LEAST_VALUE_SIZE = 13,
    LEAST_TENSOR_SIZE = 24,
};

/* Of a string or an array, the least. */
static const uint8_t item_sizes[GGUF_TYPE_COUNT] = {1, 1, 2, 2, 4, 4, 4, 1, 8, 12, 8, 8, 8};

/* After the first fault it gives only zeros and empty strings, and reports nothing more. */
typedef struct {
    cf_report *report;
    cf_span bytes;
    uint64_t at;
    bool has_failed;
} cursor;

/* Gives whether all is well so far. */
static bool latch(cursor *in, bool holds)
{
    in->has_failed |= !holds;
    return !in->has_failed;
}

static cf_span take(cursor *in, uint64_t size)
{
    if (in->has_failed ||
        !latch(in, CF_CHECK(in->report, GGUF_METADATA_BOUNDS, cf_at(in->at, NULL),
                            size <= in->bytes.size - in->at,
                            "%" PRIu64 " bytes of metadata run past the end of the file", size)))
        return cf_span_of("");
    in->at += size;
    return cf_slice(in->bytes, in->at - size, size);
}

static uint32_t take_u32(cursor *in)
{
    const cf_span bytes = take(in, 4);

    return in->has_failed ? 0 : cf_load_u32(bytes.data);
}

static uint64_t take_u64(cursor *in)
{
    const cf_span bytes = take(in, 8);

    return in->has_failed ? 0 : cf_load_u64(bytes.data);
}

static cf_span take_string(cursor *in)
{
    return take(in, take_u64(in));
}

static const char *take_name(cf_scope *scope, cursor *in)
{
    const cf_span name = take_string(in);
    const bool is_text =
        name.size <= UINT16_MAX && cf_utf8_prefix(name) == name.size && !memchr(name.data, 0, name.size);

    return latch(in, CF_CHECK(in->report, GGUF_NAME_TEXT, cf_at(in->at - name.size, NULL), is_text,
                              "a name is not UTF-8 text of under 64 KiB"))
               ? cf_text_from_bytes(scope, name)
               : "";
}

static gguf_type take_type(cursor *in)
{
    const uint32_t type = take_u32(in);

    return latch(in, CF_CHECK(in->report, GGUF_VALUE_TYPE, cf_at(in->at - 4, NULL), type < GGUF_TYPE_COUNT,
                              "GGUF has no value type %" PRIu32, type))
               ? type
               : GGUF_U8;
}

static uint64_t take_count(cursor *in, uint64_t least_size, const char *what)
{
    const uint64_t count = take_u64(in);

    return latch(in, CF_CHECK(in->report, GGUF_METADATA_BOUNDS, cf_at(in->at - 8, NULL),
                              count <= (in->bytes.size - in->at) / least_size,
                              "the file is too short to hold %" PRIu64 " %s", count, what))
               ? count
               : 0;
}

static gguf_value take_value(cursor *in, gguf_type type, uint64_t depth)
{
    gguf_value value = {.type = type, .is_array = type == GGUF_ARRAY, .count = 1};

    cf_limit(depth, CF_MAX_JSON_DEPTH, "levels of arrays");
    if (value.is_array) {
        value.type = take_type(in);
        value.count = take_count(in, item_sizes[value.type], "array items");
    }

    const uint64_t start = in->at;
    if (value.type == GGUF_STRING)
        for (uint64_t i = 0; i < value.count && !in->has_failed; i++)
            take_string(in);
    else if (value.type == GGUF_ARRAY)
        for (uint64_t i = 0; i < value.count && !in->has_failed; i++)
            take_value(in, GGUF_ARRAY, depth + 1);
    else
        take(in, value.count * item_sizes[value.type]);
    value.items = cf_slice(in->bytes, start, in->at - start);
    return value;
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp(((const gguf_value *)a)->key, ((const gguf_value *)b)->key);
}

static bool read_values(cf_scope *scope, cursor *in, gguf_file *file)
{
    cf_limit(file->value_count, CF_MAX_RECORDS, "metadata keys");
    file->values = CF_NEW(scope, gguf_value, file->value_count);
    for (size_t i = 0; i < file->value_count && !in->has_failed; i++) {
        const char *const key = take_name(scope, in);

        file->values[i] = take_value(in, take_type(in), 0);
        file->values[i].key = key;
    }
    if (in->has_failed)
        return false;
    qsort(file->values, file->value_count, sizeof *file->values, compare_keys);
    for (size_t i = 1; i < file->value_count; i++)
        if (!CF_CHECK(in->report, GGUF_KEY_UNIQUE, cf_at(CF_NOWHERE, NULL),
                      compare_keys(&file->values[i - 1], &file->values[i]) != 0, "the key %.200s comes twice",
                      file->values[i].key))
            return false;
    return true;
}

static bool read_descriptor(cf_scope *scope, cursor *in, cf_tensor *tensor)
{
    cf_payload *const payload = &tensor->payload;

    tensor->record = in->at;
    tensor->name = take_name(scope, in);
    tensor->rank = take_u32(in);
    if (!CF_CHECK(in->report, GGUF_TENSOR_RANK, cf_tensor_field(tensor, 0, NULL),
                  tensor->rank <= GGUF_MAX_RANK, "it has %" PRIu32 " dimensions, and GGUF allows 4",
                  tensor->rank))
        return false;
    for (uint32_t d = 0; d < tensor->rank; d++)
        tensor->dims[d] = take_u64(in);
    tensor->dtype_id = take_u32(in);
    tensor->offset = take_u64(in);
    if (in->has_failed)
        return false;
    cf_tensor_set_matrix(tensor, CF_FIRST_DIM_FASTEST);

    if (tensor->dtype_id < p64_q4_k_soa.id) /* from there on the numbers are P64's own */
        payload->dtype = cf_dtype_by_id(CF_DTYPES_P64, tensor->dtype_id);
    if (!payload->dtype)
        cf_fail(CF_UNSUPPORTED, "%s: %s has GGML type %" PRIu32 ", whose size we do not know",
                in->report->path, tensor->name, tensor->dtype_id);
    payload->size = cf_dtype_size(payload->dtype, payload->rows, payload->cols);
    return CF_CHECK(in->report, GGUF_TENSOR_BLOCKS, cf_tensor_field(tensor, 0, NULL),
                    payload->cols % payload->dtype->block_elements == 0,
                    "its rows, of %" PRIu64 " values, do not fill whole %s blocks", payload->cols,
                    payload->dtype->name);
}

/* Only the room that it takes tells which of its two sizes a Q8_1 tensor has. The larger loses nothing. */
static void widen_q8_1(cf_tensor *tensor, uint64_t end)
{
    cf_payload *const payload = &tensor->payload;
    const uint64_t size = cf_dtype_size(&p64_wide_q8_1, payload->rows, payload->cols);

    if (tensor->dtype_id == p64_wide_q8_1.id && size <= end - tensor->offset) {
        payload->dtype = &p64_wide_q8_1;
        payload->size = size;
    }
}

static bool attach_payloads(cf_scope *scope, const cursor *in, gguf_file *file)
{
    const uint32_t alignment = gguf_uint(file, "general.alignment", GGUF_DEFAULT_ALIGNMENT);
    cf_report *const r = in->report;

    if (!CF_CHECK(r, GGUF_ALIGNMENT_POSITIVE, cf_at(CF_NOWHERE, "general.alignment"), alignment > 0,
                  "general.alignment is 0"))
        return false;

    const uint64_t start = cf_min(cf_round_up(in->at, alignment), in->bytes.size);
    const cf_span data = cf_slice(in->bytes, start, in->bytes.size - start);
    for (size_t i = 0; i < file->tensors.count; i++) {
        cf_tensor *const tensor = &file->tensors.items[i];
        const cf_place place = cf_tensor_field(tensor, 0, "its offset");
        const uint64_t end = cf_range_end(cf_tensor_range(tensor));

        if (!CF_REQUIRE(r, GGUF_TENSOR_ALIGNED, place, tensor->offset, CF_MULTIPLE_OF, alignment) ||
            !CF_CHECK(r, GGUF_TENSOR_IN_FILE, place, end <= data.size,
                      "it ends %" PRIu64 " bytes past the end of the file, which is probably cut short",
                      end - data.size))
            return false;
        cf_attach_payload(scope, tensor, data);
    }

    size_t count;
    cf_tensor **const by_offset = cf_tensors_by_offset(scope, &file->tensors, &count);
    const size_t second = cf_first_overlap(by_offset, count);
    if (!CF_CHECK(r, GGUF_TENSOR_OVERLAP, cf_at(CF_NOWHERE, NULL), second == 0,
                  "%.200s and %.200s share bytes", by_offset[second - 1]->name, by_offset[second]->name))
        return false;
    for (size_t i = 0; i < count; i++)
        widen_q8_1(by_offset[i], i + 1 < count ? by_offset[i + 1]->offset : data.size);
    return true;
}

static bool read_header(cf_scope *scope, cursor *in, gguf_file *file)
{
    if (!CF_CHECK(in->report, GGUF_HEADER_MAGIC, cf_at(0, "magic"), cf_has_prefix(in->bytes, GGUF_MAGIC, 4),
                  "not a GGUF file"))
        return false;
    take(in, 4);
    file->version = take_u32(in);
    if (!in->has_failed && file->version != 2 && file->version != 3)
        cf_fail(CF_UNSUPPORTED, "%s is %s, and we read little-endian GGUF of versions 2 and 3", file->path,
                file->version << 8 == 0 && file->version
                    ? "big-endian"
                    : cf_sprintf(scope, "version %" PRIu32, file->version));
    file->tensors.count = take_count(in, LEAST_TENSOR_SIZE, "tensors");
    file->value_count = take_count(in, LEAST_VALUE_SIZE, "metadata keys");
    return !in->has_failed;
}

static bool read_descriptors(cf_scope *scope, cursor *in, cf_tensors *tensors)
{
    cf_limit(tensors->count, CF_MAX_TENSORS, "tensors");
    tensors->items = CF_NEW(scope, cf_tensor, tensors->count);
    for (size_t i = 0; i < tensors->count; i++)
        if (!read_descriptor(scope, in, &tensors->items[i]))
            return false;
    cf_tensors_index(scope, tensors);

    const cf_tensor *const repeated = cf_repeated_name(tensors);
    return CF_CHECK(in->report, GGUF_TENSOR_UNIQUE, cf_at(CF_NOWHERE, NULL), !repeated,
                    "two tensors are named %.200s", repeated->name);
}

gguf_file *gguf_parse(cf_scope *scope, cf_report *report, cf_span bytes)
{
    gguf_file *const file = CF_NEW(scope, gguf_file, 1);
    cursor in = {.report = report, .bytes = bytes};

    file->path = report->path;
    return read_header(scope, &in, file) && read_values(scope, &in, file) &&
                   read_descriptors(scope, &in, &file->tensors) && attach_payloads(scope, &in, file)
               ? file
               : NULL;
}

gguf_file *gguf_read(cf_scope *scope, const char *path, cf_span bytes)
{
    cf_report *const report = cf_report_new(scope, path);
    gguf_file *const file = gguf_parse(scope, report, bytes);

    cf_report_require_clean(report);
    return file;
}

const gguf_value *gguf_find(const gguf_file *file, const char *key)
{
    return bsearch(&(gguf_value){.key = key}, file->values, file->value_count, sizeof *file->values,
                   compare_keys);
}

const char *gguf_text(cf_scope *scope, const gguf_file *file, const char *key)
{
    const gguf_value *const value = gguf_find(file, key);

    if (!value)
        return NULL;
    if (value->type != GGUF_STRING || value->is_array)
        cf_refuse(file->path, "%s is not a string", key);
    return cf_text_from_bytes(scope, take_string(&(cursor){.bytes = value->items}));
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

    cursor in = {.bytes = value->items};
    cf_span *const texts = CF_NEW(scope, cf_span, value->count);
    for (; *count < value->count; ++*count)
        texts[*count] = take_string(&in);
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

double gguf_number(const gguf_file *file, const char *key, double fallback)
{
    const gguf_value *const value = gguf_find(file, key);
    union {
        uint64_t bits;
        double real;
    } item = {0};

    if (!value)
        return fallback;
    if (value->is_array || value->type == GGUF_STRING)
        cf_refuse(file->path, "%s is not a single number", key);
    memcpy(&item.bits, value->items.data, value->items.size);

    const size_t spare_bits = 64 - 8 * value->items.size;
    switch (value->type) {
    case GGUF_F32:
        return shortest_decimal(cf_load_f32(value->items.data));
    case GGUF_F64:
        return item.real;
    case GGUF_I8:
    case GGUF_I16:
    case GGUF_I32:
    case GGUF_I64:
        return (double)((int64_t)(item.bits << spare_bits) >> spare_bits);
    default:
        return (double)item.bits;
    }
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
    if (item_sizes[value->type] != 4 || (value->type == GGUF_F32) != are_floats || value->count != count)
        cf_refuse(file->path, "%s is not an array of %zu 32-bit %s", key, count,
                  are_floats ? "floats" : "integers");
    return memcpy(cf_alloc(scope, count, 4), value->items.data, value->items.size);
}
