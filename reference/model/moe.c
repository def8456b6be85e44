/* CMF §2.2, a mixture of experts: a router scores them, and each token gets a weighted sum of its top k. */
#include "reference/model/pass.h"

#include <math.h>
#include <stdlib.h>

/* §5: a mask with expert bits narrows the choice to those that are set. It has none for appended experts. */
static bool is_routable(const cf_pass *pass, size_t expert)
{
    return !pass->mask || !pass->mask->experts.rows ||
           (expert < pass->mask->experts.width && cmf_bit(pass->mask->experts, cf_layer_index(pass), expert));
}

/* C38: of one expert chosen by resonance, the score is 1, and no expert_bias counts. */
static bool takes_the_nearest(const cf_pass *pass, const cf_moe *moe)
{
    return moe->descriptors && cf_min(pass->settings->moe.top_k, moe->expert_count) == 1;
}

/* Turns the router's logits into scores: a softmax over the routable experts (§5), or a sigmoid of each. */
static void score(const cf_pass *pass, const cf_moe *moe, float *scores)
{
    const size_t experts = moe->expert_count;

    for (size_t e = 0; e < experts; e++)
        if (!is_routable(pass, e))
            scores[e] = -INFINITY;
    if (takes_the_nearest(pass, moe)) {
        const size_t nearest = cf_argmax(scores, experts);

        for (size_t e = 0; e < experts; e++)
            scores[e] = e == nearest ? 1 : 0;
    } else if (pass->settings->moe.uses_sigmoid) {
        for (size_t e = 0; e < experts; e++)
            scores[e] = cf_sigmoid(scores[e]);
    } else {
        cf_softmax(scores, experts);
    }
}

/* Greatest first. Ties go to the lower index. */
static int compare_shares(const void *left, const void *right)
{
    const cf_expert_choice *const a = left;
    const cf_expert_choice *const b = right;

    if (a->share != b->share)
        return a->share > b->share ? -1 : 1;
    return a->index < b->index ? -1 : 1;
}

/* Puts a token's top k first in `ranked`, and gives how many they are. Leaves each expert's share in scores.
 */
static size_t choose(const cf_pass *pass, const cf_moe *moe, size_t token, float *scores, const void *bias,
                     cf_expert_choice *ranked)
{
    const cf_settings *const s = pass->settings;
    size_t eligible = 0;
    float sum = 0;

    /* expert_bias counts for the choice, and not for the shares. */
    score(pass, moe, scores);
    for (size_t e = 0; e < moe->expert_count; e++) {
        const float merit = scores[e] + (bias ? (float)cf_get(pass->math, bias, e) : 0);

        if (is_routable(pass, e))
            ranked[eligible++] =
                (cf_expert_choice){&moe->experts[e], e, token, isnan(merit) ? INFINITY : merit};
    }
    qsort(ranked, eligible, sizeof *ranked, compare_shares);

    /* norm_topk_prob makes the chosen scores add up to 1. Then routed_scaling_factor multiplies them. */
    const size_t chosen = cf_min(s->moe.top_k, eligible);
    for (size_t i = 0; i < chosen; i++)
        sum += ranked[i].share = scores[ranked[i].index];
    memset(scores, 0, moe->expert_count * sizeof(float));
    for (size_t i = 0; i < chosen; i++) {
        ranked[i].share *= (float)s->moe.scale / (s->moe.renormalises && sum > 0 ? sum : 1);
        scores[ranked[i].index] = ranked[i].share;
    }
    return chosen;
}

static int compare_indices(const void *left, const void *right)
{
    const cf_expert_choice *const a = left;
    const cf_expert_choice *const b = right;

    if (a->index != b->index)
        return a->index < b->index ? -1 : 1;
    return a->token < b->token ? -1 : 1;
}

/* per_expert_scale multiplies each share once they add up to 1. It has none for a shared expert. */
static void scale_shares(cf_pass *pass, const cf_moe *moe, cf_expert_choice *choices, size_t count)
{
    const void *const scales = cf_read_all(pass, &moe->scales);

    for (size_t i = 0; i < count; i++)
        if (choices[i].index < moe->scales.tensor->payload.cols)
            choices[i].share *= (float)cf_get(pass->math, scales, choices[i].index);
}

void *cf_run_moe(cf_pass *pass, const cf_moe *moe, const void *x, const void *router_x)
{
    const size_t tokens = pass->tokens;
    const size_t experts = moe->expert_count;
    float *const scores = cf_as_floats(pass,
                                       moe->descriptors ? cf_resonate(pass, moe, router_x)
                                                        : cf_project(pass, &moe->router, router_x, tokens),
                                       tokens * experts);
    const void *const bias = moe->selection_bias.tensor && !takes_the_nearest(pass, moe)
                                 ? cf_read_all(pass, &moe->selection_bias)
                                 : NULL;
    const void *const gates = moe->shared_gate.tensor ? cf_project(pass, &moe->shared_gate, x, tokens) : NULL;
    CF_SCRATCH(scope, pass->scope);
    cf_expert_choice *const choices = /* with room to rank every expert for the last token */
        CF_NEW(scope, cf_expert_choice, experts + tokens * (cf_min(pass->settings->moe.top_k, experts) + 1));
    size_t count = 0;

    for (size_t t = 0; t < tokens; t++) {
        count += choose(pass, moe, t, scores + t * experts, bias, choices + count);
        /* The shared expert is always added: by the sigmoid of its gate, or by 1 if it has none. */
        if (moe->shared.gate.tensor)
            choices[count++] = (cf_expert_choice){
                &moe->shared, experts, t, gates ? cf_sigmoid((float)cf_get(pass->math, gates, t)) : 1};
    }
    if (pass->observer.see)
        pass->observer.see(pass->observer.arg, &(cf_step_rows){CF_STEP_EXPERT_SHARES, pass->visit,
                                                               pass->position, tokens, experts, scores});

    if (moe->scales.tensor)
        scale_shares(pass, moe, choices, count);

    const size_t size = tokens * pass->settings->hidden;
    void *const out = cf_scratch(pass, size);
    cf_clear_values(pass->math, out, size);
    qsort(choices, count, sizeof *choices, compare_indices);
    pass->schedule->add_experts(pass, out, x, choices, count);
    return out;
}
