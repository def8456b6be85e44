/* GatedDeltaNet: a short causal convolution, then a matrix for each head that decays and is corrected. CMF §2
 * only names it, as LinearAttention. The maths is that of Qwen3.5 in transformers. */
#include "reference/model/mixers/mixer.h"

#include <math.h>

/* The spec's own example of a header states neither head size (ruling C26). */
static void derive_linear_sizes(cf_binder *b)
{
    cf_settings *const s = &b->model->settings;
    const uint64_t values = cf_binder_rows(b, "linear_attn.in_proj_z.weight");
    const uint64_t all = cf_binder_rows(b, "linear_attn.in_proj_qkv.weight");

    if (!s->linear.value_dim)
        s->linear.value_dim = cf_max(1, values / s->linear.value_heads);
    if (!s->linear.key_dim)
        s->linear.key_dim = cf_max(1, (all - cf_min(all, values)) / 2 / s->linear.key_heads);
    cf_assume(b, "linear attention has keys of %" PRIu64 " and values of %" PRIu64 ", by its tensors' shapes",
              s->linear.key_dim, s->linear.value_dim);
}

static void bind(cf_binder *b, cf_layer *layer, cf_head_shape unused)
{
    const cf_settings *const s = &b->model->settings;
    cf_delta_net_weights w;

    (void)unused;
    if (!s->linear.key_dim || !s->linear.value_dim)
        derive_linear_sizes(b);

    const uint64_t heads = s->linear.value_heads;
    const uint64_t values = cf_mul(heads, s->linear.value_dim);
    const uint64_t channels =
        cf_min(cf_add(cf_mul(2 * s->linear.key_heads, s->linear.key_dim), values), CF_ANY_SIZE - 1);
    w.qkv = cf_bind(b, "linear_attn.in_proj_qkv.weight", channels, s->hidden);
    w.z = cf_bind(b, "linear_attn.in_proj_z.weight", values, s->hidden);
    w.a = cf_bind(b, "linear_attn.in_proj_a.weight", heads, s->hidden);
    w.b = cf_bind(b, "linear_attn.in_proj_b.weight", heads, s->hidden);
    w.conv = cf_bind(b, "linear_attn.conv1d.weight", channels, s->linear.conv_width);
    w.a_log = cf_bind(b, "linear_attn.A_log", 1, heads);
    w.dt_bias = cf_bind(b, "linear_attn.dt_bias", 1, heads);
    w.norm = cf_bind(b, "linear_attn.norm.weight", 1, s->linear.value_dim);
    w.out = cf_bind(b, "linear_attn.out_proj.weight", s->hidden, values);
    layer->delta_net = w;
    layer->mixer_width = channels;
}

/* Each array is the convolution's last inputs (`history` values), then every head's matrix. */
typedef struct {
    void *now;
    void *earlier; /* one token ago, if the pass may rewind */
    size_t history, size;
} memory;

static void *new_state(cf_pass *pass, const cf_layer *layer)
{
    const cf_settings *const s = pass->settings;
    memory *const m = CF_NEW(pass->scope, memory, 1);

    m->history = (s->linear.conv_width - 1) * cf_weight_rows(&layer->delta_net.qkv);
    m->size = cf_add(m->history, cf_mul(cf_weight_rows(&layer->delta_net.z), s->linear.key_dim));
    m->now = pass->schedule->allocate(pass->scope, m->size, cf_value_size(pass->math));
    return m;
}

/* In place, a becomes the decay, exp(-exp(A_log) * softplus(a + dt_bias)), and b becomes beta, sigmoid(b). */
static void make_gates(cf_pass *pass, const cf_delta_net_weights *w, void *a, void *b)
{
    const cf_math *const math = pass->math;
    const size_t heads = pass->settings->linear.value_heads;
    const float *const a_log = cf_as_floats(pass, cf_read_all(pass, &w->a_log), heads);

    cf_add_bias(pass, a, &w->dt_bias);
    for (size_t i = 0; i < pass->tokens * heads; i++) {
        cf_set(math, a, i, expf(-expf(a_log[i % heads]) * cf_softplus((float)cf_get(math, a, i))));
        cf_set(math, b, i, cf_sigmoid((float)cf_get(math, b, i)));
    }
}

/* Takes `count` of the job's tokens into the memory. inputs is the history, then a row for each token. */
static void recur(const cf_math *math, memory *m, const void *inputs, cf_delta_rule job, size_t first,
                  size_t count)
{
    const size_t width = job.value_heads * job.value_dim;
    const size_t channels = 2 * job.key_heads * job.key_dim + width;

    job.qkv = cf_value_at(math, job.qkv, first * channels);
    job.decay = cf_value_at(math, job.decay, first * job.value_heads);
    job.beta = cf_value_at(math, job.beta, first * job.value_heads);
    job.out = cf_value_at(math, job.out, first * width);
    job.state = cf_value_at(math, m->now, m->history);
    job.tokens = count;
    math->delta_rule(math, &job);
    cf_copy_values(math, m->now, cf_value_at(math, inputs, (first + count) * channels), m->history);
}

static void *run(cf_pass *pass, const cf_layer *layer, void *state, const void *x)
{
    const cf_math *const math = pass->math;
    const cf_settings *const s = pass->settings;
    const cf_delta_net_weights *const w = &layer->delta_net;
    memory *const m = state;
    const size_t tokens = pass->tokens;
    const size_t heads = s->linear.value_heads;
    const size_t channels = cf_weight_rows(&w->qkv);
    const size_t width = cf_weight_rows(&w->z);

    void *const inputs = cf_scratch(pass, m->history + tokens * channels);
    void *const projected = cf_value_at(math, inputs, m->history);
    void *const z = cf_scratch(pass, tokens * width);
    void *const a = cf_scratch(pass, tokens * heads);
    void *const b = cf_scratch(pass, tokens * heads);
    const cf_projection projections[] = {
        {&w->qkv, x, projected, tokens}, {&w->z, x, z, tokens}, {&w->a, x, a, tokens}, {&w->b, x, b, tokens}};
    pass->schedule->project(pass, projections, CF_COUNT(projections));
    cf_show(pass, CF_STEP_LINEAR_QKV, projected, channels);
    make_gates(pass, w, a, b);

    /* Each channel is convolved with its own last few inputs, which are zeros before the text. */
    void *const qkv = cf_scratch(pass, tokens * channels);
    cf_copy_values(math, inputs, m->now, m->history);
    math->convolve(math, pass->scope,
                   &(cf_convolution){inputs, cf_read_all(pass, &w->conv), qkv, tokens, channels,
                                     s->linear.conv_width, CF_SILU});
    cf_show(pass, CF_STEP_CONVOLUTION, qkv, channels);

    void *const out = cf_scratch(pass, tokens * width);
    const cf_delta_rule job = {.qkv = qkv,
                               .decay = a,
                               .beta = b,
                               .out = out,
                               .key_heads = s->linear.key_heads,
                               .value_heads = heads,
                               .key_dim = s->linear.key_dim,
                               .value_dim = s->linear.value_dim};
    recur(math, m, inputs, job, 0, tokens - pass->may_rewind);
    if (pass->may_rewind) {
        if (!m->earlier)
            m->earlier = pass->schedule->allocate(pass->scope, m->size, cf_value_size(math));
        cf_copy_values(math, m->earlier, m->now, m->size);
        recur(math, m, inputs, job, tokens - 1, 1);
    }
    cf_show(pass, CF_STEP_ATTENTION, out, width);

    /* Each head is normalised, by w whatever the model's norm_style, and gated by silu(z). */
    cf_normalise(pass, out, out, tokens * heads, &w->norm, CF_NORM_PLAIN);
    math->gate(math, CF_SILU, out, z, out, tokens * width);
    cf_show(pass, CF_STEP_GATED, out, width);
    return cf_project(pass, &w->out, out, tokens);
}

static void forget_last_token(void *state)
{
    memory *const m = state;
    void *const discarded = m->now;

    m->now = m->earlier;
    m->earlier = discarded;
}

const cf_mixer cf_delta_net = {.bind = bind, .new_state = new_state, .run = run, .rewind = forget_last_token};
