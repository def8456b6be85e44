/* Opens a whole shard set (CMF §10), and says how many tensors the merged directory has. */
#include "conformance/suite/operation.h"

#include "base/text.h"
#include "conformance/suite/forward/request.h"

static void serve(cf_scope *scope, const cf_ops *ops, const cJSON *request, cJSON *reply)
{
    cf_json_put_uint(reply, "tensor_count",
                     cf_request_set(scope, ops, request, CF_DEPTH_OPEN)->tensors.count);
}

static bool judge(cf_trial *trial, const cf_reply *reply, cf_mismatch *mismatch)
{
    const size_t count =
        cf_request_set(trial->scope, trial->ops, trial->request, CF_DEPTH_OPEN)->tensors.count;
    const uint64_t answer = cf_json_uint(reply->body, "tensor_count", UINT64_MAX);

    mismatch->expected = cf_sprintf(trial->scope, "tensor_count is %zu", count);
    mismatch->happened =
        answer == UINT64_MAX ? "the reply has none" : cf_sprintf(trial->scope, "it is %" PRIu64, answer);
    return answer == count;
}

const cf_operation cf_operation_open_set = {
    .name = "open_set", .serve = serve, .judge = judge, .export = cf_export_served};
