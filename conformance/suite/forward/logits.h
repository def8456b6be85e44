/* The hooks of the operations whose answer is an array of logits in `out`. */
#ifndef CF_CONFORMANCE_SUITE_FORWARD_LOGITS_H
#define CF_CONFORMANCE_SUITE_FORWARD_LOGITS_H

#include "conformance/suite/forward/logit_table.h"
#include "conformance/suite/forward/mistakes.h"

/* What the reference answers to the trial's request or, given a mistake, what making it would give. */
cf_logit_table cf_trial_logits(cf_trial *trial, const cf_model_mistake *mistake);

void cf_serve_logits(cf_scope *scope, const cf_ops *ops, const cJSON *request, cJSON *reply);
void cf_serve_draft_logits(cf_scope *scope, const cf_ops *ops, const cJSON *request, cJSON *reply);
/* Gives a `forward` trial its logits, as the first rows of a table that begins with its prompt. A right
 * answer then needs no pass of its own. */
void cf_leave_logits(cf_trial *trial, cf_logit_table table, size_t rows, cf_arithmetic arithmetic);
bool cf_judge_logits(cf_trial *trial, const cf_reply *reply, cf_mismatch *mismatch);
const char *cf_name_logit_mistake(cf_trial *trial, const cf_reply *reply);
void cf_export_logits(cf_trial *trial, cJSON *entry);

#define CF_LOGIT_HOOKS                                                                                       \
    .out_name = "logits.f32", .judge = cf_judge_logits, .name_mistake = cf_name_logit_mistake,               \
    .export = cf_export_logits

#endif
