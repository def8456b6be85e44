/* Drives the forward pass: the prompt, then the likeliest token again and again. */
#include "reference/model/pass.h"

size_t cf_argmax(const float *values, size_t count)
{
    size_t best = 0;
    float most = values[0];

    for (size_t i = 1; i < count; i++)
        if (values[i] > most) {
            most = values[i];
            best = i;
        }
    return best;
}

static void require_tokens(const cf_model *model, const uint32_t *tokens, size_t count)
{
    if (count == 0)
        cf_fail(CF_USAGE, "there are no tokens to run");
    for (size_t i = 0; i < count; i++)
        if (tokens[i] >= model->settings.vocab)
            cf_fail(CF_USAGE,
                    "token id %" PRIu32 ", at position %zu, is out of range: the vocabulary has %" PRIu64
                    " tokens",
                    tokens[i], i, model->settings.vocab);
}

void cf_require_feasible(const cf_model *model, const cf_inference *job)
{
    require_tokens(model, job->tokens, job->count);
    if ((job->wants_drafts || job->speculates) && !model->mtp)
        cf_fail(CF_UNSUPPORTED, "%s", model->why_no_mtp);
}

/* Shows the observer the logits of the stream's first `count` rows, and gives the last of them. */
static const float *read_out_all(cf_pass *pass, cf_step_kind kind, size_t count)
{
    const size_t batch = pass->schedule->logit_batch(pass, count);
    size_t first = 0;

    for (; first + batch < count; first += batch)
        cf_read_out(pass, kind, first, batch);
    return cf_read_out(pass, kind, first, count - first) + (count - first - 1) * pass->settings->vocab;
}

/* sequence has room for the token that follows the prompt, which the MTP head's last row needs. */
static void run_prompt(cf_pass *pass, const cf_inference *job, uint32_t *sequence, float *last_logits)
{
    const size_t vocab = pass->settings->vocab;
    const size_t batch = pass->schedule->prompt_batch(pass, job->count);

    for (size_t at = 0; at < job->count; at += batch) {
        const size_t count = cf_min(batch, job->count - at);
        const bool is_last = at + count == job->count;
        const size_t drafts = count - is_last; /* the last row's next token is not one of those given */
        const float *logits = NULL;

        cf_advance(pass, sequence + at, at, count);
        if (job->wants_all_logits)
            logits = read_out_all(pass, CF_STEP_LOGITS, count);
        if (is_last) {
            memcpy(last_logits, logits ? logits : cf_read_out(pass, CF_STEP_LOGITS, count - 1, 1),
                   vocab * sizeof(float));
            sequence[job->count] = (uint32_t)cf_argmax(last_logits, vocab);
        }
        if (job->wants_drafts || job->speculates)
            cf_advance_draft(pass, sequence + at + 1, at, count);
        if (job->wants_drafts && drafts)
            read_out_all(pass, CF_STEP_DRAFT_LOGITS, drafts);
    }
}

bool cf_is_stop(const cf_inference *job, uint32_t token)
{
    for (size_t i = 0; i < job->stop_count; i++)
        if (job->stops[i] == token)
            return true;
    return false;
}

/* Adds the next settled token to the result, and gives whether more are wanted. */
static bool add_token(const cf_inference *job, cf_inferred *result)
{
    const uint32_t token = result->added[result->added_count++];

    if (job->listener.hear)
        job->listener.hear(job->listener.arg, result);
    return !cf_is_stop(job, token) && result->added_count < job->max_new;
}

static void continue_greedily(cf_pass *pass, const cf_inference *job, uint32_t *sequence, cf_inferred *result)
{
    size_t settled = 1; /* of the added tokens; the model has yet to read the last */

    pass->observer.see = NULL;
    while (add_token(job, result)) {
        const size_t at = job->count + settled - 1;

        if (result->added_count < settled)
            continue;
        if (job->speculates) {
            sequence[at + 1] = cf_best_token(pass, CF_STEP_DRAFT_LOGITS, pass->tokens - 1);

            const size_t gained = pass->schedule->check_draft(pass, sequence, at);
            result->drafts++;
            result->accepted_drafts += gained - 1;
            settled += gained;
        } else {
            cf_advance(pass, sequence + at, at, 1);
            sequence[job->count + settled++] = cf_best_token(pass, CF_STEP_LOGITS, 0);
        }
    }
}

cf_inferred cf_infer(cf_scope *scope, const cf_math *math, const cf_model *model, const cf_inference *job)
{
    cf_require_feasible(model, job);

    const size_t capacity = job->count + job->max_new;
    uint32_t *const sequence =
        memcpy(CF_NEW(scope, uint32_t, capacity + 1), job->tokens, job->count * sizeof(uint32_t));
    float *const last_logits = CF_NEW(scope, float, model->settings.vocab);
    cf_pass *const pass = cf_pass_new(cf_scope_new(scope), math, model, capacity);
    cf_inferred result = {.last_logits = last_logits, .added = sequence + job->count};

    pass->observer = job->observer;
    run_prompt(pass, job, sequence, last_logits);
    if (job->max_new)
        continue_greedily(pass, job, sequence, &result);
    cf_scope_free(pass->scope);
    return result;
}

typedef struct {
    cf_step_kind kind;
    float *rows;
} collector;

static void collect(void *arg, const cf_step_rows *step)
{
    const collector *const c = arg;

    if (step->kind == c->kind)
        memcpy(c->rows + step->position * step->width, step->values,
               step->rows * step->width * sizeof(float));
}

void cf_logits_into(cf_scope *scope, const cf_math *math, const cf_model *model, const uint32_t *tokens,
                    size_t count, float *logits)
{
    const cf_observer observer = {collect, &(collector){CF_STEP_LOGITS, logits}};

    cf_infer(
        scope, math, model,
        &(cf_inference){.tokens = tokens, .count = count, .observer = observer, .wants_all_logits = true});
}

float *cf_logits(cf_scope *scope, const cf_math *math, const cf_model *model, const uint32_t *tokens,
                 size_t count)
{
    float *const logits = cf_alloc(scope, count, model->settings.vocab * sizeof(float));

    cf_logits_into(scope, math, model, tokens, count, logits);
    return logits;
}

float *cf_draft_logits(cf_scope *scope, const cf_math *math, const cf_model *model, const uint32_t *tokens,
                       size_t count)
{
    float *const logits = cf_alloc(scope, count, model->settings.vocab * sizeof(float));
    const cf_observer observer = {collect, &(collector){CF_STEP_DRAFT_LOGITS, logits}};

    cf_infer(scope, math, model,
             &(cf_inference){.tokens = tokens, .count = count, .observer = observer, .wants_drafts = true});
    return logits;
}

typedef struct {
    double *sums;
    size_t first;
} summing;

static void sum_outputs(void *arg, const cf_step_rows *step)
{
    const summing *const s = arg;

    for (size_t t = 0; step->kind == CF_STEP_LAYER_OUTPUT && t < step->rows; t++)
        for (size_t i = 0; step->position + t >= s->first && i < step->width; i++)
            s->sums[step->visit * step->width + i] += step->values[t * step->width + i];
}

float *cf_mean_outputs(cf_scope *scope, const cf_math *math, const cf_model *model, const uint32_t *tokens,
                       size_t first, size_t count, size_t visits)
{
    require_tokens(model, tokens, count);

    cf_pass *const pass = cf_pass_new(cf_scope_new(scope), math, model, count);
    if (visits > pass->visits)
        cf_fail(CF_USAGE, "there is no layer %zu: the model has %zu", visits - 1, pass->visits);

    const size_t size = visits * model->settings.hidden;
    double *const sums = CF_NEW(pass->scope, double, size);
    float *const means = CF_NEW(scope, float, size);
    pass->visits = visits;
    pass->observer = (cf_observer){sum_outputs, &(summing){sums, first}};
    for (size_t at = 0; at < count; at += pass->batch_size)
        cf_advance(pass, tokens + at, at, cf_min(pass->batch_size, count - at));
    for (size_t i = 0; i < size; i++)
        means[i] = (float)(sums[i] / (double)(count - first));
    cf_scope_free(pass->scope);
    return means;
}
