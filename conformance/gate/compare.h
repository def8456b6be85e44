/* Sets a text against a lock, unit by unit. */
#ifndef CF_CONFORMANCE_GATE_COMPARE_H
#define CF_CONFORMANCE_GATE_COMPARE_H

#include "conformance/gate/lock.h"

typedef enum { CF_UNIT_SAME, CF_UNIT_CHANGED, CF_UNIT_ADDED, CF_UNIT_REMOVED, CF_UNIT_MOVED } cf_unit_fate;

typedef struct {
    cf_unit_fate fate;
    const cf_locked_unit *locked; /* NULL if added */
    cf_passage passage;           /* if removed: no words, where it would have begun */
    cf_fingerprint print;         /* of the passage */
} cf_unit_match;

typedef struct {
    cf_unit_match *matches; /* in the text's order, and covering all of it */
    size_t count;
} cf_lock_comparison;

cf_lock_comparison cf_compare_with_lock(cf_scope *scope, const cf_spec_lock *lock, const cf_spec_text *text);

#endif
