/* What has to be looked at again when a clause's wording changes. */
#ifndef CF_CONFORMANCE_GATE_IMPACT_H
#define CF_CONFORMANCE_GATE_IMPACT_H

#include "conformance/suite/case.h"

typedef struct {
    const char **checks; /* "reference/p64/header.c:31" */
    size_t check_count;
    const char **cases;
    size_t case_count;
} cf_impact;

/* One for each clause. */
const cf_impact *cf_clause_impacts(cf_scope *scope, const cf_suite *suite);

#endif
