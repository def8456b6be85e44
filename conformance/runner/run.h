/* A run of the suite against one implementation. Every kind of report is made from this. */
#ifndef CF_CONFORMANCE_RUNNER_RUN_H
#define CF_CONFORMANCE_RUNNER_RUN_H

#include "conformance/runner/driver/implementation.h"
#include "conformance/runner/result.h"
#include "conformance/runner/selection.h"

typedef struct {
    const cf_suite *suite;
    const char *name, *version; /* version may be NULL */
    const char *command;
    bool is_adapter;
    cf_arithmetic arithmetic;
    const char *why_not_read[CF_TESTED_FORMATS];
    const cf_profile **required; /* by --require; ends with NULL */
    bool allows_flaky, is_strict;
    bool has_baseline; /* a known-failures file names each case of its profiles that did not pass */
    uint64_t shard, shard_count;
    double seconds;
    cf_result *results; /* in order of id */
    size_t count;
} cf_run;

/* What a known-failures file says. */
typedef struct {
    bool *is_listed;   /* for each case of the suite */
    cf_globs required; /* names of profiles */
} cf_known;

typedef struct {
    cf_command command;
    cf_selection selection;
    cf_globs required;
    const cf_known *known; /* or NULL */
    cf_globs after;        /* ids of cases to send first, in this order, whose answers do not count */
    bool allows_flaky, is_strict;
    /* Or NULL. Called with the refusal of a plain file, before the run ends for want of a format to test. */
    void (*explain_refusal)(void *arg, cf_run *run);
    void *arg;
    void (*progress)(size_t done, size_t total, size_t failures); /* or NULL; never two calls at once */
} cf_run_plan;

cf_run *cf_run_suite(cf_scope *scope, const cf_suite *suite, const cf_run_plan *plan);

/* Whether it is among the run's `required`. */
bool cf_run_names(const cf_run *run, const cf_profile *profile);
/* That, or a container profile. */
bool cf_run_requires(const cf_run *run, const cf_profile *profile);
/* Puts the results in order of id again, after some were added. */
void cf_run_sort(cf_run *run);
/* NULL if the run lacks that case. */
const cf_result *cf_run_find(const cf_run *run, const cf_case *test);

#endif
