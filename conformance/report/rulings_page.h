#ifndef CF_CONFORMANCE_REPORT_RULINGS_PAGE_H
#define CF_CONFORMANCE_REPORT_RULINGS_PAGE_H

#include "conformance/suite/case.h"

/* docs/rulings.md: each ruling, with its clauses and a case that shows each. */
char *cf_rulings_page(cf_scope *scope, const cf_suite *suite);

#endif
