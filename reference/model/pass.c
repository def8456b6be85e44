#include "reference/model/pass.h"

enum { ACTIVATION_BYTES = 64 << 20, MAX_BATCH = 512 };
enum { SHORT_CACHE_BYTES = 64 << 10, CACHE_BLOCK_BYTES = 32 << 20 };

static uint64_t moe_width(const cf_moe *moe, const cf_settings *s)
{
    uint64_t widest = s->hidden;

    for (uint64_t e = 0; e < moe->expert_count; e++)
        widest = cf_max(widest, cf_weight_rows(&moe->experts[e].gate));
    return cf_max(moe->expert_count,
                  cf_min(s->moe.top_k, moe->expert_count) * widest + cf_weight_rows(&moe->shared.gate));
}

static uint64_t layer_width(const cf_layer *layer, const cf_settings *s)
{
    return cf_max(cf_max(cf_weight_rows(&layer->attention.q), cf_weight_rows(&layer->delta_net.qkv)),
                  cf_max(cf_weight_rows(&layer->ffn.gate), moe_width(&layer->moe, s)));
}

/* A layer holds about four activations of its greatest width at once, and six of the stream's. */
static size_t batch_size(const cf_model *model)
{
    const cf_settings *const s = &model->settings;
    uint64_t widest = model->mtp ? layer_width(&model->mtp->layer, s) : 0;

    for (size_t i = 0; i < s->layers; i++)
        widest = cf_max(widest, layer_width(&model->layers[i], s));
    return cf_max(2, cf_min(MAX_BATCH, ACTIVATION_BYTES / sizeof(float) / (4 * widest + 6 * s->hidden)));
}

cf_pass *cf_pass_new(cf_scope *scope, const cf_math *math, const cf_model *model, size_t capacity)
{
    const cf_settings *const s = &model->settings;
    cf_pass *const pass = CF_NEW(scope, cf_pass, 1);

    *pass = (cf_pass){.scope = scope,
                      .math = math,
                      .model = model,
                      .settings = s,
                      .visits = s->layers * s->loops,
                      .capacity = capacity,
                      .batch_size = cf_min(capacity, batch_size(model))};
    pass->memories = CF_NEW(scope, cf_memory, pass->visits);
    pass->stream = cf_alloc_aligned(scope, pass->batch_size * s->hidden, sizeof(float));
    if (model->mtp)
        pass->draft_stream = cf_alloc_aligned(scope, pass->batch_size * s->hidden, sizeof(float));
    if (s->layers || model->mtp) /* or no tensor has vouched for head_dim */
        cf_rope_prepare(pass);
    return pass;
}

float *cf_scratch(cf_pass *pass, size_t count)
{
    if (pass->slots_taken == pass->slot_count)
        (void)CF_PUSH(pass->scope, pass->slots, pass->slot_count);

    cf_slot *const slot = &pass->slots[pass->slots_taken++];
    if (!slot->data || slot->size < count) {
        cf_scope_free(slot->scope);
        slot->scope = cf_scope_new(pass->scope);
        slot->data = cf_alloc_unset(slot->scope, count, sizeof(float));
        slot->size = count;
    }
    return slot->data;
}

/* Long caches share a block, so that all of each lies on huge pages. Short ones would gain nothing, and have
 * blocks of their own, whose ends sanitizers guard. */
float *cf_cache_new(cf_pass *pass, size_t width)
{
    const uint64_t size = cf_mul(pass->capacity, width);

    if (size < SHORT_CACHE_BYTES / sizeof(float))
        return cf_alloc_unset(pass->scope, size, sizeof(float));
    if (pass->cache_left < size) {
        const size_t count = cf_max(1, cf_min(2 * pass->visits, CACHE_BLOCK_BYTES / sizeof(float) / size));

        pass->cache = cf_alloc_unset(pass->scope, size, count * sizeof(float));
        pass->cache_left = count * size;
    }
    pass->cache_left -= size;
    return pass->cache + pass->cache_left;
}

void cf_show(const cf_pass *pass, cf_step_kind kind, const float *values, size_t width)
{
    if (pass->observer.see)
        pass->observer.see(pass->observer.arg,
                           &(cf_step_rows){kind, pass->visit, pass->position, pass->tokens, width, values});
}
