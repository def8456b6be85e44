/* The rules of scoring. */
#ifndef CF_CONFORMANCE_RUNNER_JUDGE_H
#define CF_CONFORMANCE_RUNNER_JUDGE_H

#include "conformance/runner/result.h"

bool cf_is_container_op(const cf_operation *op);

/* Scores the reply to the trial's request, asked as op, as if the case's twin had passed. */
cf_result cf_judge(cf_trial *trial, const cf_operation *op, const cf_reply *reply);
/* The same, without the search for the usual mistake behind a wrong answer. */
cf_result cf_judge_briefly(cf_trial *trial, const cf_operation *op, const cf_reply *reply);
/* The judge's own trouble is never the implementation's fault, and no pass either. */
void cf_leave_unjudged(cf_scope *scope, cf_result *result, const char *trouble);
/* Amends a result by its twin's, which is NULL if the case has none. */
void cf_judge_by_twin(cf_scope *scope, cf_result *result, const cf_result *twin);

#endif
