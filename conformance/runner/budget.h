/* How long to wait, so that an implementation that keeps hanging costs minutes and not hours. By the time
 * any wait is shortened, the run has failed anyway. Any thread may call these. */
#ifndef CF_CONFORMANCE_RUNNER_BUDGET_H
#define CF_CONFORMANCE_RUNNER_BUDGET_H

#include "conformance/runner/driver/implementation.h"

typedef struct cf_budget cf_budget;

cf_budget *cf_budget_new(cf_scope *scope, const cf_command *command);
/* The time-out for asking this case as op, or 0 if it is no longer worth asking. */
double cf_budget_timeout(cf_budget *budget, const cf_case *test, const cf_operation *op);
void cf_budget_note_answer(cf_budget *budget, const cf_case *test, const cf_operation *op, bool is_timeout,
                           double seconds);

/* What is done to explain failures. Each has a budget of time. */
typedef enum {
    CF_RETRYING,  /* retries that fail again in a fresh process */
    CF_CLEARING,  /* retries that pass there */
    CF_SEARCHING, /* for the earlier requests behind a state bug */
    CF_NAMING,    /* the usual mistake behind a wrong answer */
    CF_TRIAGE_TASKS
} cf_triage_task;

bool cf_budget_allows(cf_budget *budget, cf_triage_task task);
void cf_budget_spend(cf_budget *budget, cf_triage_task task, double seconds);

#endif
