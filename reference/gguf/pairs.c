/* The metadata's key-value pairs, whatever their keys mean. */
#include "base/limits.h"
#include "base/sort.h"
#include "base/text.h"
#include "reference/gguf/parse.h"

enum { REQUIRED_DEPTH = 3 }; /* of arrays: G4 */

static cf_place place_in_value(uint64_t offset, const char *key)
{
    return cf_at(offset, strlen(key) <= 200 ? key : NULL);
}

/* A value of unknown type has no size, so nothing after it can be found. */
static gguf_type known_type(gguf_parser *s, uint64_t type, uint64_t offset, const char *key)
{
    s->is_lost = s->is_lost || !CF_CHECK(s->p->report, GGUF_VALUE_TYPE, place_in_value(offset, key),
                                         type < GGUF_TYPE_COUNT, "GGUF has no value type %" PRIu64, type);
    return s->is_lost ? GGUF_U8 : (gguf_type)type;
}

/* gguf_metadata_value_t.array: a u32 type, a u64 count, then the bare elements. An empty array can be passed
 * over whatever its type (G4). */
static void take_array_head(gguf_parser *s, gguf_value *value)
{
    const uint64_t offset = s->at, type = gguf_take_uint(s, 4);

    value->count = gguf_take_count(s, type < GGUF_TYPE_COUNT ? gguf_type_sizes[type] : 0, "array items");
    if (value->count > 0)
        value->type = known_type(s, type, offset, value->key);
    else if (!s->is_lost && CF_CHECK(s->p->report, GGUF_ARRAY_EMPTY_TYPE, place_in_value(offset, value->key),
                                     type < GGUF_TYPE_COUNT,
                                     "an empty array is of type %" PRIu64 ", which GGUF does not have", type))
        value->type = (gguf_type)type;
}

/* G14: the rules for strings and bools hold inside arrays too. */
static void take_strings(gguf_parser *s, const gguf_value *value)
{
    const uint64_t start = s->at;
    uint64_t size = 0; /* of the strings that are whole */

    for (uint64_t i = 0; i < value->count && !s->is_lost; i++) {
        gguf_take_string(s);
        size = s->is_lost ? size : s->at - start;
    }

    const size_t sound = cf_utf8_counted_prefix(cf_slice(s->p->bytes, start, size), s->file->is_big_endian);
    CF_CHECK(s->p->report, GGUF_VALUE_UTF8, place_in_value(start + sound, value->key), sound == size,
             "a string of %.200s is not UTF-8", value->key);
}

static void take_bools(gguf_parser *s, const gguf_value *value)
{
    const cf_span bools = gguf_take(s, value->count);
    size_t i = 0;

    while (i < bools.size && bools.data[i] <= 1)
        i++;
    CF_CHECK(s->p->report, GGUF_VALUE_BOOL, place_in_value(s->at - bools.size + i, value->key),
             i == bools.size, "a bool of %.200s is %u, and must be 0 or 1", value->key, bools.data[i]);
}

/* Each inner array has a type and a count of its own. Raises *deepest to the levels of arrays found. */
static gguf_value take_value(gguf_parser *s, const char *key, gguf_type type, uint64_t depth,
                             uint64_t *deepest)
{
    gguf_value value = {.key = key, .type = type, .is_array = type == GGUF_ARRAY, .count = 1};

    if (value.is_array) {
        cf_limit(++depth, CF_MAX_JSON_DEPTH, "levels of arrays");
        take_array_head(s, &value);
        *deepest = cf_max(*deepest, depth + (value.type == GGUF_ARRAY));
    }

    const uint64_t start = s->at;
    if (value.type == GGUF_STRING)
        take_strings(s, &value);
    else if (value.type == GGUF_BOOL)
        take_bools(s, &value);
    else if (value.type == GGUF_ARRAY)
        for (uint64_t i = 0; i < value.count && !s->is_lost; i++)
            take_value(s, key, GGUF_ARRAY, depth, deepest);
    else
        gguf_take(s, value.count * gguf_type_sizes[value.type]);
    value.items = cf_slice(s->p->bytes, start, s->at - start);
    return value;
}

/* gguf_metadata_kv_t: a string, a u32 type, and the value. The key's spelling is judged in keys.c. */
static gguf_value take_pair(gguf_parser *s)
{
    cf_report *const r = s->p->report;
    const uint64_t start = s->at;
    const cf_span bytes = gguf_take_string(s);
    const char *const key =
        cf_text_from_bytes(s->p->scope, cf_slice(bytes, 0, cf_min(bytes.size, GGUF_MAX_KEY + 1)));
    const uint64_t type_at = s->at, type = gguf_take_uint(s, 4);
    uint64_t depth = 0;

    CF_REQUIRE(r, GGUF_KEY_LENGTH, cf_at(start, "a key's length"), bytes.size, CF_AT_MOST, GGUF_MAX_KEY);

    const gguf_value value = take_value(s, key, known_type(s, type, type_at, key), 0, &depth);
    CF_CHECK(r, GGUF_ARRAY_NESTED, place_in_value(type_at, key), depth <= 1,
             "%.200s is an array of arrays, which is valid, but llama.cpp will not load the file", key);
    CF_CHECK(r, GGUF_ARRAY_DEEP, place_in_value(type_at, key), depth <= REQUIRED_DEPTH,
             "%.200s has %" PRIu64 " levels of arrays", key, depth);
    return value;
}

void gguf_read_pairs(gguf_parser *s, uint64_t count)
{
    gguf_file *const file = s->file;

    cf_limit(count, CF_MAX_RECORDS, "metadata keys");
    file->values = CF_NEW(s->p->scope, gguf_value, count);
    while (file->value_count < count && !s->is_lost) {
        file->values[file->value_count] = take_pair(s);
        file->value_count += !s->is_lost;
    }
    CF_SORT_BY(file->values, file->value_count, key);
    /* G11: a key that comes twice has no one value. */
    for (const gguf_value *value = file->values + 1; value < file->values + file->value_count; value++)
        CF_CHECK(s->p->report, GGUF_KEY_UNIQUE, gguf_place_of(s->p->container, value, NULL),
                 strcmp(value[-1].key, value->key) != 0, "the key \"%.200s\" comes twice", value->key);
}
