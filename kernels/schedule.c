#include "kernels/schedule.h"

#include "kernels/workspace.h"
#include "reference/model/mixers/mixer.h"

static cf_workspace *space_of(const cf_pass *pass)
{
    return pass->schedule_state;
}

static void begin(cf_pass *pass)
{
    pass->schedule_state = CF_NEW(pass->scope, cf_workspace, 1);
    *space_of(pass) = cf_workspace_for(pass);
    pass->batch_size = space_of(pass)->batch_size;
}

/* The size of the fewest batches, made even so that the last is not a short and slow one. */
static size_t even_batch(size_t count, size_t most)
{
    return cf_ceil_div(count, cf_ceil_div(count, most));
}

static size_t prompt_batch(const cf_pass *pass, size_t count)
{
    return even_batch(count, pass->batch_size);
}

static size_t logit_batch(const cf_pass *pass, size_t count)
{
    return even_batch(count, space_of(pass)->logit_rows);
}

static void *new_cache(cf_pass *pass, size_t width)
{
    return cf_workspace_cache(space_of(pass), pass, width);
}

static void *scratch(cf_pass *pass, size_t count)
{
    return cf_workspace_scratch(space_of(pass), count);
}

static void free_scratch(cf_pass *pass)
{
    cf_workspace_free_scratch(space_of(pass), pass);
}

/* Threads share the products of one call, and neighbours with the same x prepare it once. */
static void project(cf_pass *pass, const cf_projection *projections, size_t count)
{
    cf_product products[64];
    size_t ready = 0;

    for (const cf_projection *p = projections; p < projections + count; p++) {
        const cf_product product = {&p->weight->tensor->payload, p->x, p->out, p->tokens, false};

        if (p->weight->terms || p->weight->basis || cf_tensor_elements(p->weight->tensor) == 0)
            cf_multiply_weight(pass, p->weight, product);
        else
            products[ready++] = product;

        if (ready == CF_COUNT(products) || (ready && p + 1 == projections + count)) {
            pass->math->multiply(pass->math, pass->scope, products, ready);
            ready = 0;
        }
    }
}

/* Each expert runs once, on all the tokens that chose it. rows has an input for each choice, and is left with
 * the expert's output in its place. */
static void run_experts(cf_pass *pass, float *rows, const cf_expert_choice *choices, size_t count)
{
    cf_scope *const scope = cf_scope_new(pass->scope);
    cf_projection *const ins = CF_NEW(scope, cf_projection, 2 * count);
    cf_projection *const outs = CF_NEW(scope, cf_projection, count);
    size_t neuron_count = 0;
    size_t groups = 0;

    for (size_t i = 0; i < count; i++)
        neuron_count += cf_weight_rows(&choices[i].expert->gate);

    float *const gates = scratch(pass, neuron_count);
    float *const neurons = scratch(pass, neuron_count);
    for (size_t first = 0, end = 0, at = 0; first < count; first = end, groups++) {
        const cf_ffn *const ffn = choices[first].expert;
        float *const x = rows + first * pass->settings->hidden;

        while (end < count && choices[end].expert == ffn)
            end++;
        ins[2 * groups] = (cf_projection){&ffn->gate, x, gates + at, end - first};
        ins[2 * groups + 1] = (cf_projection){&ffn->up, x, neurons + at, end - first};
        outs[groups] = (cf_projection){&ffn->down, neurons + at, x, end - first};
        at += (end - first) * cf_weight_rows(&ffn->gate);
    }
    project(pass, ins, 2 * groups);
    pass->math->gate(pass->math, pass->settings->activation, neurons, gates, neurons, neuron_count);
    project(pass, outs, groups);
    cf_scope_free(scope);
}

static void add_experts(cf_pass *pass, void *out, const void *x, const cf_expert_choice *choices,
                        size_t count)
{
    const size_t hidden = pass->settings->hidden;
    float *const rows = scratch(pass, count * hidden);

    for (size_t i = 0; i < count; i++)
        memcpy(rows + i * hidden, cf_value_at(pass->math, x, choices[i].token * hidden),
               hidden * sizeof(float));
    run_experts(pass, rows, choices, count);
    for (size_t i = 0; i < count; i++)
        pass->math->add(pass->math, cf_value_at(pass->math, out, choices[i].token * hidden),
                        rows + i * hidden, choices[i].share, hidden);
}

static void forget_last_token(const cf_pass *pass)
{
    for (size_t visit = 0; visit < pass->visits; visit++) {
        const cf_mixer *const mixer = cf_mixers[pass->model->layers[visit % pass->settings->layers].kind];

        if (pass->states[visit] && mixer->rewind)
            mixer->rewind(pass->states[visit]);
    }
}

/* The token and the draft make one batch, which reads the weights once. A wrong draft is taken back. */
static size_t check_draft(cf_pass *pass, uint32_t *sequence, size_t at)
{
    const uint32_t draft = sequence[at + 1];
    const size_t vocab = pass->settings->vocab;

    pass->may_rewind = true;
    cf_advance(pass, sequence + at, at, 2);

    const float *const logits = cf_read_out(pass, CF_STEP_LOGITS, 0, 2);
    sequence[at + 1] = (uint32_t)cf_argmax(logits, vocab);
    sequence[at + 2] = (uint32_t)cf_argmax(logits + vocab, vocab);

    const size_t settled = sequence[at + 1] == draft ? 2 : 1;
    if (settled == 1)
        forget_last_token(pass);
    cf_advance_draft(pass, sequence + at + 1, at, settled);
    return settled;
}

const cf_pass_schedule cf_batched_schedule = {
    .begin = begin,
    .prompt_batch = prompt_batch,
    .logit_batch = logit_batch,
    .allocate = cf_alloc_touched,
    .new_cache = new_cache,
    .scratch = scratch,
    .free_scratch = free_scratch,
    .project = project,
    .add_experts = add_experts,
    .check_draft = check_draft,
};
