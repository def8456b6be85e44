/* CMF §9.1: `file` is a skill file, which with `base` makes the specialist. */
#include "conformance/suite/writers/output.h"
#include "producer/edit/skill.h"

static void serve(cf_scope *scope, const cf_ops *ops, const cJSON *request, cJSON *reply)
{
    (void)reply;
    cf_edit_apply_skill(cf_request_edit(scope, ops, request), cf_request_text(request, "base"),
                        cf_request_text(request, "file"), false);
}

const cf_operation cf_operation_apply = {.name = "apply",

                                         .serve = serve,
                                         .judge = cf_judge_same_model,
                                         CF_EDIT_HOOKS};
