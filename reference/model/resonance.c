/* C38, routing by resonance: each expert describes the inputs that suit it, so a skill can append experts
 * without changing a router. */
#include "reference/cmf/members.h"
#include "reference/model/binder.h"
#include "reference/model/pass.h"

#include <math.h>

static cf_descriptor bind_descriptor(cf_binder *b)
{
    const uint64_t hidden = b->model->settings.hidden;
    const cf_weight mean = cf_bind(b, "desc.mu", 1, hidden);
    const cf_tensor *const basis = cf_binder_peek(b, "desc.u");
    /* Its rows may also be stored end to end. */
    const bool is_flat = basis && basis->rank == 1 && basis->payload.cols % hidden == 0;
    const cf_weight rows = cf_bind_optional(b, "desc.u", CF_ANY_SIZE, is_flat ? CF_ANY_SIZE : hidden);

    return (cf_descriptor){.mean = mean, .basis = rows, .bias = cf_bind_optional(b, "desc.bias", 1, 1)};
}

void cf_bind_descriptors(cf_binder *b, cf_moe *moe, const char *layer)
{
    cf_binder_enter(b, "%smlp.", layer);
    CF_CHECK(b->report, MODEL_UNSUPPORTED, cf_at(CF_NOWHERE, NULL), !cf_binder_peek(b, "desc.mu"),
             "the experts' descriptors in one tensor, %smlp.desc.mu, are unsupported", layer);
    if (!cf_binder_peek(b, "experts.0.desc.mu"))
        return;
    for (size_t e = 0; e < moe->expert_count && !cf_binder_has_given_up(b);) {
        cf_binder_enter(b, "%smlp.experts.%zu.", layer, e);

        const cf_descriptor descriptor = bind_descriptor(b);
        *CF_PUSH(b->scope, moe->descriptors, e) = descriptor;
    }
}

static void append_expert(cf_binder *b, cf_moe *moe)
{
    const cf_ffn expert = cf_bind_ffn(b, "weight");
    cf_descriptor descriptor = bind_descriptor(b);
    size_t count = moe->expert_count;

    descriptor.shell = cf_bind(b, "desc.shell", 1, 1);
    *CF_PUSH(b->scope, moe->descriptors, count) = descriptor;
    *CF_PUSH(b->scope, moe->experts, moe->expert_count) = expert;
}

/* Every record takes its numbers, but only the experts of an active one run, and those always do. A layer
 * that has a router takes none. The parser has found each record's layers and tensors to be there. */
void cf_bind_appended_experts(cf_binder *b)
{
    const cf_settings *const s = &b->model->settings;
    const cmf_file *const file = b->file->cmf;

    if (!s->moe.uses_resonance || !file || !(file->features & CMF_FEATURE_SKILL_KINDS) || b->fault_count)
        return;

    uint64_t *const appended = CF_NEW(b->scope, uint64_t, s->layers);
    for (size_t k = 0; k < file->skill_count; k++) {
        const cJSON *const record = file->skills[k].record;
        const cJSON *const layers =
            CMF_SAYS(record, "kind", "expert_append") ? cf_json_get(record, "layers") : NULL;
        const uint64_t count = cf_json_uint(cf_json_get(record, "experts"), "count", 0);

        CF_EACH_JSON (item, layers) {
            const uint64_t layer = (uint64_t)item->valuedouble;
            cf_moe *const moe = &b->model->layers[layer].moe;
            const bool runs = CMF_SAYS(record, "status", "active") && moe->descriptors && !moe->router.tensor;

            CF_CHECK(
                b->report, MODEL_UNSUPPORTED, cf_at(CF_NOWHERE, NULL), !runs || !moe->selection_bias.tensor,
                "appending experts to layer %" PRIu64 ", which has an expert_bias, is unsupported", layer);
            for (uint64_t i = 0; runs && i < count; i++) {
                cf_binder_enter(b, "skill.%s.model.layers.%" PRIu64 ".mlp.experts.%" PRIu64 ".",
                                file->skills[k].id, layer, s->moe.experts + appended[layer] + i);
                append_expert(b, moe);
            }
            appended[layer] += count;
        }
    }
}

static double scalar_or(cf_pass *pass, const cf_weight *weight, double fallback)
{
    return weight->tensor ? cf_get(pass->math, cf_read_all(pass, weight), 0) : fallback;
}

/* |r|^2 - |basis * r|^2, with r = x - mean. */
static double squared_distance(const cf_pass *pass, const void *x, const void *mean, const void *basis,
                               size_t rank)
{
    const cf_math *const math = pass->math;
    const size_t hidden = pass->settings->hidden;
    double sum = 0;

    for (size_t i = 0; i < hidden; i++)
        sum += pow(cf_get(math, x, i) - cf_get(math, mean, i), 2);
    for (size_t k = 0; k < rank; k++) {
        double along = 0;

        for (size_t i = 0; i < hidden; i++)
            along += cf_get(math, basis, k * hidden + i) * (cf_get(math, x, i) - cf_get(math, mean, i));
        sum -= along * along;
    }
    return sum;
}

void *cf_resonate(cf_pass *pass, const cf_moe *moe, const void *x)
{
    const size_t hidden = pass->settings->hidden;
    void *const logits = cf_scratch(pass, pass->tokens * moe->expert_count);

    for (size_t e = 0; e < moe->expert_count; e++) {
        const cf_descriptor *const d = &moe->descriptors[e];
        const size_t rank = d->basis.tensor ? cf_tensor_elements(d->basis.tensor) / hidden : 0;
        const void *const mean = cf_read_all(pass, &d->mean);
        const void *const basis = rank ? cf_read_all(pass, &d->basis) : NULL;
        const double bias = scalar_or(pass, &d->bias, 0);
        const double shell = scalar_or(pass, &d->shell, INFINITY);

        for (size_t t = 0; t < pass->tokens; t++) {
            const double distance =
                squared_distance(pass, cf_value_at(pass->math, x, t * hidden), mean, basis, rank);

            cf_set(pass->math, logits, t * moe->expert_count + e,
                   distance > shell ? -INFINITY : bias - distance);
        }
    }
    return logits;
}
