/* Greedy continuation, as a `generate` request asks for it. */
#ifndef CF_CONFORMANCE_SUITE_FORWARD_GENERATION_H
#define CF_CONFORMANCE_SUITE_FORWARD_GENERATION_H

#include "conformance/suite/forward/request.h"
#include "reference/model/infer.h"

/* With the request's "max_tokens", and the file's stop ids. */
cf_inference cf_generation_of(const cf_model_request *r, const cJSON *request);
void cf_put_generated_ids(cJSON *reply, const cf_model_request *r, const cf_math *math, const cJSON *request);

#endif
