/* What keeps the gate red, for a text and its lock. */
#ifndef CF_CONFORMANCE_GATE_FINDINGS_H
#define CF_CONFORMANCE_GATE_FINDINGS_H

#include "conformance/gate/gate.h"

/* base, the text that was locked, may be NULL. */
cf_gate_report cf_gate_findings(cf_scope *scope, const cf_suite *suite, cf_locked_spec spec,
                                const cf_spec_text *base);

#endif
