/* Latent attention, as in DeepSeek V2 and V3 and MiniCPM3: every head's key and value come from one short
 * vector. The spec does not name it, and this follows cortiq (ruling C33). A head of q or k is its rotary
 * elements and then its plain ones, the reverse of transformers' order. The cache holds whole heads. */
#include "reference/model/mixers/heads.h"

#include <math.h>

static void bind(cf_binder *b, cf_layer *layer, cf_head_shape shape)
{
    const cf_settings *const s = &b->model->settings;
    const uint64_t q_rows = cf_min(cf_mul(shape.heads, shape.head_dim), CF_ANY_SIZE - 1);
    const uint64_t kv_rows =
        cf_min(cf_mul(shape.heads, s->latent.plain_dim + shape.value_dim), CF_ANY_SIZE - 1);
    cf_attention_weights *const a = &layer->attention;
    cf_latent_weights *const w = &layer->latent;

    a->shape = shape;
    if (s->latent.q_rank) {
        w->q_down = cf_bind(b, "self_attn.q_a_proj.weight", s->latent.q_rank, s->hidden);
        w->q_norm = cf_bind(b, "self_attn.q_a_layernorm.weight", 1, s->latent.q_rank);
        a->q = cf_bind(b, "self_attn.q_b_proj.weight", q_rows, s->latent.q_rank);
    } else {
        a->q = cf_bind(b, "self_attn.q_proj.weight", q_rows, s->hidden);
    }
    w->kv_down =
        cf_bind(b, "self_attn.kv_a_proj_with_mqa.weight", s->latent.kv_rank + s->latent.rope_dim, s->hidden);
    w->kv_norm = cf_bind(b, "self_attn.kv_a_layernorm.weight", 1, s->latent.kv_rank);
    w->kv_up = cf_bind(b, "self_attn.kv_b_proj.weight", kv_rows, s->latent.kv_rank);
    a->o = cf_bind(b, "self_attn.o_proj.weight", s->hidden, shape.heads * shape.value_dim);
    layer->mixer_width =
        cf_max(cf_max(q_rows, kv_rows), cf_max(s->latent.q_rank, cf_weight_rows(&w->kv_down)));
}

/* The start of each row, normalised by w whatever the model's norm_style. */
static const void *latent_of(cf_pass *pass, const void *rows, size_t width, const cf_weight *norm,
                             cf_step_kind step)
{
    const cf_math *const math = pass->math;
    const size_t rank = norm->tensor->payload.cols;
    void *const latent = cf_scratch(pass, pass->tokens * rank);

    for (size_t t = 0; t < pass->tokens; t++)
        cf_copy_values(math, cf_value_at(math, latent, t * rank), cf_value_at(math, rows, t * width), rank);
    cf_normalise(pass, latent, latent, pass->tokens, norm, CF_NORM_PLAIN);
    cf_show(pass, step, latent, rank);
    return latent;
}

/* A row of kv_down ends with the rotary part of the key, which all heads share. kv_up gives each head the
 * plain part of its key, and then its value. */
static void lay_out_heads(const cf_pass *pass, cf_head_shape shape, cf_qkv heads, const void *down,
                          const void *up)
{
    const cf_math *const math = pass->math;
    const size_t rank = pass->settings->latent.kv_rank;
    const size_t rotary = pass->settings->latent.rope_dim;
    const size_t plain = shape.head_dim - rotary;

    for (size_t i = 0; i < pass->tokens * shape.heads; i++) {
        const void *const own = cf_value_at(math, up, i * (plain + shape.value_dim));
        void *const key = cf_value_at(math, heads.k, i * shape.head_dim);

        cf_copy_values(math, key, cf_value_at(math, down, i / shape.heads * (rank + rotary) + rank), rotary);
        cf_copy_values(math, cf_value_at(math, key, rotary), own, plain);
        cf_copy_values(math, cf_value_at(math, heads.v, i * shape.value_dim), cf_value_at(math, own, plain),
                       shape.value_dim);
    }
}

/* DeepSeek's YaRN sharpens the scores by the square of this. */
static float growth_of_scores(const cf_settings *s)
{
    return s->yarn.factor > 1 ? (float)(0.1 * s->yarn.score_growth * log(s->yarn.factor) + 1) : 1;
}

static void *run(cf_pass *pass, const cf_layer *layer, void *state, const void *x)
{
    const cf_attention_weights *const a = &layer->attention;
    const cf_latent_weights *const w = &layer->latent;
    const size_t tokens = pass->tokens;
    const void *const q_input = w->q_down.tensor
                                    ? latent_of(pass, cf_project(pass, &w->q_down, x, tokens),
                                                cf_weight_rows(&w->q_down), &w->q_norm, CF_STEP_Q_LATENT)
                                    : x;
    const void *const down = cf_project(pass, &w->kv_down, x, tokens);
    const void *const latent =
        latent_of(pass, down, cf_weight_rows(&w->kv_down), &w->kv_norm, CF_STEP_KV_LATENT);

    const cf_qkv heads = cf_place_qkv(pass, a, state);
    void *const up = cf_scratch(pass, tokens * cf_weight_rows(&w->kv_up));
    const cf_projection projections[] = {{&a->q, q_input, heads.q, tokens}, {&w->kv_up, latent, up, tokens}};
    pass->schedule->project(pass, projections, CF_COUNT(projections));
    lay_out_heads(pass, a->shape, heads, down, up);
    cf_show_qkv(pass, a, heads);
    if (!pass->settings->latent.skips_rope)
        cf_rotate_qk(pass, &pass->global_rope, a->shape, heads);

    cf_attention job = cf_attention_job(pass, a->shape, state, heads.q);
    job.scale = powf(growth_of_scores(pass->settings), 2) / sqrtf((float)job.head_dim);
    pass->math->attend(pass->math, pass->scope, &job);
    cf_show(pass, CF_STEP_ATTENTION, job.out, job.heads * job.value_dim);
    return cf_join_heads(pass, a, job.out);
}

const cf_mixer cf_latent_attention = {.bind = bind, .new_state = cf_new_kv_cache, .run = run};
