/* The forward pass, in the order of the maths:
 *
 *   h = embedding[token]
 *   for each layer:  h += mixer(norm(h));  h += ffn(norm(h))
 *   logits = head * norm(h) */
#include "reference/model/pass.h"

static void scale(float *x, double factor, size_t count)
{
    for (size_t i = 0; factor != 1 && i < count; i++)
        x[i] *= (float)factor;
}

static void begin_batch(cf_pass *pass, size_t position, size_t count, const cmf_mask *mask)
{
    pass->position = position;
    pass->tokens = count;
    pass->mask = mask;
    pass->visit = pass->slots_taken = 0;
    cf_rope_seek(pass);
}

static void embed(cf_pass *pass, float *h, const uint32_t *tokens)
{
    const size_t hidden = pass->settings->hidden;

    for (size_t t = 0; t < pass->tokens; t++)
        cf_read_row(pass, h + t * hidden, &pass->model->embedding, tokens[t]);
    scale(h, pass->settings->embed_multiplier, pass->tokens * hidden);
}

/* Starts a branch off the residual stream, and with it the use of scratch. */
static const float *branch(cf_pass *pass, const float *h, const cf_weight *norm, cf_step_kind step)
{
    pass->slots_taken = 0;

    float *const x = cf_scratch(pass, pass->tokens * pass->settings->hidden);
    cf_normalise(pass, x, h, pass->tokens, norm, pass->settings->norm_style);
    cf_show(pass, step, x, pass->settings->hidden);
    return x;
}

static void join(cf_pass *pass, float *h, float *y, const cf_weight *norm, cf_step_kind step)
{
    cf_show(pass, step, y, pass->settings->hidden);
    if (norm->tensor)
        cf_normalise(pass, y, y, pass->tokens, norm, pass->settings->norm_style);
    pass->math->add(pass->math, h, y, 1, pass->tokens * pass->settings->hidden);
}

static void run_layer(cf_pass *pass, const cf_layer *layer, cf_memory *memory, float *h)
{
    const float *x = branch(pass, h, &layer->mixer_norm, CF_STEP_MIXER_NORM);
    float *y = layer->kind == CF_LINEAR_ATTENTION ? cf_run_delta_net(pass, &layer->delta_net, memory, x)
                                                  : cf_run_attention(pass, layer, memory, x);

    join(pass, h, y, &layer->mixer_output_norm, CF_STEP_MIXER);
    cf_show(pass, CF_STEP_MIXER_RESIDUAL, h, pass->settings->hidden);

    x = branch(pass, h, &layer->ffn_norm, CF_STEP_FFN_NORM);
    y = layer->moe.router.tensor ? cf_run_moe(pass, &layer->moe, x) : cf_run_ffn(pass, &layer->ffn, x);
    join(pass, h, y, &layer->ffn_output_norm, CF_STEP_FFN);
}

void cf_advance(cf_pass *pass, const uint32_t *tokens, size_t position, size_t count)
{
    const cf_model *const model = pass->model;
    const cf_settings *const s = pass->settings;
    float *const h = pass->stream;

    begin_batch(pass, position, count, model->mask);
    cf_opening_extend(&pass->opening, tokens, position, count);
    embed(pass, h, tokens);
    cf_show(pass, CF_STEP_EMBEDDING, h, s->hidden);
    for (; pass->visit < pass->visits; pass->visit++) {
        const size_t layer = cf_layer_index(pass);
        const bool is_live = !pass->mask || cmf_bit(pass->mask->gates, 0, layer);

        if (is_live)
            run_layer(pass, &model->layers[layer], &pass->memories[pass->visit], h);
        cf_show(pass, CF_STEP_LAYER_OUTPUT, h, s->hidden);
        /* As upstream has it, the norm between passes goes with the last layer, and is gated off with it. */
        if (s->norms_between_loops && is_live && layer + 1 == s->layers && pass->visit + 1 < pass->visits)
            cf_normalise(pass, h, h, count, &model->norm, s->norm_style);
    }
}

/* §2.1: projection * [norm(embedding of the next token); norm(the main stream)], then a layer of its own. */
void cf_advance_draft(cf_pass *pass, const uint32_t *next_tokens, size_t position, size_t count)
{
    const cf_mtp *const mtp = pass->model->mtp;
    const cf_settings *const s = pass->settings;
    const cf_observer observer = pass->observer;

    begin_batch(pass, position, count, NULL);
    pass->observer.see = NULL; /* its steps are not the model's */

    float *const joined = cf_scratch(pass, count * 2 * s->hidden), *const embedded =
                                                                       cf_scratch(pass, count * s->hidden);
    embed(pass, embedded, next_tokens);
    for (size_t t = 0; t < count; t++) {
        float *const row = joined + t * 2 * s->hidden;

        cf_normalise(pass, row, embedded + t * s->hidden, 1, &mtp->embedding_norm, s->norm_style);
        cf_normalise(pass, row + s->hidden, pass->stream + t * s->hidden, 1, &mtp->hidden_norm,
                     s->norm_style);
    }
    cf_project(pass, &(cf_projection){&mtp->projection, joined, pass->draft_stream, .tokens = count}, 1);
    run_layer(pass, &mtp->layer, &pass->draft_memory, pass->draft_stream);
    pass->observer = observer;
}

/* Keys and values need no undoing: the next token overwrites them. */
void cf_rewind(cf_pass *pass)
{
    for (cf_memory *m = pass->memories; m < pass->memories + pass->visits; m++) {
        float *const discarded = m->state;

        m->state = m->earlier_state;
        m->earlier_state = discarded;
    }
}

const float *cf_read_out(cf_pass *pass, cf_step_kind kind, size_t first, size_t count)
{
    const cf_settings *const s = pass->settings;
    const bool is_draft = kind == CF_STEP_DRAFT_LOGITS;
    const float *const h = (is_draft ? pass->draft_stream : pass->stream) + first * s->hidden;
    const cf_observer observer = pass->observer;

    pass->slots_taken = 0;
    float *const x = cf_scratch(pass, count * s->hidden), *const logits = cf_scratch(pass, count * s->vocab);

    cf_normalise(pass, x, h, count, is_draft ? &pass->model->mtp->norm : &pass->model->norm, s->norm_style);
    cf_project(pass, &(cf_projection){&pass->model->head, x, logits, count, true}, 1);
    scale(logits, s->logit_multiplier, count * s->vocab);
    if (s->logit_cap)
        pass->math->soft_cap(pass->math, logits, (float)s->logit_cap, count * s->vocab);

    if (observer.see && !is_draft)
        observer.see(observer.arg,
                     &(cf_step_rows){CF_STEP_FINAL_NORM, 0, pass->position + first, count, s->hidden, x});
    if (observer.see)
        observer.see(observer.arg, &(cf_step_rows){kind, 0, pass->position + first, count, s->vocab, logits});
    return logits;
}
