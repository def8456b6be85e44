/* CMF §9: the same model, without its dead space. */
#include "conformance/suite/writers/output.h"
#include "producer/edit/repack.h"

static void serve(cf_scope *scope, const cf_ops *ops, const cJSON *request, cJSON *reply)
{
    (void)reply;
    cf_edit_compact(cf_request_edit(scope, ops, request), cf_request_text(request, "file"));
}

static bool judge(cf_trial *trial, const cf_reply *reply, cf_mismatch *mismatch)
{
    const cf_edit_answer *const answer = trial->expected;
    const cf_container *const written = cf_written_file(trial, trial->out, NULL);

    (void)reply, (void)mismatch;
    cf_require_answer(trial, written, CF_SAME_WEIGHTS);
    /* A writer may give every tensor a page of its own, and the cases' dead space is more than that. */
    if (written->bytes.size >= answer->input.size)
        cf_fail(CF_INVALID, "it wrote %zu bytes, so the dead space is still there", written->bytes.size);
    return true;
}

const cf_operation cf_operation_compact = {.name = "compact", .serve = serve, .judge = judge, CF_EDIT_HOOKS};
