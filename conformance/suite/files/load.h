/* From the records of a suite's text files to clauses, rulings and cases. */
#ifndef CF_CONFORMANCE_SUITE_FILES_LOAD_H
#define CF_CONFORMANCE_SUITE_FILES_LOAD_H

#include "conformance/suite/case.h"
#include "conformance/suite/files/records.h"

/* Adds or overrides rulings and clauses, for the whole process. The records must last as long as it runs. */
void cf_load_clauses(cf_scope *scope, const cf_records *records);

/* These two are for a suite that is not yet sorted. The second replaces what is there under the same id. */
void cf_load_built_in_cases(cf_suite *suite);
void cf_load_cases(cf_suite *suite, const cf_records *records);

/* Fails unless each case from a folder can be built, and no case contradicts its clauses. */
void cf_require_sound_cases(const cf_suite *suite);

#endif
