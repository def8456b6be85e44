/* §11 and §11.1: pruning neurons or experts shows only as smaller shapes, with no feature bit. So the
 * shapes that must agree are checked in every file (C36). */
#include "base/text.h"
#include "reference/cmf/parse.h"

enum { GATE, UP, DOWN, ROLE_COUNT };
static const char *const roles[ROLE_COUNT] = {"gate_proj.weight", "up_proj.weight", "down_proj.weight"};

/* For "model.layers.N.mlp.SUFFIX" and its like in the MTP head, all before SUFFIX; else NULL. Other networks
 * under "model.", such as a vision tower, have sizes that `arch` does not describe. */
static const char *mlp_prefix(cf_scope *scope, const char *name, const char *suffix)
{
    const char *const in_head = cf_after_prefix(name, "model.mtp.layers.");
    const char *rest = in_head ? in_head : cf_after_prefix(name, "model.layers.");
    uint64_t layer;

    if (!rest || !cf_take_uint(rest, &layer, &rest) || !(rest = cf_after_prefix(rest, ".mlp.")) ||
        strcmp(rest, suffix) != 0)
        return NULL;
    return cf_sprintf(scope, "%.*s", (int)(rest - name), name);
}

static cf_place shape_of(const cf_tensor *tensor, const char *field)
{
    return cf_tensor_field(tensor, CMF_RECORD_DIMS, field);
}

/* §11: a neuron is a row of gate_proj, a row of up_proj and a column of down_proj, so those counts are
 * equal; and down_proj has hidden_size rows. Each is held to the first that is present, as a skill file
 * may lack some. */
static void check_projection(cf_scope *scope, cf_report *r, const cf_container *model,
                             const cf_tensor *tensor, int role)
{
    const char *const prefix = mlp_prefix(scope, tensor->name, roles[role]);

    if (!prefix)
        return;

    const cf_tensor *first = cf_tensors_find(&model->tensors, cf_sprintf(scope, "%s%s", prefix, roles[GATE]));
    if (!first && role == DOWN)
        first = cf_tensors_find(&model->tensors, cf_sprintf(scope, "%s%s", prefix, roles[UP]));
    if (first)
        CF_REQUIRE(r, CMF_DEFRAG_FFN_SHAPES, shape_of(tensor, "its number of neurons"),
                   role == DOWN ? tensor->payload.cols : tensor->payload.rows, CF_EQUAL_TO,
                   first->payload.rows);
    if (role == DOWN)
        CF_REQUIRE(r, CMF_DEFRAG_FFN_SHAPES, shape_of(tensor, "its number of rows"), tensor->payload.rows,
                   CF_EQUAL_TO, model->cmf->sizes.hidden);
}

typedef struct {
    uint64_t count, highest;
    const cf_tensor *highest_tensor;
    uint64_t first[ROLE_COUNT], last[ROLE_COUNT]; /* offsets */
} expert_bank;

/* In name order, each expert's tensors are neighbours. */
static expert_bank survey_experts(const cf_tensors *tensors, const char *prefix)
{
    expert_bank bank = {.first = {UINT64_MAX, UINT64_MAX, UINT64_MAX}};
    uint64_t expert, previous = UINT64_MAX;
    const char *rest;

    for (size_t i = cf_tensors_lower_bound(tensors, prefix);
         i < tensors->count && (rest = cf_after_prefix(tensors->by_name[i]->name, prefix)); i++) {
        const cf_tensor *const tensor = tensors->by_name[i];

        if (!cf_take_uint(rest, &expert, &rest) || *rest != '.')
            continue;
        bank.count += expert != previous;
        previous = expert;
        if (expert >= bank.highest) {
            bank.highest = expert;
            bank.highest_tensor = tensor;
        }
        for (int role = GATE; role < ROLE_COUNT; role++)
            if (strcmp(rest + 1, roles[role]) == 0) {
                bank.first[role] = cf_min(bank.first[role], tensor->offset);
                bank.last[role] = cf_max(bank.last[role], tensor->offset);
            }
    }
    return bank;
}

/* §2.2: a layer has experts exactly when it has a router, so the checks on them start from that tensor. */
static void check_router(cf_scope *scope, cf_report *r, const cf_container *model, const cf_tensor *router)
{
    const char *const prefix = mlp_prefix(scope, router->name, "gate.weight");

    if (!prefix)
        return;

    const expert_bank bank = survey_experts(&model->tensors, cf_sprintf(scope, "%sexperts.", prefix));
    /* §11.1: the router has a row for each expert that is present, whatever num_experts says. */
    CF_REQUIRE(r, CMF_DEFRAG_ROUTER_ROWS, shape_of(router, "the router's number of rows"),
               router->payload.rows, CF_EQUAL_TO, bank.count);
    if (!bank.highest_tensor)
        return;
    /* §11.1: the experts are numbered from 0 with no gap, and num_experts is their upper bound. */
    CF_REQUIRE(r, CMF_DEFRAG_EXPERTS_CONTIGUOUS,
               cf_tensor_field(bank.highest_tensor, 0, "the highest expert's number"), bank.highest, CF_BELOW,
               cf_min(bank.count, model->cmf->sizes.experts));
    /* §2.2 advises all the gates, then all the ups, then all the downs (C30). Offsets in different shards
     * do not compare. */
    CF_CHECK(r, CMF_MOE_ROLE_CONTIGUOUS, cf_tensor_field(router, 0, "experts"),
             model->shard_count > 0 || (bank.last[GATE] < bank.first[UP] && bank.last[UP] < bank.first[DOWN]),
             "this layer's experts do not lie role by role");
}

/* §11: a file that says it was pruned has no masks left, gives each layer's true width in kept_per_layer,
 * and has the greatest of them as intermediate_size. */
static void check_provenance(cf_report *r, const cf_container *model, const cJSON *defrag)
{
    const cmf_file *const file = model->cmf;
    uint64_t layer = 0, widest = 0;

    CF_CHECK(r, CMF_DEFRAG_NO_MASKS, cf_at(CMF_ENVELOPE_LENGTH(CMF_MASKS), "masks_len"),
             file->sections[CMF_MASKS].size == 0,
             "provenance.defrag says that the file was defragmented, so it must have no masks");
    CF_EACH_JSON (kept, cf_json_get(defrag, "kept_per_layer")) {
        const cf_tensor *const gate = cmf_layer_tensor(&model->tensors, layer++, "mlp.gate_proj.weight");
        uint64_t claimed = 0;

        if (!gate)
            continue;
        cf_json_as_uint(kept, &claimed);
        widest = cf_max(widest, gate->payload.rows);
        CF_REQUIRE(r, CMF_DEFRAG_PROVENANCE, shape_of(gate, "its entry in kept_per_layer"), claimed,
                   CF_EQUAL_TO, gate->payload.rows);
    }
    if (widest > 0 && !file->is_skill_file)
        CF_REQUIRE(r, CMF_DEFRAG_PROVENANCE, cmf_in(file, CMF_HEADER, "intermediate_size"),
                   file->sizes.intermediate, CF_EQUAL_TO, widest);
}

/* A skill file (§9.1) may hold a router without its experts, so there those are not counted. */
void cmf_check_defrag(cf_scope *scope, cf_report *report, const cf_container *model)
{
    const cJSON *const defrag = cf_json_get(cf_json_get(model->cmf->header, "provenance"), "defrag");

    for (size_t i = 0; i < model->tensors.count; i++) {
        const cf_tensor *const tensor = &model->tensors.items[i];
        CF_SCRATCH(scratch, scope);

        check_projection(scratch, report, model, tensor, UP);
        check_projection(scratch, report, model, tensor, DOWN);
        if (model->cmf->sizes.experts > 0 && !model->cmf->is_skill_file)
            check_router(scratch, report, model, tensor);
    }
    if (cJSON_IsObject(defrag))
        check_provenance(report, model, defrag);
}
