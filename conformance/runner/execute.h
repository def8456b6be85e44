/* Puts one case to an implementation: its files, each request that it calls for, and the score. */
#ifndef CF_CONFORMANCE_RUNNER_EXECUTE_H
#define CF_CONFORMANCE_RUNNER_EXECUTE_H

#include "conformance/runner/budget.h"
#include "conformance/runner/run.h"

/* What the cases of one run share, on any thread. */
typedef struct {
    const cf_run *run;
    cf_implementation *implementation;
    cf_budget *budget;
    const char *own_folder; /* for the judge's files: the implementation is never told of it */
} cf_executor;

typedef struct cf_prepared_case cf_prepared_case;

cf_executor *cf_executor_new(cf_scope *scope, const cf_run *run, cf_implementation *implementation);
/* Whether the implementation has what it takes to be asked this case. */
bool cf_can_execute(const cf_executor *executor, const cf_case *test);
/* Builds the case. Its files go when the scope ends. */
cf_prepared_case *cf_case_prepare(cf_scope *scope, cf_executor *executor, const cf_case *test);
/* The same, with the files of a case that has the same files_key, and has had its last request. */
cf_prepared_case *cf_case_prepare_after(cf_scope *scope, const cf_prepared_case *first, const cf_case *test);

typedef struct {
    cf_worker *worker;
    cf_scope *lease; /* holds the worker, or is NULL. Freed after the last request, before judging. */
    /* Or NULL. Called with arg once the lease is freed, and so before the answer is judged. */
    void (*then)(void *arg);
    void *arg;
    bool needs_fresh_process;
    bool omits_earlier;
    bool is_repeat;   /* only the outcome is wanted */
    uint64_t process; /* set to the one that was asked: see cf_worker_process */
} cf_execution;

/* Scored as if the case's twin had passed. The result's strings last as long as the prepared case. */
cf_result cf_case_execute(cf_prepared_case *prepared, cf_execution *execution);

#endif
