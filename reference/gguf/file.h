/* What the parser has learned of a GGUF file, beyond its tensors. */
#ifndef CF_REFERENCE_GGUF_FILE_H
#define CF_REFERENCE_GGUF_FILE_H

#include "reference/container.h"

#define GGUF_MAGIC "GGUF"

enum {
    GGUF_VERSION = 3,
    GGUF_HEADER_SIZE = 24,
    GGUF_DEFAULT_ALIGNMENT = 32,
    GGUF_MAX_RANK = 4,
    GGUF_MAX_NAME = 64,
    GGUF_MAX_KEY = 65535,
    GGUF_LAST_LISTED_DTYPE = 39, /* in the spec */
    GGUF_LAST_DTYPE = 42,        /* in ggml */
};

typedef enum {
    GGUF_U8,
    GGUF_I8,
    GGUF_U16,
    GGUF_I16,
    GGUF_U32,
    GGUF_I32,
    GGUF_F32,
    GGUF_BOOL,
    GGUF_STRING,
    GGUF_ARRAY,
    GGUF_U64,
    GGUF_I64,
    GGUF_F64,
    GGUF_TYPE_COUNT
} gguf_type;

extern const char *const gguf_type_names[GGUF_TYPE_COUNT];
/* Of a string or an array, the least. */
extern const uint8_t gguf_type_sizes[GGUF_TYPE_COUNT];

typedef struct {
    const char *key;
    gguf_type type; /* of an array, its items' */
    bool is_array;
    uint64_t count; /* 1 unless it is an array */
    cf_span items;  /* as stored */
} gguf_value;

typedef struct gguf_file {
    const char *path;
    uint32_t version;
    bool is_big_endian;
    gguf_value *values; /* sorted by key */
    size_t value_count;
    uint32_t alignment;
    uint64_t data_offset; /* 0 unless the whole tensor list was read */
    uint64_t wanted;      /* how far the reading got; past the file's end, if a field claims to reach there */
    uint64_t shard_no, shard_count; /* the first counts from 1; both are 0 unless it is one of several */
    cf_tensors tensors;             /* only for sources/gguf/file.h: the parser's are in the container */
} gguf_file;

/* NULL if there is none. The second also unless it is one value of that type. */
const gguf_value *gguf_find(const gguf_file *file, const char *key);
const gguf_value *gguf_find_one(const gguf_file *file, const char *key, gguf_type type);
/* An unsigned field of up to 8 bytes, in the file's byte order. */
static inline uint64_t gguf_load(const gguf_file *file, cf_span field)
{
    uint64_t number = 0;

    memcpy(&number, field.data, field.size);
    return file->is_big_endian && field.size > 0 ? __builtin_bswap64(number) >> (64 - 8 * field.size)
                                                 : number;
}

/* Takes the next string off a value's items. */
cf_span gguf_next_string(const gguf_file *file, cf_span *items);
/* Empty unless the key has one string. */
cf_span gguf_string(const gguf_file *file, const char *key);
/* Whether the file holds a model, or the first part of one, and not an adapter or the like. */
bool gguf_describes_a_model(const gguf_file *file);

#endif
