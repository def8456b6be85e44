/* GGUF, versions 2 and 3. */
#ifndef CF_SOURCES_GGUF_FILE_H
#define CF_SOURCES_GGUF_FILE_H

#include "reference/tensor.h"

#define GGUF_MAGIC "GGUF"

enum { GGUF_DEFAULT_ALIGNMENT = 32, GGUF_MAX_RANK = 4 };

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

typedef struct {
    const char *key;
    gguf_type type; /* of an array, its items' */
    bool is_array;
    uint64_t count; /* 1 unless it is an array */
    cf_span items;  /* as stored */
} gguf_value;

typedef struct {
    const char *path;
    uint32_t version;
    gguf_value *values; /* as read, sorted by key */
    size_t value_count;
    cf_tensors tensors; /* the first dimension varies fastest; offsets count from the start of the data */
} gguf_file;

/* Stops at the first fault, reports it and gives NULL. What we cannot read fails with CF_UNSUPPORTED. bytes
 * must outlive the result. */
gguf_file *gguf_parse(cf_scope *scope, cf_report *report, cf_span bytes);
/* For callers that want a file, not findings: malformed input fails with CF_INVALID. */
gguf_file *gguf_read(cf_scope *scope, const char *path, cf_span bytes);

/* An absent key gives NULL or the fallback. A value of another kind fails with CF_INVALID. */
const gguf_value *gguf_find(const gguf_file *file, const char *key);
const char *gguf_text(cf_scope *scope, const gguf_file *file, const char *key);
cf_span *gguf_texts(cf_scope *scope, const gguf_file *file, const char *key, size_t *count);
/* An f32 gives the shortest decimal that rounds to it, so 1e-5 stays 1e-5. */
double gguf_number(const gguf_file *file, const char *key, double fallback);
uint32_t gguf_uint(const gguf_file *file, const char *key, uint32_t fallback);
/* An aligned copy of an array of exactly this many F32, I32 or U32. */
void *gguf_words(cf_scope *scope, const gguf_file *file, const char *key, bool are_floats, size_t count);

/* To write a file, start from {.version = 3}, add values and tensors, and call gguf_write. */
void gguf_add_text(cf_scope *scope, gguf_file *file, const char *key, const char *text);
void gguf_add_texts(cf_scope *scope, gguf_file *file, const char *key, const cf_span *texts, size_t count);
void gguf_add_u32(cf_scope *scope, gguf_file *file, const char *key, uint32_t number);
void gguf_add_f32(cf_scope *scope, gguf_file *file, const char *key, float number);
void gguf_add_value(cf_scope *scope, gguf_file *file, gguf_value value);
/* Needs each tensor's name, dtype_id, rank, dims, and its payload's data and size. */
cf_span gguf_write(cf_scope *scope, const gguf_file *file, uint32_t alignment);

#endif
