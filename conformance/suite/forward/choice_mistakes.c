/* Mistakes in choosing what runs: experts, masks and skills. */
#include "conformance/suite/forward/mistakes.h"

#include "conformance/suite/forward/reweigh.h"
#include "conformance/suite/tensors.h"

static void break_ties_upward(cf_model_request *r)
{
    CF_EACH_LAYER (layer, r) {
        cf_moe *const moe = &layer->moe;
        const cf_reordering reversal = {0, 1, moe->expert_count,
                                        cf_reversed_order(r->scope, moe->expert_count)};

        if (r->model->mask || moe->descriptors) /* they would need reordering too */
            return;
        cf_weight_reorder_rows(r->scope, &moe->router, reversal);
        cf_weight_reorder_columns(r->scope, &moe->selection_bias, reversal);
        cf_reverse(moe->experts, moe->expert_count, sizeof *moe->experts);
    }
}

static void use_every_expert(cf_model_request *r)
{
    r->model->settings.moe.top_k = r->model->settings.moe.experts;
}

static void ignore_shared_gate(cf_model_request *r)
{
    CF_EACH_LAYER (layer, r)
        layer->moe.shared_gate = (cf_weight){0};
}

static void ignore_shared_expert(cf_model_request *r)
{
    CF_EACH_LAYER (layer, r)
        layer->moe.shared = (cf_ffn){0};
}

typedef uint8_t byte_reading(uint8_t byte);

enum { NEURONS = 1, HEADS = 2, GATES = 4, EXPERTS = 8, ALL_AREAS = 15 };

/* Gives the model a mask of its own, in which the bytes of these areas are read another way. */
static cmf_mask *misread_mask(cf_model_request *r, unsigned which, byte_reading *reading)
{
    if (!r->model->mask)
        return NULL;

    cmf_mask *const mask = CF_COPY(r->scope, r->model->mask);
    cmf_bits *const areas[] = {&mask->neurons, &mask->heads, &mask->gates, &mask->experts};
    for (size_t a = 0; a < CF_COUNT(areas); a++) {
        uint8_t *const bytes = CF_NEW(r->scope, uint8_t, cmf_bits_size(*areas[a]));

        for (size_t i = 0; i < cmf_bits_size(*areas[a]); i++)
            bytes[i] = which >> a & 1 ? reading(areas[a]->data[i]) : areas[a]->data[i];
        areas[a]->data = bytes;
    }
    r->model->mask = mask;
    return mask;
}

static uint8_t mirrored(uint8_t byte)
{
    uint8_t result = 0;

    for (int bit = 0; bit < 8; bit++)
        result |= (uint8_t)((byte >> bit & 1) << (7 - bit));
    return result;
}

static uint8_t inverted(uint8_t byte)
{
    return (uint8_t)~byte;
}

static void mirror_bits(cf_model_request *r)
{
    misread_mask(r, ALL_AREAS, mirrored);
}

static void mirror_neuron_bits(cf_model_request *r)
{
    misread_mask(r, NEURONS, mirrored);
}

static void invert_bits(cf_model_request *r)
{
    misread_mask(r, NEURONS, inverted);
}

static void use_first_pass_rows(cf_model_request *r)
{
    cmf_mask *const mask = misread_mask(r, 0, inverted);

    if (mask)
        mask->neurons.rows = r->model->settings.layers;
}

static void ignore_mask(cf_model_request *r)
{
    r->model->mask = NULL;
}

static void apply_mask_named(cf_model_request *r, const char *name)
{
    if (name && !r->model->mask)
        r->model->mask = cmf_find_mask(r->file->cmf, name);
}

static void apply_default_mask(cf_model_request *r)
{
    apply_mask_named(r, r->file->cmf ? r->file->cmf->default_task : NULL);
}

static void apply_skills_mask(cf_model_request *r)
{
    if (r->options.skill_count)
        apply_mask_named(r, cmf_find_skill(r->file->cmf, r->options.skills[0].id)->input_mask_task);
}

/* Calls change on each weight that a skill may replace in our cases, with the backbone's own. */
static void revise_skill(cf_model_request *r, void (*change)(cf_scope *, cf_weight *, const cf_weight *))
{
    const cf_model *const backbone =
        r->options.skill_count ? cf_model_load(r->scope, r->file, &(cf_model_options){0}) : NULL;

    for (size_t i = 0; backbone && i < backbone->settings.layers; i++) {
        cf_layer *const layer = &r->model->layers[i];
        const cf_layer *const base = &backbone->layers[i];

        change(r->scope, &layer->mixer_norm, &base->mixer_norm);
        change(r->scope, &layer->attention.v, &base->attention.v);
        change(r->scope, &layer->ffn.gate, &base->ffn.gate);
        change(r->scope, &layer->ffn.up, &base->ffn.up);
        change(r->scope, &layer->ffn.down, &base->ffn.down);
    }
}

static void sum_with_base(cf_scope *scope, cf_weight *weight, const cf_weight *base)
{
    if (weight->tensor != base->tensor) {
        cf_blend_term *const terms = CF_NEW(scope, cf_blend_term, 3);

        terms[0] = (cf_blend_term){base->tensor, 1};
        terms[1] = (cf_blend_term){weight->tensor, 1};
        weight->terms = terms;
    }
}

static void drop_base_terms(cf_scope *scope, cf_weight *weight, const cf_weight *base)
{
    cf_blend_term *kept = NULL;
    size_t count = 0;

    if (!weight->terms)
        return;
    for (const cf_blend_term *term = weight->terms; term->tensor; term++)
        if (term->tensor != base->tensor)
            *CF_PUSH(scope, kept, count) = *term;
    (void)CF_PUSH(scope, kept, count);
    weight->terms = kept;
}

static void add_skill(cf_model_request *r)
{
    revise_skill(r, sum_with_base);
}

static void blend_without_backbone(cf_model_request *r)
{
    revise_skill(r, drop_base_terms);
}

static void ignore_skill(cf_model_request *r)
{
    r->options.skill_count = 0;
    r->model = cf_model_load(r->scope, r->file, &r->options);
}

static void overlay_ffn_only(cf_model_request *r)
{
    const cf_model *const overlaid = r->model;

    ignore_skill(r);
    for (size_t i = 0; i < overlaid->settings.layers; i++)
        r->model->layers[i].ffn = overlaid->layers[i].ffn;
}

static void ignore_choices(cf_model_request *r)
{
    r->options.task = NULL;
    ignore_skill(r);
}

const cf_model_mistake cf_ignoring_the_choices = {"the request's task or skill is ignored",
                                                  "cmf/feature/skill/generate", .make = ignore_choices};

#define MASK_BIT_ORDER "the mask bit order is wrong: bits count from the highest of each byte"

const cf_model_mistake cf_choice_mistakes[] = {
    {"top-k ties go to the higher index", "cmf/moe/ties", .make = break_ties_upward},
    {"top-k renormalisation is applied, though norm_topk_prob is false", "cmf/moe/plain",
     CF_SETS(moe.renormalises, true)},
    {"top-k renormalisation is left out, though norm_topk_prob is true", "cmf/moe/renormalised",
     CF_SETS(moe.renormalises, false)},
    {"every expert is used, not only the top k", "cmf/moe/plain", .make = use_every_expert},
    {"the shared expert is left out", "cmf/moe/shared-expert", .make = ignore_shared_expert},
    {"the shared expert's gate is ignored", "cmf/moe/shared-expert", .make = ignore_shared_gate},
    {MASK_BIT_ORDER, "cmf/masked/heads", .make = mirror_bits},
    {MASK_BIT_ORDER, "cmf/masked/neurons", .make = mirror_neuron_bits},
    {"the mask is inverted: a set bit is taken to mean off", "cmf/masked/neurons", .make = invert_bits},
    {"the mask, or this part of it, is ignored", "cmf/masked/layers", .make = ignore_mask},
    {"the first pass's rows of the mask serve every pass", "cmf/loops/mask-by-visit",
     .make = use_first_pass_rows},
    {"the skill's input_mask_task is applied, though the request names no task", "cmf/skills/input-mask-off",
     .make = apply_skills_mask},
    {"the default task's mask is applied, though the request names no task", "cmf/masked/none-asked",
     .make = apply_default_mask},
    {"the skill is added to the backbone's tensors, instead of replacing them", "cmf/skills/overlay",
     .make = add_skill},
    {"the skill is ignored", "cmf/skills/overlay", .make = ignore_skill},
    {"the skill replaces only FFN tensors", "cmf/skills/any-tensor", .make = overlay_ffn_only},
    {"in a blend, a skill that lacks a tensor brings zero, not the backbone's", "cmf/blend/partial",
     .make = blend_without_backbone},
    {0},
};
