/* What the writers' operations share: serving a request, and judging the file that was written. A judge
 * holds it to the errors of `check` and to what its own clause says, never to our choice of layout. */
#ifndef CF_CONFORMANCE_SUITE_WRITERS_OUTPUT_H
#define CF_CONFORMANCE_SUITE_WRITERS_OUTPUT_H

#include "conformance/suite/operation.h"
#include "producer/edit/edit.h"
#include "validator/diff/diff.h"

/* An edit whose output is the request's `out`. */
cf_edit *cf_request_edit(cf_scope *scope, const cf_ops *ops, const cJSON *request);

/* What the case of an edit leaves in trial->expected. */
typedef struct {
    cf_span input, model; /* the request's file, and a CMF file that holds what the output should */
} cf_edit_answer;

/* Fails with CF_INVALID unless there is a file at path. */
void cf_require_written(const char *path);
/* The file at path, with its shards. Fails with CF_INVALID and the first error that `check` finds in it,
 * against source too unless that is NULL. */
const cf_container *cf_written_file(cf_trial *trial, const char *path, const char *source);

typedef enum { CF_SAME_WEIGHTS, CF_REQUANTISED_FFN } cf_weight_rule;

/* Fails with CF_INVALID unless the file has the answer's settings, tokenizer, chat bundle, masks and tensors.
 */
void cf_require_answer(const cf_trial *trial, const cf_container *written, cf_weight_rule rule);
/* Fails with CF_INVALID unless the registry has the skill. */
const cmf_skill *cf_require_record(const cf_container *written, const char *id);

/* The hooks of an operation. */
bool cf_judge_same_model(cf_trial *trial, const cf_reply *reply, cf_mismatch *mismatch);
void cf_export_answer(cf_trial *trial, cJSON *entry);
/* What the edits that write a model have in common. */
#define CF_EDIT_HOOKS .out_name = "out.cmf", .export = cf_export_answer

#endif
