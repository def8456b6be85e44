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
} cf_locked_unit;

typedef struct {
    const char *edition; /* "cmf-ru" */
    const char *path;    /* NULL if built in */
    cf_locked_unit *units;
    size_t count;
} cf_spec_lock;

/* Fails with CF_USAGE and the line. */
cf_spec_lock *cf_lock_parse(cf_scope *scope, const char *edition, const char *path, const char *text);
cf_spec_lock *cf_lock_read(cf_scope *scope, const char *path);
/* The locks of spec/locks/, as they were when conform was built. Ends with NULL. */
cf_spec_lock **cf_locks_built_in(cf_scope *scope);

char *cf_lock_print(cf_scope *scope, const cf_spec_lock *lock);

/* The known clauses among those that the unit names. */
cf_clause_id *cf_unit_clauses(cf_scope *scope, const cf_locked_unit *unit, size_t *count);
/* Why the unit's meaning will not do, or NULL. */
const char *cf_unit_fault(cf_scope *scope, const cf_locked_unit *unit);

#endif
