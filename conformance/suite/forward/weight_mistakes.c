/* Mistakes in what CMF's edition 0.8.54 does with weights: Prism, resonance and tubes. */
#include "conformance/suite/forward/mistakes.h"

#include "conformance/suite/forward/reweigh.h"
#include "reference/cmf/members.h"

#define EACH_DESCRIPTOR(d, layer)                                                                            \
    for (cf_descriptor * (d) = (layer)->moe.descriptors;                                                     \
         (d) && (d) < (layer)->moe.descriptors + (layer)->moe.expert_count; (d)++)

/* The matrices of a plain llama. */
static void revise_rotated(cf_model_request *r, void (*change)(cf_scope *, cf_weight *))
{
    cf_weight *const ends[] = {&r->model->embedding, &r->model->head};

    for (size_t i = 0; i < CF_COUNT(ends); i++)
        if (ends[i]->basis)
            change(r->scope, ends[i]);
    CF_EACH_LAYER (layer, r) {
        cf_weight *const all[] = {&layer->attention.q, &layer->attention.k, &layer->attention.v,
                                  &layer->attention.o, &layer->ffn.gate,    &layer->ffn.up,
                                  &layer->ffn.down};

        for (size_t i = 0; i < CF_COUNT(all); i++)
            if (all[i]->basis)
                change(r->scope, all[i]);
    }
}

static void drop_basis(cf_scope *scope, cf_weight *weight)
{
    (void)scope;
    weight->basis = NULL;
}

static void drop_signs(cf_scope *scope, cf_weight *weight)
{
    float *const ones = CF_NEW(scope, float, weight->tensor->payload.cols);

    for (size_t i = 0; i < weight->tensor->payload.cols; i++)
        ones[i] = 1;
    weight->basis = CF_COPY(scope, &(cf_rotated_basis){ones, weight->basis->block});
}

static void drop_shift(cf_scope *scope, cf_weight *weight)
{
    cf_tensor *const plain = CF_COPY(scope, weight->tensor);

    if (plain->payload.dtype == &cmf_q2tp_affine)
        plain->payload.dtype = &cmf_q2tp;
    weight->tensor = plain;
}

static void ignore_rotation(cf_model_request *r)
{
    revise_rotated(r, drop_basis);
}

static void ignore_signs(cf_model_request *r)
{
    revise_rotated(r, drop_signs);
}

static void ignore_affine(cf_model_request *r)
{
    revise_rotated(r, drop_shift);
}

static void leave_embedding_rotated(cf_model_request *r)
{
    r->model->embedding.basis = NULL;
}

static void ignore_subspace(cf_model_request *r)
{
    CF_EACH_LAYER (layer, r)
        EACH_DESCRIPTOR (d, layer)
            d->basis = (cf_weight){0};
}

static void ignore_bias(cf_model_request *r)
{
    CF_EACH_LAYER (layer, r)
        EACH_DESCRIPTOR (d, layer)
            d->bias = (cf_weight){0};
}

static void ignore_shells(cf_model_request *r)
{
    CF_EACH_LAYER (layer, r)
        EACH_DESCRIPTOR (d, layer)
            d->shell = (cf_weight){0};
}

static void ignore_appended(cf_model_request *r)
{
    CF_EACH_LAYER (layer, r)
        layer->moe.expert_count = cf_min(layer->moe.expert_count, r->model->settings.moe.experts);
}

static void append_every_record(cf_model_request *r)
{
    for (size_t i = 0; r->file->cmf && i < r->file->cmf->skill_count; i++) {
        cmf_skill *const skill = &r->file->cmf->skills[i];

        if (CMF_SAYS(skill->record, "kind", "expert_append")) {
            cJSON *const record = cf_json_copy(r->scope, skill->record);

            cf_json_put_text(record, "status", "active");
            skill->record = record;
        }
    }
    r->model = cf_model_load(r->scope, r->file, &r->options);
}

static void unmask_tubes(cf_model_request *r)
{
    const cf_layer *const first = r->model->layers;

    if (!r->model->mask || !first || first->tube_count == 0)
        return;

    cmf_mask *const mask = CF_COPY(r->scope, r->model->mask);
    const size_t size = cmf_bits_size(mask->neurons);
    uint8_t *const bytes = cf_copy(r->scope, mask->neurons.data, size);

    for (size_t row = 0; row < mask->neurons.rows; row++)
        for (size_t j = cf_weight_rows(&first->ffn.gate); j < mask->neurons.width; j++)
            bytes[row * (size / mask->neurons.rows) + j / 8] |= (uint8_t)(1 << j % 8);
    mask->neurons.data = bytes;
    r->model->mask = mask;
}

const cf_model_mistake cf_weight_mistakes[] = {
    {"prism_hadamard is ignored", "cmf/prism/plain", .make = ignore_rotation},
    {"Prism's signs are left out", "cmf/prism/plain", .make = ignore_signs},
    {"the embedding's rows are not rotated back", "cmf/prism/f16", .make = leave_embedding_rotated},
    {"an affine target is read as plain q2tp, whose codes count from -1.5", "cmf/prism/affine",
     .make = ignore_affine},
    {"an expert's desc.u is ignored, so its score is the distance from desc.mu", "cmf/resonance/nearest",
     .make = ignore_subspace},
    {"an expert's desc.bias is ignored", "cmf/resonance/two", .make = ignore_bias},
    {"appended experts are left out", "cmf/resonance/appended", .make = ignore_appended},
    {"an appended expert's desc.shell is ignored", "cmf/resonance/appended", .make = ignore_shells},
    {"experts are appended whatever their skill's status", "cmf/resonance/appended",
     .make = append_every_record},
    {"the mask is not applied to the tubes", "cmf/tubes/masked", .make = unmask_tubes},
    {0},
};
