/* What the steps of GGUF's parser share. */
#ifndef CF_REFERENCE_GGUF_PARSE_H
#define CF_REFERENCE_GGUF_PARSE_H

#include "reference/gguf/file.h"
#include "reference/parser.h"

typedef struct {
    cf_parser *p;
    gguf_file *file;
    uint64_t at;
    bool is_lost; /* nothing more can be found: each field is then zero or empty, and is not reported */
} gguf_parser;

/* The next field. A count is of things that each take at least least_size bytes. */
cf_span gguf_take(gguf_parser *s, uint64_t size);
uint64_t gguf_take_uint(gguf_parser *s, uint64_t size);
uint64_t gguf_take_count(gguf_parser *s, uint64_t least_size, const char *what);
cf_span gguf_take_string(gguf_parser *s);

/* Where a value lies; nowhere if it is NULL. */
static inline cf_place gguf_place_of(const cf_container *file, const gguf_value *value, const char *key)
{
    return cf_at(value ? (uint64_t)(value->items.data - file->bytes.data) : CF_NOWHERE, key);
}

void gguf_parse(cf_parser *p);
void gguf_read_pairs(gguf_parser *s, uint64_t count);
void gguf_read_shard_keys(const gguf_parser *s);
void gguf_check_keys(const gguf_parser *s);
/* False if the data cannot be located. */
bool gguf_read_alignment(const gguf_parser *s);
void gguf_check_quantization_version(cf_report *report, const cf_container *model);
void gguf_read_tensor_list(gguf_parser *s, uint64_t count);
void gguf_place_tensors(const gguf_parser *s);
void gguf_swap_tensors(cf_parser *p);
/* may_be_blank is beside the tensors: see CF_NO_CHECKSUM. */
void gguf_check_zeros(cf_parser *p, const uint64_t *may_be_blank);

cf_container *gguf_read_set(cf_scope *scope, cf_report *report, cf_container *given,
                            const cf_reading *reading);
void gguf_guard_neighbours(cf_scope *scope, const cf_container *file);
bool gguf_bind(cf_binder *binder);

#endif
