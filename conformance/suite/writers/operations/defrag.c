/* CMF §11: the neurons that a mask leaves off are cut out. The smaller matrices may be quantised anew. */
#include "conformance/suite/writers/output.h"
#include "producer/edit/prune.h"

static void serve(cf_scope *scope, const cf_ops *ops, const cJSON *request, cJSON *reply)
{
    (void)reply;
    cf_edit_defrag(cf_request_edit(scope, ops, request), cf_request_text(request, "file"),
                   cf_request_text(request, "task"), NULL);
}

static bool judge(cf_trial *trial, const cf_reply *reply, cf_mismatch *mismatch)
{
    (void)reply, (void)mismatch;
    cf_require_answer(trial, cf_written_file(trial, trial->out, NULL), CF_REQUANTISED_FFN);
    return true;
}

const cf_operation cf_operation_defrag = {.name = "defrag", .serve = serve, .judge = judge, CF_EDIT_HOOKS};
