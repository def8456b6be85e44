/* CMF §8.2: verifies a file, and the signature beside it if there is one. */
#include "base/file.h"
#include "base/text.h"
#include "conformance/suite/operation.h"
#include "reference/cmf/file.h"

static void serve(cf_scope *scope, const cf_ops *ops, const cJSON *request, cJSON *reply)
{
    const cf_container *const model = cf_request_container(scope, ops, request, reply, CF_DEPTH_VERIFY);
    cf_report *const report = cf_report_new(scope, cf_sprintf(scope, "%s.sig", model->path));

    if (cf_path_exists(report->path))
        cmf_signature_check(scope, report, model->bytes, cf_file_map(scope, report->path), NULL);
    cf_report_require_clean(report);
}

const cf_operation cf_operation_verify_signature = {
    .name = "verify_signature", .suits_file_mode = true, .serve = serve};
