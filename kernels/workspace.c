#include "kernels/workspace.h"

enum { MAX_BATCH = 512, ACTIVATION_BYTES = 64 << 20, LOGIT_BYTES = 24 << 20, CACHE_BLOCK_BYTES = 32 << 20 };

/* Small arrays would gain nothing from sharing a block. They have their own, whose ends sanitizers guard. */
enum { SMALL_SCRATCH_BYTES = 4 << 10, SMALL_CACHE_BYTES = 64 << 10 };

enum { CACHE_LINE_FLOATS = 16 };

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
    return cf_max(layer->mixer_width, cf_max(cf_weight_rows(&layer->ffn.gate), moe_width(&layer->moe, s)));
}

/* A layer holds about four activations of its greatest width at once, and six of the stream's. */
static size_t floats_per_token(const cf_model *model)
{
    const cf_settings *const s = &model->settings;
    uint64_t widest = model->mtp ? layer_width(&model->mtp->layer, s) : 0;

    for (size_t i = 0; i < s->layers; i++)
        widest = cf_max(widest, layer_width(&model->layers[i], s));
    return 4 * widest + 6 * s->hidden;
}

cf_workspace cf_workspace_for(const cf_pass *pass)
{
    const cf_settings *const s = pass->settings;
    const size_t each = floats_per_token(pass->model);
    const size_t most = cf_min(MAX_BATCH, ACTIVATION_BYTES / sizeof(float) / each);
    cf_workspace space = {.batch_size = cf_min(pass->capacity, cf_max(2, most)), /* a token and its draft */
                          .logit_rows = cf_max(1, LOGIT_BYTES / sizeof(float) / s->vocab),
                          .loose = cf_scope_new(pass->scope)};
    const size_t logits = cf_min(space.batch_size, space.logit_rows) * (s->hidden + s->vocab);

    /* One token's worth more holds the decoded norms and biases. */
    space.scratch_size = cf_max(space.batch_size * each, logits) + each;
    space.scratch = cf_alloc_unset(pass->scope, space.scratch_size, sizeof(float));
    return space;
}

float *cf_workspace_scratch(cf_workspace *space, size_t count)
{
    const size_t start = cf_round_up(space->scratch_used, CACHE_LINE_FLOATS);

    if (count < SMALL_SCRATCH_BYTES / sizeof(float) || start + count > space->scratch_size)
        return cf_alloc_unset(space->loose, count, sizeof(float));
    space->scratch_used = start + count;
    return space->scratch + start;
}

void cf_workspace_free_scratch(cf_workspace *space, const cf_pass *pass)
{
    cf_scope_free(space->loose);
    space->loose = cf_scope_new(pass->scope);
    space->scratch_used = 0;
}

/* Long caches share a block, so that all of each lies on huge pages. */
float *cf_workspace_cache(cf_workspace *space, const cf_pass *pass, size_t width)
{
    const uint64_t size = cf_mul(pass->capacity, width);

    if (size < SMALL_CACHE_BYTES / sizeof(float))
        return cf_alloc_unset(pass->scope, size, sizeof(float));
    if (space->cache_left < size) {
        const size_t count = cf_max(1, cf_min(2 * pass->visits, CACHE_BLOCK_BYTES / sizeof(float) / size));

        space->cache = cf_alloc_unset(pass->scope, size, count * sizeof(float));
        space->cache_left = count * size;
    }
    space->cache_left -= size;
    return space->cache + space->cache_left;
}
