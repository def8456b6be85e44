/* What the operations that run a model share: forward, blend, mtp, route and generate. */
#ifndef CF_CONFORMANCE_SUITE_FORWARD_REQUEST_H
#define CF_CONFORMANCE_SUITE_FORWARD_REQUEST_H

#include "reference/model/infer.h"
#include "reference/model/model.h"

typedef struct {
    cf_scope *scope;
    cf_math math; /* cf_exact_math's */
    const cf_container *file;
    cf_model_options options;
    cf_model *model;
    uint32_t *tokens;
    size_t count;
} cf_model_request;

/* The request's "file" and any sibling shards. */
cf_container *cf_request_set(cf_scope *scope, const cf_ops *ops, const cJSON *request, cf_depth depth);
/* That, its "tokens", and the model that its "task", "skill", "skills", "temperature" and "params" call for.
 */
cf_model_request *cf_model_request_read(cf_scope *scope, const cf_ops *ops, const cJSON *request);

/* Greedy continuation, with the request's "max_tokens" and the file's stop ids. */
cf_inference cf_generation_of(const cf_model_request *r, const cJSON *request);
void cf_put_generated_ids(cJSON *reply, const cf_model_request *r, const cf_math *math, const cJSON *request);

#endif
