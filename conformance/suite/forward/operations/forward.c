/* The logits at every position, with any mask or skill that the request names. */
#include "conformance/suite/forward/logits.h"

const cf_operation cf_operation_forward = {.name = "forward", .serve = cf_serve_logits, CF_LOGIT_HOOKS};
