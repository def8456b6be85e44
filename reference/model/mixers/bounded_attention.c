/* Bounded attention: one softmax over a window of positions and a few learned keys, its sinks. It is cortiq's
 * own, under `anchor_core`, and has no text (ruling C38). */
#include "reference/model/mixers/heads.h"

static void bind(cf_binder *b, cf_layer *layer, cf_head_shape shape)
{
    const uint64_t sinks = shape.kv_heads * b->model->settings.bounded.sinks;

    layer->attention.shape = shape;
    cf_bind_projections(b, layer);
    layer->bounded.sink_keys = cf_bind(b, "self_attn.sink_k.weight", sinks, shape.head_dim);
    layer->bounded.sink_values = cf_bind(b, "self_attn.sink_v.weight", sinks, shape.head_dim);
}

/* From [kv_heads][sinks][head_dim] to the order of a cache. */
static void *read_sinks(cf_pass *pass, const cf_weight *weight, cf_head_shape shape)
{
    const size_t sinks = pass->settings->bounded.sinks;
    void *const cached = cf_scratch(pass, sinks * shape.kv_heads * shape.head_dim);

    for (size_t i = 0; i < sinks * shape.kv_heads; i++)
        cf_read_row(pass, cf_value_at(pass->math, cached, i * shape.head_dim), weight,
                    i % shape.kv_heads * sinks + i / shape.kv_heads);
    return cached;
}

static cf_attention job_with_totals(cf_pass *pass, cf_head_shape shape, const cf_kv_cache *cache,
                                    const void *q)
{
    cf_attention job = cf_attention_job(pass, shape, cache, q);

    job.log_totals = cf_scratch(pass, job.tokens * job.heads);
    return job;
}

/* Every token sees all the sinks, as if it stood at the last of them. */
static cf_attention attend_to_sinks(cf_pass *pass, const cf_layer *layer, const void *q)
{
    const cf_math *const math = pass->math;
    const cf_head_shape shape = layer->attention.shape;
    const cf_kv_cache sinks = {read_sinks(pass, &layer->bounded.sink_keys, shape),
                               read_sinks(pass, &layer->bounded.sink_values, shape)};
    const cf_attention all = job_with_totals(pass, shape, &sinks, q);
    cf_attention one = all;

    one.position = pass->settings->bounded.sinks - 1;
    one.tokens = 1;
    for (size_t t = 0; t < all.tokens; t++) {
        one.queries = cf_value_at(math, q, t * all.heads * all.head_dim);
        one.out = cf_value_at(math, all.out, t * all.heads * all.value_dim);
        one.log_totals = cf_value_at(math, all.log_totals, t * all.heads);
        math->attend(math, pass->scope, &one);
    }
    return all;
}

/* swa_sink_v2 gives each KV head a window. Its heads keep the results of a job with that window. */
static cf_attention attend_to_windows(cf_pass *pass, cf_head_shape shape, const cf_kv_cache *cache,
                                      const void *q)
{
    const cf_math *const math = pass->math;
    const cf_numbers windows = pass->settings->bounded.windows_by_kv_head;
    const size_t sharers = shape.heads / shape.kv_heads;
    const cf_attention kept = job_with_totals(pass, shape, cache, q);
    cf_attention job = job_with_totals(pass, shape, cache, q);

    for (size_t group = 0; group < shape.kv_heads; group++) {
        const size_t window = windows.count ? (size_t)windows.items[group] : pass->settings->bounded.window;

        if (window != job.window) {
            job.window = window;
            math->attend(math, pass->scope, &job);
        }
        for (size_t i = group * sharers; i < job.tokens * job.heads; i += job.heads) {
            cf_copy_values(math, cf_value_at(math, kept.out, i * job.value_dim),
                           cf_value_at(math, job.out, i * job.value_dim), sharers * job.value_dim);
            cf_copy_values(math, cf_value_at(math, kept.log_totals, i), cf_value_at(math, job.log_totals, i),
                           sharers);
        }
    }
    return kept;
}

/* The sinks have no position, so they meet q before RoPE turns it. */
static void *run(cf_pass *pass, const cf_layer *layer, void *state, const void *x)
{
    const cf_math *const math = pass->math;
    const cf_attention_weights *const w = &layer->attention;
    const cf_qkv heads = cf_project_qkv(pass, w, state, x);
    const cf_attention sinks =
        pass->settings->bounded.sinks ? attend_to_sinks(pass, layer, heads.q) : (cf_attention){0};

    cf_rotate_qk(pass, &pass->global_rope, w->shape, heads);

    const cf_attention job = attend_to_windows(pass, w->shape, state, heads.q);
    for (size_t i = 0; i < sinks.tokens * sinks.heads; i++)
        cf_widen_softmax(math, &job, i, cf_get(math, sinks.log_totals, i),
                         cf_value_at(math, sinks.out, i * sinks.value_dim));
    cf_show(pass, CF_STEP_ATTENTION, job.out, job.heads * job.value_dim);
    return cf_join_heads(pass, w, job.out);
}

const cf_mixer cf_bounded_attention = {.bind = bind, .new_state = cf_new_kv_cache, .run = run};
