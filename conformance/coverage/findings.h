#ifndef CF_CONFORMANCE_COVERAGE_FINDINGS_H
#define CF_CONFORMANCE_COVERAGE_FINDINGS_H

#include "conformance/case.h"

/* Whether the case's file is one for `check`: it has a clause that files can break. */
bool cf_case_is_checkable(const cf_case *test);

/* What `check` finds in a built case's file. A request's "source", "base" and "key" become those options, and
 * a shard is read with its siblings unless the operation concerns one file alone. */
const cf_report *cf_case_findings(cf_trial *trial);

#endif
