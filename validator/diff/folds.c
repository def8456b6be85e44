/* A constant factor may be stated as a setting, or folded into any weight of the product that it scales.
 * Factors are only estimated here, and biases and norms are not followed, so "the same" is never concluded.
 */
#include "base/text.h"
#include "validator/diff/diff.h"

#include <math.h>

static const double tolerance = 0.02; /* a factor is estimated from a sample of rounded values */

/* The first three add to the stream. The norms undo a factor that they all share. */
typedef enum { EMBEDDING, ATTENTION, FFN, SCORES, LOGITS, PRODUCTS } product;

static const struct {
    const char *name, *bias;
    product product;
} parts[] = {{"embed_tokens.weight", NULL, EMBEDDING},    {"v_proj.weight", "v_proj.bias", ATTENTION},
             {"o_proj.weight", "o_proj.bias", ATTENTION}, {"mlp.up_proj.weight", NULL, FFN},
             {"mlp.down_proj.weight", NULL, FFN},         {"q_proj.weight", "q_proj.bias", SCORES},
             {"q_b_proj.weight", NULL, SCORES},           {"k_proj.weight", "k_proj.bias", SCORES},
             {"model.norm.weight", NULL, LOGITS},         {"lm_head.weight", NULL, LOGITS}};

/* For each product, B's over A's. */
typedef struct {
    double of[PRODUCTS];
} ratios;

static bool is_scaled(const cf_tensor_pair *pair)
{
    return pair->verdict == CF_OTHER_VALUES && pair->factor != 0 && strcmp(pair->pattern, "factor") == 0;
}

static double score_scale(const cf_settings *s)
{
    return 1 / sqrt(s->query_scalar ? s->query_scalar : (double)s->head_dim);
}

/* Gives whether the pair has a place in some product. A bias only follows its weight. */
static bool multiply(ratios *r, const cf_tensor_pair *pair)
{
    for (size_t i = 0; i < CF_COUNT(parts); i++) {
        if (parts[i].bias && cf_ends_with(pair->name, parts[i].bias))
            return true;
        if (cf_ends_with(pair->name, parts[i].name)) {
            r->of[parts[i].product] *= pair->factor;
            return true;
        }
    }
    return false;
}

static bool is_near(double x, double y)
{
    return fabs(x - y) <= tolerance * fabs(y);
}

static bool factors_cancel(const cf_diff *diff)
{
    const cf_settings *const a = &diff->a->settings, *const b = &diff->b->settings;
    const size_t layers = cf_min(a->layers, diff->tensor_count);
    ratios *const by_layer = CF_NEW(diff->scope, ratios, layers);
    ratios whole = {{[EMBEDDING] = b->embed_multiplier / a->embed_multiplier,
                     [LOGITS] = b->logit_multiplier / a->logit_multiplier}};
    bool has_head = false, has_fold = false;

    for (size_t i = 0; i < layers; i++)
        by_layer[i] = (ratios){{[ATTENTION] = 1, [FFN] = 1, [SCORES] = score_scale(b) / score_scale(a)}};
    for (const cf_tensor_pair *pair = diff->tensors; pair < diff->tensors + diff->tensor_count; pair++) {
        const uint64_t layer = cf_layer_named(pair->name);

        has_head |= strcmp(pair->name, "lm_head.weight") == 0;
        has_fold |= is_scaled(pair) && cf_ends_with(pair->name, ".weight") && !is_near(pair->factor, 1);
        if (is_scaled(pair) && !multiply(layer < layers ? &by_layer[layer] : &whole, pair))
            return false;
    }
    if (!has_head) /* both tie it to the embedding */
        whole.of[LOGITS] *= whole.of[EMBEDDING] * a->embed_multiplier / b->embed_multiplier;
    for (size_t i = 0; i < layers; i++)
        if (!is_near(by_layer[i].of[ATTENTION], whole.of[EMBEDDING]) ||
            !is_near(by_layer[i].of[FFN], whole.of[EMBEDDING]) || !is_near(by_layer[i].of[SCORES], 1))
            return false;
    return has_fold && is_near(whole.of[LOGITS], 1);
}

void cf_diff_folded_factors(cf_diff *diff)
{
    static const char excuse[] = "but the factors seem to cancel, as when a converter folds one elsewhere";

    if (diff->a->extent != CF_ALL_SETTINGS || diff->b->extent != CF_ALL_SETTINGS || !factors_cancel(diff))
        return;
    for (cf_tensor_pair *pair = diff->tensors; pair < diff->tensors + diff->tensor_count; pair++)
        if (is_scaled(pair)) {
            pair->verdict = CF_NOT_COMPARED;
            pair->description = cf_sprintf(diff->scope, "%s, %s", pair->description, excuse);
        }
    for (cf_remark *remark = diff->remarks; remark < diff->remarks + diff->remark_count; remark++)
        if (remark->key &&
            cf_has_word("embed_multiplier logit_multiplier query_pre_attn_scalar", remark->key)) {
            remark->bearing = CF_UNDECIDED;
            remark->message = cf_sprintf(diff->scope, "%s, %s", remark->message, excuse);
        }
}
