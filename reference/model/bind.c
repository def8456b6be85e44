/* Which tensors make up a model, and their shapes. The tensors that are present choose the operators. */
#include "reference/model/binder.h"

#include "base/text.h"
#include "reference/model/mixers/mixer.h"
#include "reference/model/names.h"

/* The width comes from the tensors, since defragmentation makes the header's a nominal one. */
cf_ffn cf_bind_ffn(cf_binder *b, const char *ending)
{
    const uint64_t hidden = b->model->settings.hidden;
    const cf_weight gate = cf_bind(b, cf_sprintf(b->scope, "gate_proj.%s", ending), CF_ANY_SIZE, hidden);
    const uint64_t width =
        gate.tensor && gate.tensor->payload.cols == hidden ? cf_weight_rows(&gate) : CF_ANY_SIZE;
    const cf_weight up = cf_bind(b, cf_sprintf(b->scope, "up_proj.%s", ending), width, hidden);

    return (cf_ffn){gate, up, cf_bind(b, cf_sprintf(b->scope, "down_proj.%s", ending), hidden, width)};
}

/* C38: tubes count from 1. */
static void bind_dense(cf_binder *b, cf_layer *layer)
{
    layer->ffn = cf_bind_ffn(b, "weight");
    for (size_t k = 1; cf_binder_peek(b, cf_sprintf(b->scope, "gate_proj.tube%zu.weight", k)); k++) {
        const cf_ffn tube = cf_bind_ffn(b, cf_sprintf(b->scope, "tube%zu.weight", k));

        *CF_PUSH(b->scope, layer->tubes, layer->tube_count) = tube;
    }
}

/* The tensor by which a layer has experts, or NULL: its router (§2.2), which resonance does without. */
static const cf_tensor *sign_of_experts(const cf_binder *b)
{
    const cf_tensor *const router = cf_binder_peek(b, "gate.weight");

    return router || !b->model->settings.moe.uses_resonance ? router
                                                            : cf_binder_peek(b, "experts.0.gate_proj.weight");
}

static cf_moe bind_moe(cf_binder *b, const char *layer)
{
    const cf_settings *const s = &b->model->settings;
    cf_moe moe = {0};

    if (!CF_CHECK(b->report, MODEL_SETTING, ((cf_place){CF_NOWHERE, NULL, sign_of_experts(b)->name}),
                  s->moe.experts, "the model cannot run: this is a router, but the settings have no experts"))
        b->fault_count++;
    do {
        cf_binder_enter(b, "%smlp.experts.%" PRIu64 ".", layer, moe.expert_count);
        if (moe.expert_count && !cf_binder_peek(b, "gate_proj.weight"))
            break;
        const cf_ffn expert = cf_bind_ffn(b, "weight");
        *CF_PUSH(b->scope, moe.experts, moe.expert_count) = expert;
    } while (moe.expert_count != s->moe.experts && !cf_binder_has_given_up(b));

    cf_binder_enter(b, "%smlp.shared_expert.", layer);
    if (cf_binder_peek(b, "gate_proj.weight"))
        moe.shared = cf_bind_ffn(b, "weight");
    cf_bind_descriptors(b, &moe, layer);
    cf_binder_enter(b, "%smlp.", layer);
    moe.router =
        (moe.descriptors ? cf_bind_optional : cf_bind)(b, "gate.weight", moe.expert_count, s->hidden);
    moe.selection_bias = cf_bind_optional(b, "expert_bias", 1, moe.expert_count);
    if (moe.shared.gate.tensor)
        moe.shared_gate = cf_bind_optional(b, "shared_expert_gate.weight", 1, s->hidden);
    return moe;
}

/* C38: per_expert_scale is the sign of Gemma 4's experts. */
static void bind_ffn_beside_experts(cf_binder *b, cf_layer *layer, const char *prefix)
{
    const uint64_t hidden = b->model->settings.hidden;
    cf_moe *const moe = &layer->moe;

    moe->scales = cf_bind(b, "per_expert_scale", 1, moe->expert_count);
    layer->ffn = cf_bind_ffn(b, "weight");
    cf_binder_enter(b, "%s", prefix);
    moe->input_norm = cf_bind(b, "pre_feedforward_layernorm_2.weight", 1, hidden);
    moe->output_norm = cf_bind(b, "post_feedforward_layernorm_2.weight", 1, hidden);
    moe->ffn_output_norm = cf_bind(b, "post_feedforward_layernorm_1.weight", 1, hidden);
}

/* A raw transcode keeps these as the checkpoint has them. The file is not at fault for what seems absent. */
static void refuse_fused(const cf_binder *b)
{
    static const char *const names[] = {"self_attn.qkv_proj.weight", "mlp.gate_up_proj.weight",
                                        "linear_attn.in_proj_qkvz.weight", "mlp.experts.gate_up_proj"};

    for (size_t i = 0; i < CF_COUNT(names); i++) {
        const cf_tensor *const fused = cf_binder_peek(b, names[i]);

        CF_CHECK(b->report, MODEL_UNSUPPORTED, ((cf_place){CF_NOWHERE, NULL, fused ? fused->name : NULL}),
                 !fused,
                 "projections fused into one tensor are unsupported; converting the checkpoint to CMF splits "
                 "them");
    }
}

static cf_layer bind_layer(cf_binder *b, const char *prefix, uint64_t index)
{
    const uint64_t hidden = b->model->settings.hidden;
    cf_layer layer = {.kind = cf_layer_kind_of(&b->model->settings, index)};

    cf_binder_enter(b, "%s", prefix);
    refuse_fused(b);
    layer.mixer_norm = cf_bind(b, "input_layernorm.weight", 1, hidden);
    cf_mixers[layer.kind]->bind(b, &layer, cf_head_shape_of(&b->model->settings, index));
    layer.stream_scale = cf_bind_optional(b, "layer_scalar", 1, 1);

    layer.ffn_norm = cf_bind(b, "post_attention_layernorm.weight", 1, hidden);
    if (cf_binder_peek(b, "pre_feedforward_layernorm.weight")) {
        layer.mixer_output_norm = layer.ffn_norm;
        layer.ffn_norm = cf_bind(b, "pre_feedforward_layernorm.weight", 1, hidden);
        layer.ffn_output_norm = cf_bind(b, "post_feedforward_layernorm.weight", 1, hidden);
    }

    cf_binder_enter(b, "%smlp.", prefix);
    if (sign_of_experts(b))
        layer.moe = bind_moe(b, prefix);
    else
        bind_dense(b, &layer);
    if (layer.moe.expert_count && cf_binder_peek(b, "per_expert_scale"))
        bind_ffn_beside_experts(b, &layer, prefix);
    return layer;
}

static void bind_layers(cf_binder *b)
{
    const cf_settings *const s = &b->model->settings;

    /* The array grows as layers are found, since the header's count of them cannot be trusted. */
    for (size_t i = 0; i < s->layers && !cf_binder_has_given_up(b);) {
        const cf_layer layer = bind_layer(b, cf_sprintf(b->scope, "%slayers.%zu.", b->root, i), i);
        *CF_PUSH(b->scope, b->model->layers, i) = layer;
    }
}

/* The head never changes the main logits, so one that we cannot run keeps nothing else from running. */
static void bind_mtp(cf_binder *b)
{
    const cf_settings *const s = &b->model->settings;

    if (b->rules.ignored_prefix)
        cf_binder_pass_over(b, b->rules.ignored_prefix);
    cf_binder_enter(b, "model.mtp.");
    if (!s->mtp.layers ||
        !(cf_binder_peek(b, "eh_proj.weight") || cf_binder_peek(b, "layers.0.self_attn.q_proj.weight"))) {
        b->model->why_no_mtp = "the model has no MTP head";
    } else if (s->mtp.layers != 1 || !s->mtp.shares_head || !s->mtp.shares_embedding) {
        b->model->why_no_mtp = "an MTP head is unsupported unless mtp.num_layers is 1 and it shares the "
                               "model's embedding and head";
    } else {
        cf_mtp *const mtp = b->model->mtp = CF_NEW(b->scope, cf_mtp, 1);

        mtp->embedding_norm = cf_bind(b, "enorm.weight", 1, s->hidden);
        mtp->hidden_norm = cf_bind(b, "hnorm.weight", 1, s->hidden);
        mtp->projection = cf_bind(b, "eh_proj.weight", s->hidden, 2 * s->hidden);
        mtp->norm = cf_bind(b, "norm.weight", 1, s->hidden);
        mtp->layer = bind_layer(b, "model.mtp.layers.0.", CF_DRAFT_LAYER);
        return;
    }
    cf_binder_pass_over(b, "model.mtp.");
}

static void bind_weights(cf_binder *b)
{
    cf_model *const model = b->model;
    const cf_settings *const s = &model->settings;

    cf_binder_enter(b, "%s", b->root);
    model->embedding = cf_bind(b, "embed_tokens.weight", s->vocab, s->hidden);
    model->norm = cf_bind(b, "norm.weight", 1, s->hidden);
    cf_binder_enter(b, "%s", "");
    if (b->rules.has_rope_tensor)
        model->rope_divisors =
            cf_bind_optional(b, CF_ROPE_DIVISORS_NAME, 1, cf_rotary_dims(s->head_dim, s->rope.fraction) / 2);
    if (b->rules.is_encoder) {
        for (size_t i = 0; i < b->tensors.count; i++)
            b->is_used[i] |= !cf_after_prefix(b->tensors.items[i].name, "te.layers.");
    } else if (s->ties_embeddings && !cf_binder_peek(b, "lm_head.weight")) {
        CF_CHECK(
            b->report, MODEL_UNSUPPORTED, cf_at(CF_NOWHERE, "tie_word_embeddings"), !model->embedding.basis,
            "a head that is tied to a rotated embedding is unsupported: upstream does not rotate its input");
        model->head = model->embedding;
    } else {
        model->head = cf_bind(b, "lm_head.weight", s->vocab, s->hidden);
    }
    bind_layers(b);
    cf_bind_appended_experts(b);
    bind_mtp(b);
}

static uint64_t neuron_count(const cf_layer *layer)
{
    uint64_t count = cf_weight_rows(&layer->ffn.gate);

    for (size_t i = 0; i < layer->tube_count; i++) /* an empty tube still reads a bit */
        count += cf_max(1, cf_weight_rows(&layer->tubes[i].gate));
    return count;
}

static const cmf_mask *require_mask(cf_scope *scope, const cf_container *file, const cf_model *model,
                                    const char *task)
{
    const cmf_mask *const mask = cmf_require_mask(scope, file, task);

    for (size_t i = 0; i < model->settings.layers; i++)
        if (neuron_count(&model->layers[i]) > mask->neurons.width ||
            model->layers[i].attention.shape.heads > mask->heads.width)
            cf_fail(CF_INVALID, "layer %zu has more neurons or heads than the mask %s has bits for", i, task);
    return mask;
}

cf_model *cf_model_bind(cf_scope *scope, cf_report *report, const cf_container *file,
                        const cf_model_options *options)
{
    cf_model *const model = CF_NEW(scope, cf_model, 1);
    cf_binder binder = {.scope = scope, .report = report, .file = file, .options = options, .model = model};

    if (!cf_bind_source(&binder))
        return NULL;
    for (size_t i = 0; i < options->skill_count; i++)
        cmf_require_skill(scope, file, options->skills[i].id);
    binder.is_used = CF_NEW(scope, bool, binder.tensors.count);
    bind_weights(&binder);
    cf_binder_finish(&binder);
    if (!cf_report_is_runnable(report))
        return NULL;
    if (options->task)
        model->mask = require_mask(scope, file, model, options->task);
    return model;
}

cf_model *cf_model_load(cf_scope *scope, const cf_container *file, const cf_model_options *options)
{
    cf_report *const report = cf_report_new(scope, file->path);
    cf_model *const model = cf_model_bind(scope, report, file, options);

    cf_require_runnable(report);
    return model;
}
