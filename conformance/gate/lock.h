/* A lock lists the units of one edition of a spec, in order, each with the clauses that cover it. */
#ifndef CF_CONFORMANCE_GATE_LOCK_H
#define CF_CONFORMANCE_GATE_LOCK_H

#include "conformance/gate/fingerprint.h"
#include "spec/clause.h"

#define CF_UNCLASSIFIED "unclassified"

typedef struct {
    const char *section;
    cf_fingerprint print;
    const char *meaning; /* clause ids, "informative", "informative: REASON" or CF_UNCLASSIFIED */
    size_t line;         /* in the lock */
    bool needs_review;   /* it was added or changed before it had its clauses */
} cf_locked_unit;

/* A clause as it was at the last `spec accept`. One that is as built in, and not waiting, is left out. */
typedef struct {
    const char *id, *digest;
    bool is_from_suite;
    bool is_waiting;    /* to be changed or confirmed */
    uint64_t unit_hash; /* of the unit that it waits for; 0 if that was removed */
} cf_locked_clause;

typedef struct {
    const char *edition; /* "cmf-ru" */
    const char *path;    /* NULL if built in */
    cf_locked_unit *units;
    size_t count;
    cf_locked_clause *clauses;
    size_t clause_count;
} cf_spec_lock;

/* Fails with CF_USAGE and the line. */
cf_spec_lock *cf_lock_parse(cf_scope *scope, const char *edition, const char *path, const char *text);
cf_spec_lock *cf_lock_read(cf_scope *scope, const char *path);
/* The locks of spec/locks/, as they were when conform was built. Ends with NULL. */
cf_spec_lock **cf_locks_built_in(cf_scope *scope);

char *cf_lock_print(cf_scope *scope, const cf_spec_lock *lock);

/* Whether the unit's meaning is a list of clauses, known or not; and whether this one is in it. */
bool cf_unit_has_clauses(const cf_locked_unit *unit);
bool cf_unit_names(const cf_locked_unit *unit, const char *id);
/* The known clauses among those that the unit names. */
cf_clause_id *cf_unit_clauses(cf_scope *scope, const cf_locked_unit *unit, size_t *count);
/* Why the unit's meaning will not do, or NULL. */
const char *cf_unit_fault(cf_scope *scope, const cf_locked_unit *unit);

#endif
