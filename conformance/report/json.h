/* A run as JSON, and back. */
#ifndef CF_CONFORMANCE_REPORT_JSON_H
#define CF_CONFORMANCE_REPORT_JSON_H

#include "conformance/runner/run.h"

void cf_run_to_json(const cf_run *run, cJSON *document);

typedef enum { CF_REFUSE_UNKNOWN_CASES, CF_DROP_UNKNOWN_CASES } cf_unknown_cases;

/* Reads what `run --json` printed. Another version of the suite may have had other cases. */
cf_run *cf_run_read(cf_scope *scope, const cf_suite *suite, const char *path, cf_unknown_cases unknown);
/* Joins the reports of all shards of one run. */
cf_run *cf_run_merge(cf_scope *scope, const cf_suite *suite, char *const *paths, size_t count);

#endif
