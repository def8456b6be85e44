/* The kind expert_append: experts that are numbered on from the trunk's, and from those of earlier records.
 */
#include "base/text.h"
#include "reference/cmf/skill_kinds.h"

#include <math.h>

static const char *expert_name(const cmf_kind_check *s, uint64_t layer, uint64_t expert, const char *part)
{
    return cf_sprintf(s->scope, "model.layers.%" PRIu64 ".mlp.experts.%" PRIu64 ".%s", layer, expert, part);
}

static const cf_tensor *of_first_expert(const cmf_kind_check *s, uint64_t layer, const char *part)
{
    return cf_tensors_find(&s->model->tensors, expert_name(s, layer, 0, part));
}

/* An added expert has the shapes of expert 0, and a descriptor (desc.*) by which the router scores it. */
static const char *expert_fault(const cmf_kind_check *s, uint64_t layer, uint64_t expert, bool has_basis)
{
    static const char *const shaped[] = {"gate_proj.weight", "up_proj.weight", "down_proj.weight", "desc.mu",
                                         "desc.u"};
    static const char *const scalars[] = {"desc.bias", "desc.shell"};

    for (size_t i = 0; i < CF_COUNT(shaped) - !has_basis; i++) {
        const char *const name = expert_name(s, layer, expert, shaped[i]);
        const cf_tensor *const own = cmf_own_tensor(s, name);
        const cf_tensor *const first = of_first_expert(s, layer, shaped[i]);

        if (!own || !first || own->rank != first->rank ||
            memcmp(own->dims, first->dims, sizeof own->dims) != 0)
            return cf_sprintf(s->scope, "it must hold %s, shaped as expert 0's", name);
    }
    for (size_t i = 0; i < CF_COUNT(scalars); i++) {
        const char *const name = expert_name(s, layer, expert, scalars[i]);
        const cf_tensor *const own = cmf_own_tensor(s, name);

        if (!own || own->dtype_id != CMF_F32 || !own->payload.is_decodable || own->rank != 1 ||
            own->dims[0] != 1 || !isfinite(cf_load_f32(own->payload.data)))
            return cf_sprintf(s->scope, "it must hold %s, as one finite f32", name);
    }
    return NULL;
}

/* Numbers run on from record to record, so each layer's count so far is kept with its first expert. */
static const char *layer_fault(const cmf_kind_check *s, uint64_t layer, uint64_t count, uint64_t rank)
{
    const cmf_sizes *const sizes = &s->model->cmf->sizes;
    const cf_tensor *const gate = of_first_expert(s, layer, "gate_proj.weight");
    const cf_tensor *const basis = of_first_expert(s, layer, "desc.u");
    const bool is_retired = CMF_SAYS(s->record, "status", "retired");
    const char *fault = NULL;

    if (!gate)
        return "each of its layers must have experts";
    if (cf_mul(rank, sizes->hidden) != (basis ? cf_tensor_elements(basis) : 0))
        return "rank must be that of expert 0's desc.u";

    cmf_growth *const growth = &s->growth[gate - s->model->tensors.items];
    if (growth->has_retired && !is_retired)
        return "it must not follow a retired record in one layer";
    for (uint64_t i = 0; i < count && !fault; i++)
        fault = expert_fault(s, layer, sizes->experts + growth->experts + i, rank > 0);
    *growth = (cmf_growth){growth->experts + count, is_retired};
    return fault;
}

const char *cmf_appended_experts_fault(const cmf_kind_check *s)
{
    enum { LEAST_TENSORS = 6 }; /* of one expert */
    const cJSON *const experts = cf_json_get(s->record, "experts");
    const uint64_t count = cf_json_uint(experts, "count", 0);
    const uint64_t rank = cf_json_uint(experts, "rank", UINT64_MAX);
    const uint64_t layers = (uint64_t)cJSON_GetArraySize(s->layers);
    const double quantile = cf_json_number(experts, "shell_quantile", -1);
    const cmf_rule rules[] = {
        {cJSON_IsTrue(cf_json_get(cf_json_get(s->model->cmf->arch, "moe"), "router_resonance")),
         "the model must route by resonance"},
        {count > 0 && layers > 0, "it must add at least one expert"},
        {quantile >= 0 && quantile <= 1, "shell_quantile must lie from 0 to 1"},
        {!cf_json_get(s->record, "selection"), "it must have no selection"},
        {CMF_SAYS(s->effect, "switch", "sequence_start") &&
             cf_json_uint(s->effect, "state_bytes_added", 0) == 0,
         "it must switch at sequence_start, and add no state"},
        {s->tensor_count == cf_mul(cf_mul(count, layers), LEAST_TENSORS + (rank > 0)),
         "it must hold its experts' tensors, and no others"},
    };
    const char *fault = cmf_first_fault(rules, CF_COUNT(rules));
    uint64_t layer;

    for (const cJSON *item = fault ? NULL : s->layers->child; !fault && cf_json_as_uint(item, &layer);
         item = item->next)
        fault = layer_fault(s, layer, count, rank);
    return fault;
}
