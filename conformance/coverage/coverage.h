/* A row for each clause: what tests it, and how well. docs/coverage.md describes the JSON. */
#ifndef CF_CONFORMANCE_COVERAGE_COVERAGE_H
#define CF_CONFORMANCE_COVERAGE_COVERAGE_H

#include "conformance/suite/case.h"

/* Paths of what a CI run has measured. Each may be NULL, and its column is then left out. */
typedef struct {
    const char *mutants; /* the JSON of `make mutation` */
    const char *lcov;    /* a tracefile */
    const char *fuzzed;  /* a clause's id on each line */
} cf_coverage_evidence;

/* Adds "clauses" and "totals" for the clauses whose ids match the glob, and gives the number with a gap. */
size_t cf_coverage_describe(cf_scope *scope, const cf_suite *suite, const cf_coverage_evidence *evidence,
                            const char *glob, cJSON *document);
/* One self-contained page, from that document. */
cf_span cf_coverage_page(cf_scope *scope, const cJSON *document, const char *glob);

/* "no case" or "no rejecting case", or NULL if the clause has what it needs. */
const char *cf_clause_lack_of_cases(const cf_suite *suite, cf_clause_id clause);

/* NULL for a clause that cases can test. */
extern const char *const cf_why_untestable[CF_MAX_CLAUSES];

/* What stands in for a mutant, where only a program can break the clause. NULL and NULL if it has none. */
typedef struct {
    const char *case_id, *mistake;
} cf_planted_mistake;

extern const cf_planted_mistake cf_planted_mistakes[CF_MAX_CLAUSES];

/* The length of a row's list. */
static inline int cf_coverage_count(const cJSON *row, const char *key)
{
    return cJSON_GetArraySize(cf_json_get(row, key));
}

/* A row's measured columns, as "3/4", "yes" or "-". */
const char *cf_coverage_mutants_text(cf_scope *scope, const cJSON *row);
const char *cf_coverage_lines_text(cf_scope *scope, const cJSON *row);
const char *cf_coverage_fuzzed_text(const cJSON *row);

#endif
