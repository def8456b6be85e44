/* Mistakes in the arithmetic of a layer. */
#include "conformance/suite/forward/mistakes.h"

#include "conformance/suite/forward/reweigh.h"
#include "conformance/suite/tensors.h"

#include <math.h>
#include <string.h>

static const cf_weight absent;

static void pair_the_other_way(cf_model_request *r)
{
    cf_rope_pairing *const pairing = &r->model->settings.rope.pairing;

    *pairing = *pairing == CF_ROPE_HALF ? CF_ROPE_ADJACENT : CF_ROPE_HALF;
}

static void turn_backwards(cf_model_request *r)
{
    r->model->settings.rope.position_scale *= -1;
}

static void invert_rope_scale(cf_model_request *r)
{
    r->model->settings.rope.position_scale = 1 / r->model->settings.rope.position_scale;
}

/* Moves each head to a place where the right mapping gives it the KV head that the wrong one does. */
static void cycle_kv_heads(cf_model_request *r)
{
    CF_EACH_LAYER (layer, r)
        if (layer->attention.shape.heads) {
            cf_attention_weights *const w = &layer->attention;
            const cf_head_shape shape = w->shape;
            const size_t *const order =
                cf_transposed_order(r->scope, shape.heads / shape.kv_heads, shape.kv_heads);
            const cf_reordering queries = {0, shape.head_dim << w->has_sigmoid_gate, shape.heads, order};

            cf_weight_reorder_rows(r->scope, &w->q, queries);
            cf_weight_reorder_columns(r->scope, &w->q_bias, queries);
            cf_weight_reorder_columns(r->scope, &w->o,
                                      (cf_reordering){0, shape.value_dim, shape.heads, order});
        }
}

static void derive_score_scale(cf_model_request *r)
{
    cf_settings *const s = &r->model->settings;

    s->query_scalar = (double)s->hidden / (double)s->heads;
}

static void widen_window(cf_model_request *r)
{
    r->model->settings.window++;
}

static void swap_keys_and_values(cf_model_request *r)
{
    CF_EACH_LAYER (layer, r)
        if (layer->attention.shape.head_dim == layer->attention.shape.value_dim)
            cf_swap(&layer->attention.k, &layer->attention.v, sizeof(cf_weight));
}

static void ignore_biases(cf_model_request *r)
{
    CF_EACH_LAYER (layer, r)
        layer->attention.q_bias = layer->attention.k_bias = layer->attention.v_bias = absent;
}

static void ignore_head_norms(cf_model_request *r)
{
    CF_EACH_LAYER (layer, r)
        layer->attention.q_norm = layer->attention.k_norm = absent;
}

static void split_gate_in_halves(cf_model_request *r)
{
    CF_EACH_LAYER (layer, r) {
        cf_attention_weights *const w = &layer->attention;

        if (w->has_sigmoid_gate)
            cf_weight_reorder_rows(r->scope, &w->q,
                                   (cf_reordering){0, w->shape.head_dim, 2 * w->shape.heads,
                                                   cf_transposed_order(r->scope, 2, w->shape.heads)});
    }
}

static void swap_norm_style(cf_model_request *r)
{
    cf_norm_style *const style = &r->model->settings.norm_style;

    *style = *style == CF_NORM_PLAIN ? CF_NORM_PLUS_ONE : CF_NORM_PLAIN;
}

static void style_no_head_norms(cf_model_request *r)
{
    const float offset = r->model->settings.norm_style == CF_NORM_PLUS_ONE ? -1 : 0;

    CF_EACH_LAYER (layer, r) {
        cf_weight_shift(r->scope, &layer->attention.q_norm, offset);
        cf_weight_shift(r->scope, &layer->attention.k_norm, offset);
    }
}

static void style_delta_net_norm(cf_model_request *r)
{
    CF_EACH_LAYER (layer, r)
        cf_weight_shift(r->scope, &layer->delta_net.norm,
                        r->model->settings.norm_style == CF_NORM_PLUS_ONE ? 1 : 0);
}

static void swap_gate_and_up(cf_model_request *r)
{
    CF_EACH_LAYER (layer, r)
        cf_swap(&layer->ffn.gate, &layer->ffn.up, sizeof(cf_weight));
}

static void swap_activation(cf_model_request *r)
{
    cf_activation *const activation = &r->model->settings.activation;

    *activation = *activation == CF_SILU ? CF_GELU_TANH : CF_SILU;
}

static void always_tie(cf_model_request *r)
{
    r->model->head = r->model->embedding;
}

static void reverse_taps(cf_model_request *r)
{
    const size_t taps = r->model->settings.linear.conv_width;

    CF_EACH_LAYER (layer, r)
        if (layer->kind == CF_LINEAR_ATTENTION)
            cf_weight_reorder_columns(r->scope, &layer->delta_net.conv,
                                      (cf_reordering){0, 1, taps, cf_reversed_order(r->scope, taps)});
}

static void cycle_delta_net_heads(cf_model_request *r, cf_delta_net_weights *w)
{
    const size_t heads = r->model->settings.linear.value_heads;
    const size_t key_heads = r->model->settings.linear.key_heads;
    const size_t *const order = cf_transposed_order(r->scope, heads / key_heads, key_heads);
    const cf_reordering scalars = {0, 1, heads, order};
    const cf_reordering vectors = {0, r->model->settings.linear.value_dim, heads, order};
    const cf_reordering values = {cf_weight_rows(&w->qkv) - cf_weight_rows(&w->z), vectors.size, heads,
                                  order};

    cf_weight_reorder_rows(r->scope, &w->qkv, values);
    cf_weight_reorder_rows(r->scope, &w->conv, values);
    cf_weight_reorder_rows(r->scope, &w->z, vectors);
    cf_weight_reorder_rows(r->scope, &w->a, scalars);
    cf_weight_reorder_rows(r->scope, &w->b, scalars);
    cf_weight_reorder_columns(r->scope, &w->a_log, scalars);
    cf_weight_reorder_columns(r->scope, &w->dt_bias, scalars);
    cf_weight_reorder_columns(r->scope, &w->out, vectors);
}

static void cycle_key_heads(cf_model_request *r)
{
    CF_EACH_LAYER (layer, r)
        if (layer->kind == CF_LINEAR_ATTENTION)
            cycle_delta_net_heads(r, &layer->delta_net);
}

static void join_hidden_first(cf_model_request *r)
{
    if (r->model->mtp)
        cf_weight_reorder_columns(
            r->scope, &r->model->mtp->projection,
            (cf_reordering){0, r->model->settings.hidden, 2, cf_reversed_order(r->scope, 2)});
}

static void draft_with_main_norm(cf_model_request *r)
{
    if (r->model->mtp)
        r->model->mtp->norm = r->model->norm;
}

const cf_model_mistake cf_layer_mistakes[] = {
    {"RoPE pairs the wrong elements: neighbours in place of halves, or the reverse", "cmf/forward/plain",
     .make = pair_the_other_way},
    {"RoPE is not applied, or every token has the same position", "cmf/forward/plain",
     CF_SETS(rope.position_scale, INFINITY)},
    {"RoPE turns the wrong way: the sign of the sine is flipped", "cmf/forward/plain",
     .make = turn_backwards},
    {"the RoPE base is fixed at 10000", "cmf/forward/rope-base", CF_SETS(rope.theta, 10000)},
    {"rope_scale is ignored", "p64/forward/rope-scale", CF_SETS(rope.position_scale, 1)},
    {"rope_scale multiplies positions, and should divide them", "p64/forward/rope-scale",
     .make = invert_rope_scale},
    {"YaRN's attention_factor is ignored", "cmf/extended/yarn", CF_SETS(yarn.amplitude, 1)},
    {"the GQA mapping is wrong: query head h reads KV head h % kv_heads, not h / (heads / kv_heads)",
     "cmf/forward/grouped-heads", .make = cycle_kv_heads},
    {"attention scores are not divided by the root of head_dim", "cmf/forward/plain",
     CF_SETS(query_scalar, 1)},
    {"attention scores are scaled as if head_dim were hidden_size / heads", "cmf/forward/wide-heads",
     .make = derive_score_scale},
    {"the sliding window is one position too wide", "cmf/extended/sliding-layers", .make = widen_window},
    {"the key and value matrices are swapped", "p64/forward/plain", .make = swap_keys_and_values},
    {"the q, k and v biases are ignored", "cmf/forward/biases", .make = ignore_biases},
    {"the q and k norms are ignored", "cmf/forward/head-norms", .make = ignore_head_norms},
    {"q_proj is cut into all queries and then all gates, not head by head", "cmf/forward/output-gate",
     .make = split_gate_in_halves},
    {"the norm style is wrong: 1 + w in place of w, or the reverse", "cmf/forward/norm-style",
     .make = swap_norm_style},
    {"the norm style is not applied to the q and k norms", "cmf/forward/output-gate",
     .make = style_no_head_norms},
    {"the norm style is applied to GatedDeltaNet's own norm too", "cmf/linear/hybrid",
     .make = style_delta_net_norm},
    /* Between the two usual ones, which no case tells apart. */
    {"the norms' epsilon is a constant, not the model's", "cmf/forward/epsilon", CF_SETS(rms_eps, 3e-6)},
    {"the FFN's gate and up matrices are swapped", "cmf/forward/plain", .make = swap_gate_and_up},
    {"the activation is wrong: GELU in place of SiLU, or the reverse", "cmf/forward/plain",
     .make = swap_activation},
    {"the embedding is used as the head, though the model has one of its own", "cmf/forward/plain",
     .make = always_tie},
    {"the convolution's taps are in reverse order", "cmf/linear/hybrid", .make = reverse_taps},
    {"GatedDeltaNet's value head h reads key head h % key_heads", "cmf/linear/hybrid",
     .make = cycle_key_heads},
    {"loop_final_norm is ignored", "cmf/loops/final-norm", CF_SETS(norms_between_loops, false)},
    {"the MTP order is wrong: the hidden state is joined first, and the embedding second", "cmf/mtp/draft",
     .make = join_hidden_first},
    {"the MTP head ends with the model's norm, not its own", "cmf/mtp/draft", .make = draft_with_main_norm},
    {0},
};

const cf_model_mistake *const cf_model_mistakes[] = {cf_layer_mistakes, cf_choice_mistakes,
                                                     cf_weight_mistakes, NULL};

void cf_make_model_mistake(const cf_model_mistake *mistake, cf_model_request *r)
{
    if (mistake->settings)
        memcpy((char *)&r->model->settings + mistake->offset,
               (const char *)mistake->settings + mistake->offset, mistake->size);
    if (mistake->make)
        mistake->make(r);
}

static void keep_to_the_text(cf_model_request *r)
{
    cf_settings *const s = &r->model->settings;
    const cf_settings all = *s;
    const cf_settings plain = cf_settings_default();

    s->activation = plain.activation;
    s->embed_multiplier = s->logit_multiplier = s->moe.scale = 1;
    s->logit_cap = s->score_cap = s->query_scalar = 0;
    s->window = 0;
    s->norms_values = s->norms_after_rope = false;
    s->global.turning_fraction = 0;
    s->loops = 1;
    s->moe.uses_sigmoid = false;
    s->yarn = plain.yarn;
    s->rope = plain.rope;
    s->rope.theta = all.rope.theta;
    CF_EACH_LAYER (layer, r) {
        if (layer->mixer_output_norm.tensor)
            layer->ffn_norm = layer->mixer_output_norm;
        layer->mixer_output_norm = layer->ffn_output_norm = layer->attention.softplus_gate = absent;
        layer->moe.selection_bias = layer->attention.sinks = layer->stream_scale = absent;
        layer->tube_count = 0;
    }
}

const cf_model_mistake cf_keeping_to_the_text = {
    "it ignores the keys and tensors that the normative text lacks", "cmf/extended/gemma2",
    .make = keep_to_the_text};
