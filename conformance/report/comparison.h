/* What changed since an earlier run. */
#ifndef CF_CONFORMANCE_REPORT_COMPARISON_H
#define CF_CONFORMANCE_REPORT_COMPARISON_H

#include "conformance/runner/run.h"

typedef enum { CF_REGRESSED, CF_FIXED, CF_OTHER_CHANGE, CF_CHANGE_KINDS } cf_change_kind;

extern const char *const cf_change_names[CF_CHANGE_KINDS];

typedef struct {
    const cf_result *before; /* NULL for a case that fails now, and was not run then */
    const cf_result *after;
} cf_result_change;

typedef struct {
    cf_result_change *changes[CF_CHANGE_KINDS];
    size_t counts[CF_CHANGE_KINDS];
} cf_run_comparison;

/* Also marks each pass that `after` has lost, which then fails that run. */
cf_run_comparison *cf_compare_runs(cf_scope *scope, const cf_run *before, cf_run *after);
const char *cf_change_before(const cf_result_change *change);
void cf_comparison_to_json(const cf_run_comparison *comparison, cJSON *object);

#endif
