/* A GGUF file as a source: its values by their meaning, and small files for cases. */
#ifndef CF_SOURCES_GGUF_FILE_H
#define CF_SOURCES_GGUF_FILE_H

#include "base/output.h"
#include "reference/gguf/file.h"

/* An accepted file or set, with its tensors. Their offsets count from the start of the data, as in one file.
 */
gguf_file *gguf_whole(cf_scope *scope, const cf_container *file);
/* For callers that want a file, not findings: it may break the rules that ggml does not enforce, but others
 * fail with CF_INVALID. The first also reads the rest of a set. In the second, bytes must outlive the result.
 */
cf_container *gguf_load_set(cf_scope *scope, const cf_ops *ops, const char *path, cf_depth depth);
gguf_file *gguf_read(cf_scope *scope, const char *path, cf_span bytes);

/* An absent key gives NULL or the fallback. A value of another kind fails with CF_INVALID. */
const char *gguf_text(cf_scope *scope, const gguf_file *file, const char *key);
cf_span *gguf_texts(cf_scope *scope, const gguf_file *file, const char *key, size_t *count);
/* An f32 gives the shortest decimal that rounds to it, so 1e-5 stays 1e-5. */
double gguf_number(const gguf_file *file, const char *key, double fallback);
double gguf_number_of(const gguf_file *file, gguf_type type, cf_span field);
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

typedef struct {
    uint32_t alignment;   /* to pad to, whatever the file's values say */
    const uint64_t *gaps; /* before each tensor's data; or NULL */
    bool is_reversed;     /* the last tensor's data comes first */
    bool ends_unpadded;
} gguf_layout;

/* The same, in any layout. A payload without data is left as a hole. */
void gguf_write_to(cf_scope *scope, cf_output *out, const gguf_file *file, const gguf_layout *layout);

#endif
