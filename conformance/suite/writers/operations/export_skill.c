/* CMF §9.1: a specialist, less its base, is a skill file. */
#include "conformance/suite/writers/output.h"
#include "producer/edit/skill.h"
#include "validator/cmf/skill_base.h"

static void serve(cf_scope *scope, const cf_ops *ops, const cJSON *request, cJSON *reply)
{
    (void)reply;
    cf_edit_export_skill(cf_request_edit(scope, ops, request), cf_request_text(request, "file"),
                         cf_request_text(request, "base"), cf_request_text(request, "skill"), NULL);
}

/* Its layout and names are the writer's choice, so it is judged by what it gives when it is applied. */
static bool judge(cf_trial *trial, const cf_reply *reply, cf_mismatch *mismatch)
{
    const cf_container *const written = cf_written_file(trial, trial->out, NULL);
    const cmf_skill *const skill = cf_require_record(written, cf_request_text(trial->request, "skill"));
    cf_edit edit = {.scope = trial->scope, .ops = trial->ops, .out = cf_trial_path(trial, "applied.cmf")};
    const cf_container *const base = cf_edit_open(&edit, cf_request_text(trial->request, "base"));

    (void)reply, (void)mismatch;
    if (!skill->base_dir_hash || !written->cmf->is_skill_file)
        cf_fail(CF_INVALID, "a skill file needs both base_dir_hash and feature bit 6");
    for (size_t i = 0; i < written->tensors.count; i++) {
        const cf_tensor *const tensor = &written->tensors.items[i];
        const cf_tensor *const replaced =
            cf_tensors_find(&base->tensors, cf_skill_file_target(skill, tensor->name));

        if (replaced && cf_span_equal(cf_tensor_bytes(tensor), cf_tensor_bytes(replaced)))
            cf_fail(CF_INVALID, "it holds %s, which the specialist did not change", tensor->name);
    }
    cf_edit_apply_skill(&edit, base->path, trial->out, false);
    cf_require_answer(trial, cf_edit_open(&edit, edit.out), CF_SAME_WEIGHTS);
    return true;
}

const cf_operation cf_operation_export_skill = {
    .name = "export_skill", .serve = serve, .judge = judge, CF_EDIT_HOOKS};
