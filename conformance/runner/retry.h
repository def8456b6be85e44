/* Tells three kinds of failure apart: those that a fresh process repeats, those that need earlier requests to
 * the same process (state bugs), and those that nothing repeats (flaky). */
#ifndef CF_CONFORMANCE_RUNNER_RETRY_H
#define CF_CONFORMANCE_RUNNER_RETRY_H

#include "conformance/runner/execute.h"

/* One case that was asked. */
typedef struct {
    const cf_case *test;
    uint64_t process; /* see cf_worker_process */
} cf_asked_case;

/* turns are in the order asked. results has one for each case of the suite, judged by its twin; the new
 * failures among the selected get is_flaky, or is_stateful and `after`. */
void cf_retry_failures(cf_scope *scope, cf_executor *executor, const cf_asked_case *turns, size_t count,
                       const bool *is_selected, cf_result *results);

#endif
