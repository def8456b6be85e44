/* What the formats' parsers share. Callers use container.h. */
#ifndef CF_REFERENCE_PARSER_H
#define CF_REFERENCE_PARSER_H

#include "reference/container.h"

struct cf_parser {
    cf_scope *scope;
    cf_report *report;
    const cf_reading *reading;
    cf_container *container;
    cf_span bytes;
    const cf_edition *edition;
    uint64_t earlier_errors; /* in the report, from other files */
};

static inline bool cf_parser_is_clean(const cf_parser *p)
{
    return p->report->totals[CF_ERROR] == p->earlier_errors;
}

/* NULL unless the edition knows it. */
const cf_dtype *cf_parser_dtype(const cf_parser *p, uint32_t id);
void cf_parser_add_section(cf_parser *p, const char *name, cf_range range);
void cf_parser_mark_damaged(cf_parser *p, cf_range range);
/* Makes room for count tensors, which the caller has found the file to hold. */
cf_tensor *cf_parser_add_tensors(cf_parser *p, uint64_t count);
/* Names may overlap in their table. Past a limit on how much, reading them all would multiply the work. */
void cf_parser_limit_names(const cf_parser *p, uint64_t name_bytes, uint64_t table_bytes);
/* Checks the payload of a tensor that lies in the file, if its dtype is known. */
void cf_parser_check_payload(cf_parser *p, cf_tensor *tensor, cf_place size_field);
/* Gives the checksums found. The visitor rides along if all is well so far. */
const uint64_t *cf_parser_visit_tensors(cf_parser *p);
/* The same, and sets each tensor's is_damaged. */
const uint64_t *cf_parser_sum_tensors(cf_parser *p);

/* What a format asks of a set of shards. A check's clause must be literal, so each raises its own. */
typedef struct {
    /* These two are asked of the file at the report's path, which should be shard `no` of given's set. */
    bool (*is_there)(cf_report *report, const cf_container *given, uint64_t no);
    bool (*belongs)(cf_scope *scope, cf_report *report, const cf_container *given, const cf_container *shard,
                    uint64_t no);
    /* What no shard can show alone. */
    void (*check_merged)(cf_scope *scope, cf_report *report, const cf_container *model);
} cf_shard_checks;

/* Reads the other shards that are named after base. The set looks like its first shard, and has the tensors
 * of all. */
cf_container *cf_read_shards(cf_scope *scope, cf_report *report, const cf_reading *reading,
                             cf_container *given, const char *base, uint64_t given_no, uint64_t count,
                             const cf_shard_checks *checks);
/* Takes the tensors' data away, as a file that was not accepted must expose none. */
void cf_container_withhold(cf_container *container);

#endif
