/* All of open, and every checksum of that one file. */
#include "conformance/operation.h"

static void serve(cf_scope *scope, const cf_ops *ops, const cJSON *request, cJSON *reply)
{
    cf_request_container(scope, ops, request, reply, CF_DEPTH_VERIFY);
}

const cf_operation cf_operation_verify = {.name = "verify", .serve = serve};
