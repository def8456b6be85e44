/* A clause's golden report holds what `check` says about that clause, for each of its cases and their twins.
 */
#ifndef CF_CONFORMANCE_COVERAGE_GOLDEN_H
#define CF_CONFORMANCE_COVERAGE_GOLDEN_H

#include "conformance/suite/case.h"

/* For each case of the suite: whether it lists the clause, or is the twin of one that does. */
bool *cf_clause_cases(cf_scope *scope, const cf_suite *suite, cf_clause_id clause);
/* Those, and each format's plain file, so that a finding which is always raised shows. */
const bool *cf_golden_cases(cf_scope *scope, const cf_suite *suite, cf_clause_id clause);

/* What `check` finds in a built case's file. A request's "source", "base" and "key" become those options, and
 * a shard is read with its siblings unless the operation concerns one file alone. */
const cf_report *cf_case_findings(cf_trial *trial);
/* The case's part of the clause's report: "" if it does not raise the clause. */
const char *cf_golden_entry(const cf_trial *trial, const cf_report *findings, cf_clause_id clause);

/* Writes FOLDER/CLAUSE.txt for each clause that one of its cases raises. */
void cf_golden_write(cf_scope *scope, const cf_suite *suite, const char *folder);
/* Whether the source that this was built from has that file in golden/reports/. */
bool cf_golden_exists(cf_clause_id clause);

#endif
