/* The arithmetic of the forward pass, as a table: the reference's own, or its kernels from kernels/.
 * Activations are row-major f32, one row for each token. A scope is for scratch, which is freed on return. */
#ifndef CF_REFERENCE_MATH_H
#define CF_REFERENCE_MATH_H

#include "reference/ops.h"

/* In a batch of up to this many, a token gets the same bits as it does alone, from any table. */
enum { CF_SMALL_BATCH = 4 };

/* out[t][r] = sum over c of weights[r][c] * x[t][c] */
typedef struct {
    const cf_payload *weights; /* decodable */
    const float *x;            /* [tokens][cols] */
    float *out;                /* [tokens][rows]; overlaps no x of the same call */
    size_t tokens;
    size_t precise_tokens; /* so many of the first must be multiplied as exactly as floats allow */
} cf_product;

typedef enum { CF_SILU, CF_GELU_TANH, CF_SIGMOID } cf_activation;

/* Each row becomes x / sqrt(mean(x^2) + epsilon) * weights. */
typedef struct {
    const float *x;       /* [rows][width] */
    float *out;           /* may be x */
    const float *weights; /* [width] */
    size_t rows, width;
    float epsilon;
} cf_normalisation;

/* Turns the first pairs of each head, in place: (a, b) becomes (a cos - b sin, a sin + b cos). */
typedef struct {
    float *x;               /* [tokens][heads][head_dim] */
    const float *cos, *sin; /* [tokens][pairs] */
    size_t tokens, heads, head_dim, pairs;
    bool is_adjacent; /* pair j is elements 2j and 2j + 1, and otherwise j and j + pairs */
} cf_rotation;

/* Causal softmax attention. Head h reads KV head h / (heads / kv_heads). */
typedef struct {
    const float *queries;       /* [tokens][heads][head_dim] */
    const float *keys, *values; /* [position + tokens][kv_heads][head_dim]: this batch's are already there */
    float *out;                 /* shaped like queries, and apart from them */
    size_t position;            /* of the first token */
    size_t tokens, heads, kv_heads, head_dim;
    size_t window;  /* a token sees this many positions, its own included; 0 for all */
    float scale;    /* of the scores */
    float soft_cap; /* applied after scale; 0 for none */
} cf_attention;

/* out[t][c] = silu(sum over j of weights[c][j] * x[t + j][c]) */
typedef struct {
    const float *x;       /* [taps - 1 + tokens][channels]: earlier inputs, then this batch's */
    const float *weights; /* [channels][taps] */
    float *out;           /* [tokens][channels], apart from x */
    size_t tokens, channels, taps;
} cf_convolution;

/* GatedDeltaNet's recurrence. Value head h reads key head h / (value_heads / key_heads). For each token:
 *   q /= sqrt(|q|^2 + 1e-6) * sqrt(key_dim);  k /= sqrt(|k|^2 + 1e-6)
 *   S *= decay;  S += k (x) beta * (v - S'k);  out = S'q */
typedef struct {
    const float *qkv;          /* for each token: every head's q, then every k, then every v */
    const float *decay, *beta; /* [tokens][value_heads] */
    float *state;              /* S: [value_heads][key_dim][value_dim] */
    float *out;                /* [tokens][value_heads][value_dim] */
    size_t tokens, key_heads, value_heads, key_dim, value_dim;
} cf_delta_rule;

#define CF_DELTA_RULE_EPSILON 1e-6f

typedef struct cf_math cf_math;
struct cf_math {
    cf_ops ops; /* ops.decode reads embedding rows, norm weights and biases */
    /* Give it all the products that are ready at once (q, k and v; gate and up; every expert's): threads
     * share them, and neighbours with the same x prepare it once. */
    void (*multiply)(const cf_math *math, cf_scope *scope, const cf_product *products, size_t count);
    /* out = activation(gate) * x. out may be either of them. */
    void (*gate)(const cf_math *math, cf_activation activation, float *out, const float *gate, const float *x,
                 size_t count);
    /* sum += factor * x */
    void (*add)(const cf_math *math, float *sum, const float *x, float factor, size_t count);
    /* x = cap * tanh(x / cap) */
    void (*soft_cap)(const cf_math *math, float *x, float cap, size_t count);
    void (*normalise)(const cf_math *math, const cf_normalisation *job);
    void (*rotate)(const cf_math *math, const cf_rotation *job);
    void (*attend)(const cf_math *math, cf_scope *scope, const cf_attention *job);
    void (*convolve)(const cf_math *math, cf_scope *scope, const cf_convolution *job);
    void (*delta_rule)(const cf_math *math, const cf_delta_rule *job);
};

/* Scalar, on one thread, with f32 sums taken from left to right. */
cf_math cf_reference_math(void);

/* In place. count is at least 1. */
void cf_softmax(float *x, size_t count);
float cf_sigmoid(float x);

/* The first position that a token at this one sees. */
static inline size_t cf_attention_start(const cf_attention *job, size_t position)
{
    return job->window && position >= job->window ? position + 1 - job->window : 0;
}

/* What one value head reads and writes for one token. */
typedef struct {
    const float *q, *k, *v;
    float decay, beta;
    float *state, *out;
} cf_delta_step;

cf_delta_step cf_delta_rule_step(const cf_delta_rule *job, size_t token, size_t head);

#endif
