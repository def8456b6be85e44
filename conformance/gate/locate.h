/* Finds a lock's units in a text by their hashes alone, wherever its lines happen to break. */
#ifndef CF_CONFORMANCE_GATE_LOCATE_H
#define CF_CONFORMANCE_GATE_LOCATE_H

#include "conformance/gate/lock.h"

/* A passage for each unit, of no words if the unit is missing. Those found are in order, and apart. */
cf_passage *cf_locate_units(cf_scope *scope, const cf_spec_lock *lock, const cf_spec_text *text);

#endif
