/* Whether a unit's clauses hold anyone to what its text demands. */
#ifndef CF_CONFORMANCE_GATE_DUTY_H
#define CF_CONFORMANCE_GATE_DUTY_H

#include "conformance/gate/lock.h"
#include "conformance/suite/case.h"

/* If the passage has a MUST for readers that none of the unit's clauses binds them to, says so; else NULL. */
const char *cf_unit_misbinding(cf_scope *scope, const cf_spec_text *text, cf_passage passage,
                               const cf_locked_unit *unit);
/* Which of the unit's clauses lacks the case that it needs, in words; or NULL. */
const char *cf_unit_lack_of_cases(cf_scope *scope, const cf_suite *suite, const cf_locked_unit *unit);

#endif
