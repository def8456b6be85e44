/* After a rule's text changes, its clauses wait until they change too, or someone confirms them by name. */
#ifndef CF_CONFORMANCE_GATE_REVIEW_H
#define CF_CONFORMANCE_GATE_REVIEW_H

#include "conformance/gate/compare.h"

/* Why the clause cannot be taken to agree with the locked text, or NULL.
 * unit_hash is then set to the unit that it waits for, or to 0. */
const char *cf_review_pending(cf_scope *scope, const cf_spec_lock *lock, cf_clause_id clause,
                              uint64_t *unit_hash);

/* Gives a lock, just made from this comparison with the old one, its clauses and its units' marks.
 * is_confirmed has an item for each clause. */
void cf_review_record(cf_scope *scope, cf_spec_lock *lock, const cf_spec_lock *old,
                      cf_lock_comparison comparison, const bool *is_confirmed, bool is_reworded);

#endif
