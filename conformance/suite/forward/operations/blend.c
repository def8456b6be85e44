/* The logits of a blend of skills (CMF §9): by given weights, or by routing at a temperature. */
#include "conformance/suite/forward/logits.h"

const cf_operation cf_operation_blend = {.name = "blend", .serve = cf_serve_logits, CF_LOGIT_HOOKS};
