/* The MTP head's draft logits (CMF §2.1), at every position but the last. */
#include "conformance/suite/forward/logits.h"

const cf_operation cf_operation_mtp = {.name = "mtp", .serve = cf_serve_draft_logits, CF_LOGIT_HOOKS};
