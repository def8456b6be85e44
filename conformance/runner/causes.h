/* Sorts failures by their cause, so that one bug is shown once, however many cases it fails. */
#ifndef CF_CONFORMANCE_RUNNER_CAUSES_H
#define CF_CONFORMANCE_RUNNER_CAUSES_H

#include "conformance/runner/run.h"

typedef struct {
    const cf_result **results; /* first the one that shows the cause best, then by size */
    size_t count;
} cf_cause;

/* A failure belongs with the state bugs, or with those of its named mistake, or with a plainer case that
 * fails in the same way, or else with its clause. In the order of the clause tables. */
cf_cause *cf_group_by_cause(cf_scope *scope, const cf_run *run, bool has_known_failures, size_t *count);

#endif
