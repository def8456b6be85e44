/* Runs as documents for CI servers and people. */
#ifndef CF_CONFORMANCE_REPORT_DOCUMENTS_H
#define CF_CONFORMANCE_REPORT_DOCUMENTS_H

#include "conformance/report/comparison.h"
#include "conformance/runner/verdict.h"

/* One run, or several side by side. All are of one suite. */
typedef struct {
    const cf_run *const *items;
    size_t count;
    const cf_run_comparison *comparison; /* of the one run with an earlier one, or NULL */
} cf_runs;

void cf_write_junit(cf_buffer *out, cf_runs runs);
void cf_write_markdown(cf_buffer *out, cf_runs runs);
void cf_write_html(cf_buffer *out, cf_runs runs);

/* What a person is told of one result, in order. Not yet escaped. */
typedef struct {
    const char *label, *text;
    bool is_verbatim; /* a path, a command, or a program's output */
} cf_fact;

/* Ends with {0}. */
const cf_fact *cf_result_facts(cf_scope *scope, const cf_result *result);
/* "P64 §14.3, MUST". */
char *cf_clause_source(cf_scope *scope, const cf_clause *clause);
bool cf_runs_have_profile(cf_runs runs, const cf_profile *profile);

#endif
