/* A run of the suite against one implementation. Every kind of report is made from this. */
#ifndef CF_CONFORMANCE_RUN_RUN_H
#define CF_CONFORMANCE_RUN_RUN_H

#include "conformance/run/result.h"
#include "conformance/run/selection.h"
#include "conformance/talk/implementation.h"

typedef struct {
    const cf_suite *suite;
    const char *name, *version; /* version may be NULL */
    const char *command;
    bool is_adapter;
    cf_arithmetic arithmetic;
    const char *why_not_read[CF_CMF + 1];
    const cf_profile **required; /* by --require; ends with NULL */
    bool allows_flaky;
    uint64_t shard, shard_count;
    double seconds;
    cf_result *results; /* in order of id */
    size_t count;
} cf_run;

typedef struct {
    cf_command command;
    cf_selection selection;
    cf_globs required;
    const bool *is_known; /* for each case of the suite, or NULL */
    bool allows_flaky;
    void (*progress)(size_t done, size_t total, size_t failures); /* or NULL; never two calls at once */
} cf_run_plan;

cf_run *cf_run_suite(cf_scope *scope, const cf_suite *suite, const cf_run_plan *plan);

bool cf_run_requires(const cf_run *run, const cf_profile *profile);
/* NULL if the run lacks that case. */
const cf_result *cf_run_find(const cf_run *run, const cf_case *test);

#endif
