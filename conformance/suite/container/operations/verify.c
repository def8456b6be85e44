/* All of open, and every checksum of that one file. The reference scans the values too, as --strict asks. */
#include "conformance/suite/operation.h"
#include "validator/values.h"

static void serve(cf_scope *scope, const cf_ops *ops, const cJSON *request, cJSON *reply)
{
    const cf_container *const file = cf_request_container(scope, ops, request, reply, CF_DEPTH_OPEN);
    cf_report *const report = cf_report_new(scope, file->path);
    const cf_tensor_visitor scan = cf_value_scan(scope, report, ops);

    cf_container_read(scope, report, file->format, file->bytes,
                      &(cf_reading){.ops = ops, .depth = CF_DEPTH_VERIFY, .visitor = &scan});
    cf_report_require_clean(report);
}

const cf_operation cf_operation_verify = {.name = "verify", .serve = serve};
