/* A mixture of experts: each token goes to its top k, and each expert runs once, on the tokens that chose it.
 */
#include "reference/model/pass.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    size_t expert; /* the shared one comes after the last */
    size_t token;
    float share;
} choice;

typedef struct {
    cf_scope *scope; /* for this layer alone */
    choice *choices;
    size_t count;
} routing;

static bool is_routable(const cf_pass *pass, size_t expert)
{
    return !pass->mask || !pass->mask->experts.rows ||
           cmf_bit(pass->mask->experts, cf_layer_index(pass), expert);
}

/* Turns a token's logits into scores. The softmax is over the routable experts alone (§5). */
static void score(const cf_pass *pass, float *scores, size_t experts)
{
    for (size_t e = 0; e < experts; e++) {
        if (!is_routable(pass, e))
            scores[e] = -INFINITY;
        if (pass->settings->moe.uses_sigmoid)
            scores[e] = cf_sigmoid(scores[e]);
    }
    if (!pass->settings->moe.uses_sigmoid)
        cf_softmax(scores, experts);
}

/* Best first, and ties to the lower index. */
static int compare_merit(const void *left, const void *right)
{
    const choice *const a = left, *const b = right;

    if (a->share != b->share)
        return a->share > b->share ? -1 : 1;
    return a->expert < b->expert ? -1 : 1;
}

/* Leaves each expert's share in scores. The bias sways the choice, but not the shares. */
static void choose(const cf_pass *pass, routing *r, size_t token, float *scores, const float *bias,
                   choice *ranked, size_t experts)
{
    const cf_settings *const s = pass->settings;
    size_t eligible = 0;
    float sum = 0;

    score(pass, scores, experts);
    for (size_t e = 0; e < experts; e++) {
        const float merit = scores[e] + (bias ? bias[e] : 0);

        if (is_routable(pass, e))
            ranked[eligible++] = (choice){e, token, isnan(merit) ? INFINITY : merit};
    }
    qsort(ranked, eligible, sizeof *ranked, compare_merit);

    const size_t chosen = cf_min(s->moe.top_k, eligible);
    for (size_t i = 0; i < chosen; i++)
        sum += ranked[i].share = scores[ranked[i].expert];
    memset(scores, 0, experts * sizeof(float));
    for (size_t i = 0; i < chosen; i++) {
        ranked[i].share *= (float)s->moe.scale / (s->moe.renormalises && sum > 0 ? sum : 1);
        scores[ranked[i].expert] = ranked[i].share;
        *CF_PUSH(r->scope, r->choices, r->count) = ranked[i];
    }
}

static int compare_experts(const void *left, const void *right)
{
    const choice *const a = left, *const b = right;

    if (a->expert != b->expert)
        return a->expert < b->expert ? -1 : 1;
    return a->token < b->token ? -1 : 1;
}

/* Gives the choices sorted by expert. */
static routing route(cf_pass *pass, const cf_moe *moe, const float *x)
{
    const size_t experts = moe->expert_count, taken = pass->slots_taken;
    routing r = {.scope = cf_scope_new(pass->scope)};
    choice *const ranked = CF_NEW(r.scope, choice, experts);
    float *const scores = cf_project_one(pass, &moe->router, x);
    const float *const bias = moe->selection_bias.tensor ? cf_read_all(pass, &moe->selection_bias) : NULL;
    const float *const gates = moe->shared_gate.tensor ? cf_project_one(pass, &moe->shared_gate, x) : NULL;

    for (size_t t = 0; t < pass->tokens; t++) {
        choose(pass, &r, t, scores + t * experts, bias, ranked, experts);
        if (moe->shared.gate.tensor)
            *CF_PUSH(r.scope, r.choices, r.count) = (choice){experts, t, gates ? cf_sigmoid(gates[t]) : 1};
    }
    cf_show(pass, CF_STEP_EXPERT_SHARES, scores, experts);
    if (r.count)
        qsort(r.choices, r.count, sizeof *r.choices, compare_experts);
    pass->slots_taken = taken;
    return r;
}

static const cf_ffn *expert_of(const cf_moe *moe, const choice *c)
{
    return c->expert < moe->expert_count ? &moe->experts[c->expert] : &moe->shared;
}

/* rows has an input for each choice, and is left with the expert's output in its place. */
static void run_experts(cf_pass *pass, const cf_moe *moe, const routing *r, float *rows)
{
    cf_projection *const ins = CF_NEW(r->scope, cf_projection, 2 * r->count), *const outs = CF_NEW(
                                                                                  r->scope, cf_projection,
                                                                                  r->count);
    size_t neuron_count = 0, groups = 0;

    for (size_t i = 0; i < r->count; i++)
        neuron_count += cf_weight_rows(&expert_of(moe, &r->choices[i])->gate);
    float *const gates = cf_scratch(pass, neuron_count), *const neurons = cf_scratch(pass, neuron_count);

    for (size_t first = 0, end = 0, at = 0; first < r->count; first = end, groups++) {
        const cf_ffn *const ffn = expert_of(moe, &r->choices[first]);
        float *const x = rows + first * pass->settings->hidden;

        while (end < r->count && r->choices[end].expert == r->choices[first].expert)
            end++;
        ins[2 * groups] = (cf_projection){&ffn->gate, x, gates + at, end - first, true};
        ins[2 * groups + 1] = (cf_projection){&ffn->up, x, neurons + at, end - first, true};
        outs[groups] = (cf_projection){&ffn->down, neurons + at, x, end - first, true};
        at += (end - first) * cf_weight_rows(&ffn->gate);
    }
    cf_project(pass, ins, 2 * groups);
    pass->math->gate(pass->math, pass->settings->activation, neurons, gates, neurons, neuron_count);
    cf_project(pass, outs, groups);
}

float *cf_run_moe(cf_pass *pass, const cf_moe *moe, const float *x)
{
    const size_t hidden = pass->settings->hidden;
    const routing r = route(pass, moe, x);
    float *const rows = cf_scratch(pass, r.count * hidden);

    for (size_t i = 0; i < r.count; i++)
        memcpy(rows + i * hidden, x + r.choices[i].token * hidden, hidden * sizeof(float));
    run_experts(pass, moe, &r, rows);

    float *const out =
        memset(cf_scratch(pass, pass->tokens * hidden), 0, pass->tokens * hidden * sizeof(float));
    for (size_t i = 0; i < r.count; i++)
        pass->math->add(pass->math, out + r.choices[i].token * hidden, rows + i * hidden, r.choices[i].share,
                        hidden);
    cf_scope_free(r.scope);
    return out;
}
