/* Where the source enforces each clause. The build reads this from the source. */
#ifndef CF_CONFORMANCE_COVERAGE_SITES_H
#define CF_CONFORMANCE_COVERAGE_SITES_H

#include "spec/clause.h"

typedef struct {
    cf_clause_id clause;
    const char *file;
    unsigned line;
} cf_site;

extern const cf_site cf_sites[]; /* by file and line; ends with a NULL file */

#endif
