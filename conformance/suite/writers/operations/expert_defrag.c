/* CMF §11.1: each layer keeps the fewest experts that make up `cover` of its routing counts. */
#include "conformance/suite/writers/output.h"
#include "producer/edit/prune.h"

static void serve(cf_scope *scope, const cf_ops *ops, const cJSON *request, cJSON *reply)
{
    const cf_pruning pruning = {.counts_path = cf_request_text(request, "counts"),
                                .cover = cf_json_number(request, "cover", 1)};

    (void)reply;
    cf_edit_defrag(cf_request_edit(scope, ops, request), cf_request_text(request, "file"), NULL, &pruning);
}

const cf_operation cf_operation_expert_defrag = {.name = "expert_defrag",

                                                 .serve = serve,
                                                 .judge = cf_judge_same_model,
                                                 CF_EDIT_HOOKS};
