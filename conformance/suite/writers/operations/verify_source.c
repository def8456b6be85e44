/* P64 §13.1 and its like for CMF: proves that a file is what a converter should have made of its source. */
#include "conformance/suite/operation.h"
#include "validator/parity.h"

static void serve(cf_scope *scope, const cf_ops *ops, const cJSON *request, cJSON *reply)
{
    const cf_container *const file = cf_request_container(scope, ops, request, reply, CF_DEPTH_VERIFY);
    cf_report *const report = cf_report_new(scope, file->path);

    const bool is_decided = cf_check_parity(scope, report, ops, file, cf_request_text(request, "source"));
    cf_report_require_clean(report);
    if (!is_decided)
        cf_fail(CF_UNSUPPORTED, "cannot tell whether %s is the same model as its source", file->path);
}

const cf_operation cf_operation_verify_source = {.name = "verify_source", .serve = serve};
