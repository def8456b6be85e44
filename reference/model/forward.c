/* The forward pass, in the order of the maths:
 *
 *   h = embedding[token]
 *   for each layer:  h += mixer(norm(h));  h += ffn(norm(h))
 *   logits = head * norm(h)
 *
 * Neither spec writes this out. Both carry a checkpoint's tensors, so they mean what transformers does with
 * them. A bare § is CMF's, which says what varies: by §2, a layer has an operator if it has its tensors. */
#include "reference/model/mixers/mixer.h"

cf_pass *cf_pass_new(cf_scope *scope, const cf_math *math, const cf_model *model, size_t capacity)
{
    const cf_settings *const s = &model->settings;
    const cf_pass_schedule *const schedule = math->schedule ? math->schedule : &cf_reference_schedule;
    cf_pass *const pass = CF_COPY(scope, &(cf_pass){.scope = scope,
                                                    .math = math,
                                                    .schedule = schedule,
                                                    .model = model,
                                                    .settings = s,
                                                    .visits = s->layers * s->loops,
                                                    .capacity = capacity});

    schedule->begin(pass);
    pass->states = CF_NEW(scope, void *, pass->visits);
    pass->stream = schedule->allocate(scope, pass->batch_size * s->hidden, cf_value_size(math));
    if (model->mtp)
        pass->draft_stream = schedule->allocate(scope, pass->batch_size * s->hidden, cf_value_size(math));
    cf_rope_prepare(pass);
    return pass;
}

float *cf_as_floats(cf_pass *pass, const void *values, size_t count)
{
    if (!pass->math->is_f64)
        return cf_floats(values);

    float *const floats = cf_scratch(pass, count);
    for (size_t i = 0; i < count; i++)
        floats[i] = (float)cf_get(pass->math, values, i);
    return floats;
}

static void show_rows(cf_pass *pass, cf_step_rows step, const void *values)
{
    if (!pass->observer.see)
        return;
    step.values = cf_as_floats(pass, values, step.rows * step.width);
    pass->observer.see(pass->observer.arg, &step);
}

void cf_show(cf_pass *pass, cf_step_kind kind, const void *values, size_t width)
{
    show_rows(pass, (cf_step_rows){kind, pass->visit, pass->position, pass->tokens, width, NULL}, values);
}

void cf_scale(const cf_math *math, void *x, float factor, size_t count)
{
    for (size_t i = 0; factor != 1 && i < count; i++)
        cf_set(math, x, i, cf_get(math, x, i) * factor);
}

static void seek(cf_pass *pass, size_t position, size_t count, const cmf_mask *mask)
{
    pass->position = position;
    pass->tokens = count;
    pass->mask = mask;
    pass->visit = 0;
    pass->schedule->free_scratch(pass);
    cf_rope_seek(pass);
}

/* Gemma's multiplier is the root of the hidden size. Most models have 1. */
static void embed(cf_pass *pass, void *h, const uint32_t *tokens)
{
    const size_t hidden = pass->settings->hidden;

    for (size_t t = 0; t < pass->tokens; t++)
        cf_read_row(pass, cf_value_at(pass->math, h, t * hidden), &pass->model->embedding, tokens[t]);
    cf_scale(pass->math, h, (float)pass->settings->embed_multiplier, pass->tokens * hidden);
}

/* Starts a branch off the residual stream. Only the stream and the mixers' states outlast a branch. */
static const void *branch(cf_pass *pass, const void *h, size_t tokens, const cf_weight *norm)
{
    pass->schedule->free_scratch(pass);

    void *const x = cf_scratch(pass, tokens * pass->settings->hidden);
    cf_normalise(pass, x, h, tokens, norm, pass->settings->norm_style);
    return x;
}

/* Adds a branch's output to the stream. Gemma 2 normalises it first. */
static void join(cf_pass *pass, void *h, void *y, const cf_weight *norm)
{
    if (norm->tensor)
        cf_normalise(pass, y, y, pass->tokens, norm, pass->settings->norm_style);
    pass->math->add(pass->math, h, y, 1, pass->tokens * pass->settings->hidden);
}

/* Gemma 4 runs its experts beside the FFN, each between norms of its own. Its router sees the stream under a
 * norm with no weight. */
static void *run_ffn_and_experts(cf_pass *pass, const cf_layer *layer, const void *h, const void *x)
{
    const cf_moe *const moe = &layer->moe;
    const cf_norm_style style = pass->settings->norm_style;
    const size_t tokens = pass->tokens, hidden = pass->settings->hidden;
    void *const expert_x = cf_scratch(pass, tokens * hidden);
    void *const router_x = cf_scratch(pass, tokens * hidden);

    cf_normalise(pass, expert_x, h, tokens, &moe->input_norm, style);
    cf_normalise_unweighted(pass, router_x, h, tokens, hidden);

    void *const mixed = cf_run_moe(pass, moe, expert_x, router_x);
    void *const y = cf_run_ffn(pass, layer, x);
    cf_normalise(pass, y, y, tokens, &moe->ffn_output_norm, style);
    join(pass, y, mixed, &moe->output_norm);
    return y;
}

static void run_layer(cf_pass *pass, const cf_layer *layer, void **state, void *h)
{
    const cf_mixer *const mixer = cf_mixers[layer->kind];
    const size_t hidden = pass->settings->hidden;

    if (!*state)
        *state = mixer->new_state(pass, layer);

    const void *x = branch(pass, h, pass->tokens, &layer->mixer_norm);
    cf_show(pass, CF_STEP_MIXER_NORM, x, hidden);
    void *y = mixer->run(pass, layer, *state, x);
    cf_show(pass, CF_STEP_MIXER, y, hidden);
    join(pass, h, y, &layer->mixer_output_norm);
    cf_show(pass, CF_STEP_MIXER_RESIDUAL, h, hidden);

    x = branch(pass, h, pass->tokens, &layer->ffn_norm);
    cf_show(pass, CF_STEP_FFN_NORM, x, hidden);
    y = layer->moe.scales.tensor  ? run_ffn_and_experts(pass, layer, h, x)
        : layer->moe.expert_count ? cf_run_moe(pass, &layer->moe, x, x)
                                  : cf_run_ffn(pass, layer, x);
    cf_show(pass, CF_STEP_FFN, y, hidden);
    join(pass, h, y, &layer->ffn_output_norm);
    if (layer->stream_scale.tensor)
        cf_scale(pass->math, h, (float)cf_get(pass->math, cf_read_all(pass, &layer->stream_scale), 0),
                 pass->tokens * hidden);
}

void cf_advance(cf_pass *pass, const uint32_t *tokens, size_t position, size_t count)
{
    const cf_model *const model = pass->model;
    const cf_settings *const s = pass->settings;
    void *const h = pass->stream;

    seek(pass, position, count, model->mask);
    embed(pass, h, tokens);
    cf_show(pass, CF_STEP_EMBEDDING, h, s->hidden);
    for (; pass->visit < pass->visits; pass->visit++) {
        const size_t layer = cf_layer_index(pass);
        /* §5: a layer whose bit in layer_gates is clear leaves the stream as it is. */
        const bool is_live = !pass->mask || cmf_bit(pass->mask->gates, 0, layer);

        if (is_live)
            run_layer(pass, &model->layers[layer], &pass->states[pass->visit], h);
        cf_show(pass, CF_STEP_LAYER_OUTPUT, h, s->hidden);
        /* The spec is silent. In cortiq the norm between loops is gated off with the last layer. */
        if (s->norms_between_loops && is_live && layer + 1 == s->layers && pass->visit + 1 < pass->visits)
            cf_normalise(pass, h, h, count, &model->norm, s->norm_style);
    }
}

/* §2.1: eh_proj * [enorm(embedding of the next token); hnorm(h)], in that order, then a layer of its own.
 * As in cortiq, h is the stream before the final norm, and no mask applies. */
void cf_advance_draft(cf_pass *pass, const uint32_t *next_tokens, size_t position, size_t count)
{
    const cf_math *const math = pass->math;
    const cf_mtp *const mtp = pass->model->mtp;
    const cf_settings *const s = pass->settings;
    const cf_observer observer = pass->observer;

    seek(pass, position, count, NULL);
    pass->observer.see = NULL; /* its steps are not the model's */

    void *const embedded = cf_scratch(pass, count * s->hidden);
    embed(pass, embedded, next_tokens);
    cf_normalise(pass, embedded, embedded, count, &mtp->embedding_norm, s->norm_style);

    void *const h = cf_scratch(pass, count * s->hidden);
    cf_normalise(pass, h, pass->stream, count, &mtp->hidden_norm, s->norm_style);

    void *const joined = cf_scratch(pass, count * 2 * s->hidden);
    for (size_t t = 0; t < count; t++) {
        void *const row = cf_value_at(math, joined, t * 2 * s->hidden);

        cf_copy_values(math, row, cf_value_at(math, embedded, t * s->hidden), s->hidden);
        cf_copy_values(math, cf_value_at(math, row, s->hidden), cf_value_at(math, h, t * s->hidden),
                       s->hidden);
    }
    pass->schedule->project(pass, &(cf_projection){&mtp->projection, joined, pass->draft_stream, count}, 1);
    run_layer(pass, &mtp->layer, &pass->draft_state, pass->draft_stream);
    pass->observer = observer;
}

/* §2.1: a draft has a final norm of its own, and shares the head. The cap is Gemma 2's. */
const float *cf_read_out(cf_pass *pass, cf_step_kind kind, size_t first, size_t count)
{
    const cf_settings *const s = pass->settings;
    const bool is_draft = kind == CF_STEP_DRAFT_LOGITS;
    const void *const h =
        cf_value_at(pass->math, is_draft ? pass->draft_stream : pass->stream, first * s->hidden);
    const void *const x = branch(pass, h, count, is_draft ? &pass->model->mtp->norm : &pass->model->norm);
    void *const logits = cf_project(pass, &pass->model->head, x, count);

    cf_scale(pass->math, logits, (float)s->logit_multiplier, count * s->vocab);
    if (s->logit_cap)
        pass->math->soft_cap(pass->math, logits, (float)s->logit_cap, count * s->vocab);

    if (!is_draft)
        show_rows(pass, (cf_step_rows){CF_STEP_FINAL_NORM, 0, pass->position + first, count, s->hidden, NULL},
                  x);
    show_rows(pass, (cf_step_rows){kind, 0, pass->position + first, count, s->vocab, NULL}, logits);
    return cf_as_floats(pass, logits, count * s->vocab);
}

uint32_t cf_best_token(cf_pass *pass, cf_step_kind kind, size_t row)
{
    return (uint32_t)cf_argmax(cf_read_out(pass, kind, row, 1), pass->settings->vocab);
}
