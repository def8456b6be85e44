/* The one description of a model. Every format binds to it, and one forward pass walks it. An operator is
 * there if its tensors are: an absent weight has no tensor. Matrices are [out, in]. */
#ifndef CF_REFERENCE_MODEL_MODEL_H
#define CF_REFERENCE_MODEL_MODEL_H

#include "reference/cmf/file.h"
#include "reference/model/settings.h"

typedef struct {
    const cf_tensor *tensor;
    float share;
} cf_blend_term;

/* Prism (C38) stores a matrix for inputs in another basis: their signs changed, then each block of them put
 * through the Hadamard transform. */
typedef struct {
    const float *signs; /* one for each column */
    size_t block;
} cf_rotated_basis;

typedef struct {
    const cf_tensor *tensor;       /* gives the shape and, unless blended, the values */
    const cf_blend_term *terms;    /* or NULL; ends with no tensor. The sum is never assembled */
    const cf_rotated_basis *basis; /* or NULL */
} cf_weight;

typedef struct {
    cf_weight gate, up, down;
} cf_ffn;

/* The inputs that suit an expert: those near a subspace through `mean`. Only the mean must be there. */
typedef struct {
    cf_weight mean, basis, bias;
    cf_weight shell; /* the greatest distance, squared, at which the expert may be chosen */
} cf_descriptor;

typedef struct {
    cf_weight router, selection_bias;
    cf_descriptor *descriptors; /* or NULL; one for each expert, in place of the router */
    cf_ffn *experts;
    uint64_t expert_count;
    cf_ffn shared;
    cf_weight shared_gate;
    /* Gemma 4, whose experts run beside the FFN: a factor for each, and the norms of their input, of their
     * output, and of the FFN's. */
    cf_weight scales, input_norm, output_norm, ffn_output_norm;
} cf_moe;

typedef struct {
    cf_weight q, k, v, o, q_bias, k_bias, v_bias, q_norm, k_norm;
    cf_weight o_bias;        /* in P64 only */
    cf_weight softplus_gate; /* a row for each head, or for each channel */
    cf_weight sinks;         /* a score for each head */
    bool has_sigmoid_gate;   /* q has twice the rows: each head's query, then its gate */
    cf_head_shape shape;     /* zeros in a layer without softmax attention */
} cf_attention_weights;

/* These two go with a cf_attention_weights. */
typedef struct {
    cf_weight q_down, q_norm, kv_down, kv_norm, kv_up;
} cf_latent_weights;

typedef struct {
    cf_weight sink_keys, sink_values; /* [kv_heads][sinks][head_dim] */
} cf_bounded_weights;

typedef struct {
    cf_weight in, taps, out;
} cf_convolution_weights;

typedef struct {
    cf_weight qkv, z, a, b, conv, a_log, dt_bias, norm, out;
} cf_delta_net_weights;

typedef struct {
    cf_layer_kind kind;
    cf_weight mixer_norm, ffn_norm;
    cf_weight mixer_output_norm, ffn_output_norm; /* Gemma 2 */
    cf_weight stream_scale;                       /* Gemma 4's layer_scalar */
    uint64_t mixer_width; /* of the widest thing that the mixer computes for a token */
    cf_attention_weights attention;
    cf_latent_weights latent;
    cf_bounded_weights bounded;
    cf_convolution_weights convolution;
    cf_delta_net_weights delta_net;
    cf_ffn ffn;
    cf_ffn *tubes; /* more of the FFN's neurons, in matrices of their own */
    size_t tube_count;
    cf_moe moe; /* in place of ffn, if it has experts, unless they have scales */
} cf_layer;

typedef struct {
    cf_weight embedding_norm, hidden_norm, projection, norm;
    cf_layer layer;
} cf_mtp;

typedef struct {
    cf_settings settings;
    cf_weight embedding, norm, head;
    cf_weight rope_divisors; /* in place of those in the settings */
    cf_layer *layers;
    cf_mtp *mtp; /* or NULL */
    const char *why_no_mtp;
    const cmf_mask *mask;     /* the active one, or NULL */
    const char **assumptions; /* each value that the file does not state, and where it came from */
    size_t assumption_count;
} cf_model;

static inline uint64_t cf_weight_rows(const cf_weight *weight)
{
    return weight->tensor ? weight->tensor->payload.rows : 0;
}

typedef struct {
    const char *id;
    float share;
} cf_skill_share;

/* Settings that a file lacks, from a transformers config.json: see cf_given_settings_for. */
typedef struct {
    cf_settings settings;
    const char *assumption; /* that reading them took; or NULL */
    /* Only for GGUF, whose keys and tensors mean what llama.cpp takes them to mean. */
    cf_error fault;            /* unless its status is CF_OK, why the rest is not there */
    cf_tensors tensors;        /* under transformers' names, with fused ones taken apart */
    const cf_tensor **origins; /* the stored tensor of each */
} cf_given_settings;

/* Zero for the file as it stands. */
typedef struct {
    const cf_skill_share *skills; /* one with a share of 1 is an overlay; more are a blend */
    size_t skill_count;
    const char *task; /* the name of a mask, or NULL */
    bool ignores_unused_tensors;
    const cf_given_settings *given; /* or NULL */
    const double *rms_eps;          /* or NULL */
    const cf_rope_pairing *rope;    /* or NULL */
} cf_model_options;

/* Binds an accepted file or shard set, and reports all that keeps it from running; then it gives NULL.
 * Reads no weights, and takes time and memory in proportion to the tensors, whatever the header claims. */
cf_model *cf_model_bind(cf_scope *scope, cf_report *report, const cf_container *file,
                        const cf_model_options *options);
/* For callers that want a model, not findings. */
cf_model *cf_model_load(cf_scope *scope, const cf_container *file, const cf_model_options *options);

#endif
