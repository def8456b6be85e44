/* The steps of reading a P64 file, in order. Those that give false leave nothing safe to read further. */
#ifndef CF_REFERENCE_P64_PARSE_H
#define CF_REFERENCE_P64_PARSE_H

#include "reference/p64/file.h"
#include "reference/parser.h"

/* Every field is 32 bits wide in the file, so no sum of them wraps here. */
typedef struct {
    cf_parser *p;
    p64_file *file;
    uint64_t hparams, schedule, tensors, strings, manifold, tokenizer, checksums; /* offsets */
    uint64_t tensor_count;
    bool has_page_size, has_schedule;
    bool blobs_are_in_place; /* in order, and inside the file */
    bool has_alternate_views;
} p64_parser;

void p64_parse(cf_parser *p);

bool p64_read_header(p64_parser *s);
bool p64_read_hparams(p64_parser *s);
bool p64_check_sections(p64_parser *s);
void p64_read_entries(p64_parser *s);
void p64_check_entry_set(p64_parser *s);
void p64_check_schedule(p64_parser *s);
void p64_check_manifold(p64_parser *s);
void p64_read_tokenizer(p64_parser *s);
/* Gives the part of the tokenizer's section that the record leaves to the tokenizer. */
cf_span p64_check_extension(const p64_parser *s, cf_span section);

static inline uint64_t p64_tensors_end(const p64_parser *s)
{
    return s->tensors + P64_RECORD_SIZE * s->tensor_count;
}

static inline uint64_t p64_manifold_end(const p64_parser *s)
{
    return s->manifold + P64_RECORD_SIZE * ((uint64_t)s->file->hparams.n_layer + 1);
}

static inline uint64_t p64_checksums_end(const p64_parser *s)
{
    return s->checksums + 4 * (s->tensor_count + 1);
}

/* The bytes from a field to the end of the 64-byte record at this offset. */
static inline cf_span p64_record_tail(const p64_parser *s, uint64_t record, uint64_t field)
{
    return cf_slice(s->p->bytes, record + field, P64_RECORD_SIZE - field);
}

void p64_check_padding(cf_report *report, cf_span padding, uint64_t offset);

#endif
