/* Rotary position embedding: pair j of a head turns by position * frequency[j]. CMF §2 and
 * P64 §6 name its settings. The formulas are those of transformers. */
#include "reference/model/pass.h"
#include "reference/model/yarn.h"

#include <math.h>

/* Only the first dims of each head turn. */
static cf_rope plain_rope(cf_pass *pass, double theta, size_t dims)
{
    cf_rope rope = {.pairs = dims / 2, .amplitude = 1};

    rope.frequencies = CF_NEW(pass->scope, double, rope.pairs);
    rope.cos = cf_alloc(pass->scope, pass->batch_size * rope.pairs, cf_value_size(pass->math));
    rope.sin = cf_alloc(pass->scope, pass->batch_size * rope.pairs, cf_value_size(pass->math));
    for (size_t j = 0; j < rope.pairs; j++)
        rope.frequencies[j] = pow(theta, -(double)j / (double)rope.pairs);
    return rope;
}

/* The pair, as a real number, that turns this many times within the original context. */
static double pair_that_turns(const cf_settings *s, size_t pairs, double turns)
{
    return (double)pairs * log((double)s->yarn.original_positions / (2 * M_PI * turns)) / log(s->rope.theta);
}

/* YaRN leaves the fast pairs alone, slows the slow ones by `factor`, and ramps in between. */
double cf_yarn_slowing(const cf_settings *s, size_t pairs, size_t j)
{
    const double low = fmax(floor(pair_that_turns(s, pairs, s->yarn.beta_fast)), 0);
    const double high = fmin(ceil(pair_that_turns(s, pairs, s->yarn.beta_slow)), 2 * (double)pairs - 1);
    const double ramp = fmin(fmax(((double)j - low) / (high == low ? 0.001 : high - low), 0), 1);

    return 1 - ramp + ramp / s->yarn.factor;
}

/* Linear scaling divides every frequency alike. Llama 3 has a divisor for each, which GGUF stores as a
 * tensor. */
static cf_rope scaled_rope(cf_pass *pass, size_t dims)
{
    const cf_settings *const s = pass->settings;
    const cf_weight *const stored = &pass->model->rope_divisors;
    const void *const divisors = stored->tensor ? cf_read_all(pass, stored) : NULL;
    cf_rope rope = plain_rope(pass, s->rope.theta, dims);

    if (s->yarn.factor)
        rope.amplitude = s->yarn.amplitude;
    for (size_t j = 0; j < rope.pairs; j++) {
        if (s->yarn.factor)
            rope.frequencies[j] *= cf_yarn_slowing(s, rope.pairs, j);
        rope.frequencies[j] /= s->rope.position_scale;
        if (divisors && j < stored->tensor->payload.cols)
            rope.frequencies[j] /= cf_get(pass->math, divisors, j);
        else if (j < s->rope.divisors.count)
            rope.frequencies[j] /= s->rope.divisors.items[j];
    }
    return rope;
}

/* Gemma 4 pairs the halves of the whole head, and gives the slow pairs no frequency at all. The product is
 * taken in f32, as upstream takes it. */
static cf_rope global_rope(cf_pass *pass)
{
    const cf_settings *const s = pass->settings;
    const size_t dims = cf_global_rotary_dims(s);
    const size_t turning = (size_t)((float)dims * (float)s->global.turning_fraction) / 2;
    const cf_rope rope = scaled_rope(pass, dims);

    for (size_t j = turning; s->global.turning_fraction && j < rope.pairs; j++)
        rope.frequencies[j] = 0;
    return rope;
}

/* §2: sliding layers use rope_local_base_freq and local_partial_rotary_factor. With a base of their own they
 * take no scaling. */
static cf_rope local_rope(cf_pass *pass)
{
    const cf_settings *const s = pass->settings;
    const size_t dims = cf_local_rotary_dims(s);

    return s->rope.local_theta ? plain_rope(pass, s->rope.local_theta, dims) : scaled_rope(pass, dims);
}

/* Only what some layer uses, as no tensor's shape has confirmed the size of the other. */
void cf_rope_prepare(cf_pass *pass)
{
    bool has_global = pass->model->mtp != NULL;
    bool has_local = false;

    for (size_t i = 0; i < pass->settings->layers; i++) {
        const cf_layer *const layer = &pass->model->layers[i];

        has_local |= layer->kind == CF_SLIDING_ATTENTION;
        has_global |= layer->kind != CF_SLIDING_ATTENTION && layer->attention.shape.heads;
    }
    if (has_global)
        pass->global_rope = global_rope(pass);
    if (has_local)
        pass->local_rope = local_rope(pass);
}

static void seek(const cf_pass *pass, const cf_rope *rope)
{
    for (size_t t = 0; t < pass->tokens; t++)
        for (size_t j = 0; j < rope->pairs; j++) {
            const double angle = (double)(pass->position + t) * rope->frequencies[j];

            cf_set(pass->math, rope->cos, t * rope->pairs + j, rope->amplitude * cos(angle));
            cf_set(pass->math, rope->sin, t * rope->pairs + j, rope->amplitude * sin(angle));
        }
}

void cf_rope_seek(cf_pass *pass)
{
    seek(pass, &pass->global_rope);
    seek(pass, &pass->local_rope);
}

void cf_rope_apply(const cf_pass *pass, const cf_rope *rope, void *x, size_t heads, size_t head_dim)
{
    pass->math->rotate(pass->math,
                       &(cf_rotation){x, rope->cos, rope->sin, pass->tokens, heads, head_dim, rope->pairs,
                                      pass->settings->rope.pairing == CF_ROPE_ADJACENT});
}
