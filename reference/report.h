/* The sink that parsers and checks report to. A finding never fails the job: the caller reads the totals. */
#ifndef CF_REFERENCE_REPORT_H
#define CF_REFERENCE_REPORT_H

#include "base/bytes.h"
#include "base/scope.h"
#include "spec/clause.h"

#include <inttypes.h>

#define CF_NOWHERE UINT64_MAX
enum { CF_FINDINGS_PER_CLAUSE = 10 }; /* the rest are only counted */

typedef struct {
    uint64_t offset;    /* in the file, or CF_NOWHERE */
    const char *field;  /* or NULL */
    const char *tensor; /* or NULL */
} cf_place;

static inline cf_place cf_at(uint64_t offset, const char *field)
{
    return (cf_place){offset, field, NULL};
}

typedef enum { CF_EQUAL_TO, CF_AT_LEAST, CF_AT_MOST, CF_BELOW, CF_MULTIPLE_OF } cf_relation;

typedef struct {
    cf_clause_id clause;
    const char *path; /* the report's path when it was raised */
    cf_place place;
    const char *message;
    bool has_values;
    uint64_t found, allowed;
    cf_relation relation;
} cf_finding;

typedef struct {
    cf_scope *scope;
    const char *path;     /* the file being read */
    cf_clause_set waived; /* by that file's edition: a breach of one is no finding */
    cf_finding *findings;
    size_t finding_count;
    uint64_t raised[CF_CLAUSE_COUNT];
    uint64_t totals[CF_ERROR + 1]; /* by severity */
} cf_report;

cf_report *cf_report_new(cf_scope *scope, const char *path);
/* The first finding of the gravest severity, or NULL. */
const cf_finding *cf_report_worst(const cf_report *report);
bool cf_clause_set_has(cf_clause_set clauses, cf_clause_id clause);
bool cf_report_has_any(const cf_report *report, cf_clause_set clauses);
/* What other readers must do with the file that gave this report. */
cf_readers cf_report_readers(const cf_report *report);
/* "TENSOR: MESSAGE (CLAUSE, at byte N)". Not yet escaped. */
char *cf_finding_text(cf_scope *scope, const cf_finding *finding);
/* Fails the job with CF_INVALID and the first error, if there is one. */
void cf_report_require_clean(const cf_report *report);

/* Every check is one of these two macros, with a literal clause, so that mutation testing can find it.
 * Both report a breach, and give whether the requirement holds. Prefer the first for numbers: it words the
 * finding from place.field and the values, and its bound can be moved by one. */
#define CF_REQUIRE(report, clause, place, found, relation, allowed)                                          \
    cf_require(report, clause, place, CF_SITE_BOUND(clause, ((cf_bound){found, relation, allowed})))
#define CF_CHECK(report, clause, place, holds, ...)                                                          \
    cf_passed(CF_SITE_HOLDS(clause, holds) || (cf_raise(report, clause, place, __VA_ARGS__), false))
/* A check whose condition the control flow has already decided. */
#define CF_RAISE(report, clause, place, ...) CF_CHECK(report, clause, place, false, __VA_ARGS__)

/* The mutant build defines these first. */
#ifndef CF_SITE_BOUND
#define CF_SITE_BOUND(clause, bound) (bound)
#define CF_SITE_HOLDS(clause, holds) (holds)
#endif

typedef struct {
    uint64_t found;
    cf_relation relation;
    uint64_t allowed;
} cf_bound;

/* The macros' parts. */
void cf_raise(cf_report *report, cf_clause_id clause, cf_place place, const char *format, ...) CF_PRINTF(4);
void cf_raise_bound(cf_report *report, cf_clause_id clause, cf_place place, cf_bound bound);

static inline bool cf_passed(bool holds)
{
    return holds;
}

static inline bool cf_bound_holds(cf_bound bound)
{
    switch (bound.relation) {
    case CF_EQUAL_TO:
        return bound.found == bound.allowed;
    case CF_AT_LEAST:
        return bound.found >= bound.allowed;
    case CF_AT_MOST:
        return bound.found <= bound.allowed;
    case CF_BELOW:
        return bound.found < bound.allowed;
    default:
        return bound.found % bound.allowed == 0;
    }
}

static inline bool cf_require(cf_report *report, cf_clause_id clause, cf_place place, cf_bound bound)
{
    if (cf_bound_holds(bound))
        return true;
    cf_raise_bound(report, clause, place, bound);
    return false;
}

#endif
