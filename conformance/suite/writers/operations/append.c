/* CMF §9: a copy of the file grows by a skill, and none of its earlier bytes moves. */
#include "base/file.h"
#include "conformance/suite/writers/output.h"
#include "producer/edit/skill.h"

static void serve(cf_scope *scope, const cf_ops *ops, const cJSON *request, cJSON *reply)
{
    cf_edit *const edit = cf_request_edit(scope, ops, request);

    (void)reply;
    cf_file_write(scope, edit->out, cf_file_map(scope, cf_request_text(request, "file")));
    cf_edit_add_skill(edit, edit->out,
                      &(cf_new_skill){.id = cf_request_text(request, "skill"),
                                      .donor_path = cf_request_text(request, "donor")});
}

static bool judge(cf_trial *trial, const cf_reply *reply, cf_mismatch *mismatch)
{
    const cf_edit_answer *const answer = trial->expected;
    const cf_container *const before =
        cf_container_load_bytes(trial->scope, trial->ops, answer->input, CF_DEPTH_OPEN);
    const cf_container *const written = cf_written_file(trial, trial->out, NULL);

    (void)reply, (void)mismatch;
    cf_require_answer(trial, written, CF_SAME_WEIGHTS);
    for (size_t i = 0; i < before->tensors.count; i++) {
        const cf_tensor *const old = &before->tensors.items[i];
        const cf_tensor *const now = cf_tensors_find(&written->tensors, old->name);

        if (!now || now->offset != old->offset || !cf_span_equal(cf_tensor_bytes(now), cf_tensor_bytes(old)))
            cf_fail(CF_INVALID, "%s is no longer at byte %" PRIu64 ": the file was rewritten, not grown",
                    old->name, old->offset);
    }
    return true;
}

const cf_operation cf_operation_append = {.name = "append", .serve = serve, .judge = judge, CF_EDIT_HOOKS};
