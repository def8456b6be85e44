/* What must hold before a tensor is exposed. The status is the whole answer. */
#include "conformance/suite/operation.h"

static void serve(cf_scope *scope, const cf_ops *ops, const cJSON *request, cJSON *reply)
{
    cf_request_container(scope, ops, request, reply, CF_DEPTH_OPEN);
}

const cf_operation cf_operation_open = {.name = "open", .serve = serve};
