/* The spec gate: what an edit of a spec's text touches. */
#ifndef CF_CONFORMANCE_GATE_GATE_H
#define CF_CONFORMANCE_GATE_GATE_H

#include "conformance/gate/lock.h"
#include "conformance/suite/case.h"

typedef struct {
    const char *kind; /* as listed in docs/spec-editors.md */
    const char *section;
    size_t line, last_line; /* in the spec; for a removed unit, where it would be */
    const char *text;       /* NULL if removed */
    const char *old_text;   /* NULL unless the base has it */
    const char *remarks[2]; /* "MUST became SHOULD" */
    size_t remark_count;
    size_t lock_line; /* 0 if added */
    cf_clause_id *clauses;
    size_t clause_count;
    bool is_an_edit; /* which `spec accept` has yet to record */
} cf_spec_finding;

typedef struct {
    const cf_suite *suite;
    const char *spec_path;
    const cf_spec_lock *lock;
    size_t unit_count;
    cf_spec_finding *findings; /* none if the gate passes */
    size_t finding_count;
} cf_gate_report;

typedef struct {
    const char *path;
    const cf_spec_text *text;
    const cf_spec_lock *lock;
} cf_locked_spec;

/* The lock is found as below. base may be NULL. */
cf_locked_spec cf_locked_spec_read(cf_scope *scope, const char *spec_path, const char *lock_path,
                                   const cf_spec_text *base);

/* base_path, the text that was locked, may be NULL. Without a lock_path, the lock is SPEC.lock beside the
 * spec, or else that of the edition which the text is most like: from spec/locks/ if that is here, or as
 * built in. A text like none of them fails with CF_USAGE. */
cf_gate_report cf_gate_check(cf_scope *scope, const cf_suite *suite, const char *spec_path,
                             const char *base_path, const char *lock_path);

/* What the editor says of an edit. */
typedef struct {
    const char *meaning;   /* for the units that have none, or NULL */
    const char *confirmed; /* NULL, or the ids of clauses that agree with the text, parted by commas */
    bool is_reworded;      /* a changed unit means what it did, unless a number or keyword changed */
} cf_acceptance;

/* Rewrites the lock, found as above, to match the text; what would be a built-in lock, or none, is written
 * beside the spec. The report lists what is left to do. */
cf_gate_report cf_gate_accept(cf_scope *scope, const cf_suite *suite, const char *spec_path,
                              const char *lock_path, cf_acceptance said);

#endif
