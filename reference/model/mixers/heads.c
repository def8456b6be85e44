#include "reference/model/mixers/heads.h"

#include <math.h>

void cf_bind_projections(cf_binder *b, cf_layer *layer)
{
    const uint64_t hidden = b->model->settings.hidden;
    cf_attention_weights *const w = &layer->attention;
    const cf_head_shape shape = w->shape;
    const uint64_t q_rows = shape.heads * shape.head_dim << w->has_sigmoid_gate;

    w->q = cf_bind(b, "self_attn.q_proj.weight", q_rows, hidden);
    w->k = cf_bind(b, "self_attn.k_proj.weight", shape.kv_heads * shape.head_dim, hidden);
    w->v = cf_bind(b, "self_attn.v_proj.weight", shape.kv_heads * shape.value_dim, hidden);
    w->o = cf_bind(b, "self_attn.o_proj.weight", hidden, shape.heads * shape.value_dim);
    layer->mixer_width = cf_max(q_rows, shape.heads * shape.value_dim);
}

void *cf_new_kv_cache(cf_pass *pass, const cf_layer *layer)
{
    const cf_head_shape shape = layer->attention.shape;
    cf_kv_cache *const cache = CF_NEW(pass->scope, cf_kv_cache, 1);

    cache->keys = pass->schedule->new_cache(pass, shape.kv_heads * shape.head_dim);
    cache->values = pass->schedule->new_cache(pass, shape.kv_heads * shape.value_dim);
    return cache;
}

cf_qkv cf_place_qkv(cf_pass *pass, const cf_attention_weights *w, const cf_kv_cache *cache)
{
    const size_t earlier_heads = pass->position * w->shape.kv_heads;

    return (cf_qkv){cf_scratch(pass, pass->tokens * cf_weight_rows(&w->q)),
                    cf_value_at(pass->math, cache->keys, earlier_heads * w->shape.head_dim),
                    cf_value_at(pass->math, cache->values, earlier_heads * w->shape.value_dim)};
}

void cf_show_qkv(cf_pass *pass, const cf_attention_weights *w, cf_qkv heads)
{
    cf_show(pass, CF_STEP_Q, heads.q, cf_weight_rows(&w->q));
    cf_show(pass, CF_STEP_K, heads.k, w->shape.kv_heads * w->shape.head_dim);
    cf_show(pass, CF_STEP_V, heads.v, w->shape.kv_heads * w->shape.value_dim);
}

cf_qkv cf_project_qkv(cf_pass *pass, const cf_attention_weights *w, const cf_kv_cache *cache, const void *x)
{
    const cf_qkv heads = cf_place_qkv(pass, w, cache);
    const cf_projection projections[] = {{&w->q, x, heads.q, pass->tokens},
                                         {&w->k, x, heads.k, pass->tokens},
                                         {&w->v, x, heads.v, pass->tokens}};

    pass->schedule->project(pass, projections, CF_COUNT(projections));
    cf_add_bias(pass, heads.q, &w->q_bias);
    cf_add_bias(pass, heads.k, &w->k_bias);
    cf_add_bias(pass, heads.v, &w->v_bias);
    cf_show_qkv(pass, w, heads);
    return heads;
}

void cf_rotate_qk(cf_pass *pass, const cf_rope *rope, cf_head_shape shape, cf_qkv heads)
{
    cf_rope_apply(pass, rope, heads.q, shape.heads, shape.head_dim);
    cf_rope_apply(pass, rope, heads.k, shape.kv_heads, shape.head_dim);
    cf_show(pass, CF_STEP_Q_ROPE, heads.q, shape.heads * shape.head_dim);
    cf_show(pass, CF_STEP_K_ROPE, heads.k, shape.kv_heads * shape.head_dim);
}

/* Scores are divided by the root of the header's head_dim, as in cortiq, even in a layer with wider heads.
 * Gemma has a number of its own for that, and Gemma 2 caps them. */
cf_attention cf_attention_job(cf_pass *pass, cf_head_shape shape, const cf_kv_cache *cache, const void *q)
{
    const cf_settings *const s = pass->settings;

    return (cf_attention){.queries = q,
                          .keys = cache->keys,
                          .values = cache->values,
                          .out = cf_scratch(pass, pass->tokens * shape.heads * shape.value_dim),
                          .position = pass->position,
                          .tokens = pass->tokens,
                          .heads = shape.heads,
                          .kv_heads = shape.kv_heads,
                          .head_dim = shape.head_dim,
                          .value_dim = shape.value_dim,
                          .scale = 1 / sqrtf(s->query_scalar ? (float)s->query_scalar : (float)s->head_dim),
                          .soft_cap = (float)s->score_cap};
}

void cf_widen_softmax(const cf_math *math, const cf_attention *done, size_t head, double log_total,
                      const void *mean)
{
    void *const out = cf_value_at(math, done->out, head * done->value_dim);
    const double kept = 1 / (1 + exp(log_total - cf_get(math, done->log_totals, head)));

    for (size_t i = 0; i < done->value_dim; i++)
        cf_set(math, out, i, kept * cf_get(math, out, i) + (mean ? (1 - kept) * cf_get(math, mean, i) : 0));
}

void *cf_join_heads(cf_pass *pass, const cf_attention_weights *w, void *attended)
{
    const size_t heads = w->shape.heads;
    const size_t dim = w->shape.value_dim;

    /* CMF §5: a head whose bit is clear is inactive. */
    for (size_t i = 0; pass->mask && i < pass->tokens * heads; i++)
        if (!cmf_bit(pass->mask->heads, cf_layer_index(pass), i % heads))
            cf_clear_values(pass->math, cf_value_at(pass->math, attended, i * dim), dim);
    if (w->has_sigmoid_gate || w->softplus_gate.tensor || pass->mask)
        cf_show(pass, CF_STEP_GATED, attended, heads * dim);

    void *const out = cf_project(pass, &w->o, attended, pass->tokens);
    cf_add_bias(pass, out, &w->o_bias);
    return out;
}
