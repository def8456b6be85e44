/* LFM2's gated convolution: in_proj gives b, c and u, and the output is out_proj * (c * convolve(b * u)). The
 * spec does not name it, and this follows cortiq's ShortConv (ruling C33). */
#include "reference/model/mixers/mixer.h"

static void bind(cf_binder *b, cf_layer *layer, cf_head_shape unused)
{
    const cf_settings *const s = &b->model->settings;
    cf_convolution_weights *const w = &layer->convolution;

    (void)unused;
    w->in = cf_bind(b, "short_conv.in_proj.weight", 3 * s->hidden, s->hidden);
    w->taps = cf_bind(b, "short_conv.conv.weight", s->hidden, s->linear.conv_width);
    w->out = cf_bind(b, "short_conv.out_proj.weight", s->hidden, s->hidden);
    layer->mixer_width = 3 * s->hidden;
}

/* The convolution's last inputs, which are zeros before the text. There is a row for each tap: one more than
 * the next token needs, so that the last can be forgotten. */
typedef struct {
    char *rows;
    size_t count, row_bytes;
} memory;

static void *new_state(cf_pass *pass, const cf_layer *layer)
{
    memory *const m = CF_NEW(pass->scope, memory, 1);

    m->count = layer->convolution.taps.tensor->payload.cols;
    m->row_bytes = pass->settings->hidden * cf_value_size(pass->math);
    m->rows = pass->schedule->allocate(pass->scope, m->count, m->row_bytes);
    return m;
}

static void *run(cf_pass *pass, const cf_layer *layer, void *state, const void *x)
{
    enum { B, C, U, PARTS };
    const cf_math *const math = pass->math;
    const cf_convolution_weights *const w = &layer->convolution;
    const memory *const m = state;
    const size_t tokens = pass->tokens;
    const size_t hidden = pass->settings->hidden;
    const void *const parts = cf_project(pass, &w->in, x, tokens);
    void *const inputs = cf_scratch(pass, (m->count + tokens) * hidden);
    void *const out = cf_scratch(pass, tokens * hidden);

    cf_show(pass, CF_STEP_LINEAR_QKV, parts, PARTS * hidden);
    cf_copy_values(math, inputs, m->rows, m->count * hidden);
    for (size_t t = 0; t < tokens; t++)
        math->gate(math, CF_IDENTITY, cf_value_at(math, inputs, (m->count + t) * hidden),
                   cf_value_at(math, parts, (t * PARTS + B) * hidden),
                   cf_value_at(math, parts, (t * PARTS + U) * hidden), hidden);
    cf_copy_values(math, m->rows, cf_value_at(math, inputs, tokens * hidden), m->count * hidden);

    math->convolve(math, pass->scope,
                   &(cf_convolution){cf_value_at(math, inputs, hidden), cf_read_all(pass, &w->taps), out,
                                     tokens, hidden, m->count, CF_IDENTITY});
    cf_show(pass, CF_STEP_CONVOLUTION, out, hidden);
    for (size_t t = 0; t < tokens; t++) {
        void *const row = cf_value_at(math, out, t * hidden);

        math->gate(math, CF_IDENTITY, row, cf_value_at(math, parts, (t * PARTS + C) * hidden), row, hidden);
    }
    cf_show(pass, CF_STEP_GATED, out, hidden);
    return cf_project(pass, &w->out, out, tokens);
}

static void forget_last_token(void *state)
{
    const memory *const m = state;

    memmove(m->rows + m->row_bytes, m->rows, (m->count - 1) * m->row_bytes);
}

const cf_mixer cf_short_convolution = {
    .bind = bind, .new_state = new_state, .run = run, .rewind = forget_last_token};
