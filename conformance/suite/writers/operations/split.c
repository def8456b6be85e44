/* CMF §10: `count` shards, named after `out`. Where the cuts fall is the writer's choice. */
#include "base/file.h"
#include "base/text.h"
#include "conformance/suite/writers/output.h"
#include "producer/edit/repack.h"
#include "reference/shard_name.h"

static void serve(cf_scope *scope, const cf_ops *ops, const cJSON *request, cJSON *reply)
{
    (void)reply;
    cf_edit_split(cf_request_edit(scope, ops, request), cf_request_text(request, "file"), 0,
                  cf_json_uint(request, "count", 1));
}

static bool judge(cf_trial *trial, const cf_reply *reply, cf_mismatch *mismatch)
{
    const uint64_t count = cf_json_uint(trial->request, "count", 1);
    const char *const stem = cf_sprintf(trial->scope, "%s/out", cf_path_folder(trial->scope, trial->out));
    const cf_container *const written =
        cf_written_file(trial, cf_shard_path(trial->scope, CF_CMF, stem, 1, count), NULL);

    (void)reply, (void)mismatch;
    if (written->cmf->shard_count != count)
        cf_fail(CF_INVALID, "the first file's header does not call it shard 1 of %" PRIu64, count);
    cf_require_answer(trial, written, CF_SAME_WEIGHTS);
    return true;
}

const cf_operation cf_operation_split = {.name = "split", .serve = serve, .judge = judge, CF_EDIT_HOOKS};
