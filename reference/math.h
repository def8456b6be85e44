/* The operations of the forward pass, as a table: the reference's own, or one from kernels/.
 *
 * Each `void *` is an array of the table's values, row-major with a row for each token. They are f64 in the
 * reference, because a real model can magnify rounding to f32 thousands of times. They are f32 in every
 * table from kernels/. A scope is for scratch, which is freed on return. */
#ifndef CF_REFERENCE_MATH_H
#define CF_REFERENCE_MATH_H

#include "reference/ops.h"

/* out[t][r] = sum over c of weights[r][c] * x[t][c] */
typedef struct {
    const cf_payload *weights; /* decodable */
    const void *x;             /* [tokens][cols] */
    void *out;                 /* [tokens][rows]; overlaps no x of the same call */
    size_t tokens;
    bool is_exact; /* or else kernels may round x to integers */
} cf_product;

typedef enum { CF_SILU, CF_GELU_TANH, CF_GELU, CF_SIGMOID, CF_IDENTITY } cf_activation;

/* Each row becomes x / sqrt(mean(x^2) + epsilon) * weights. */
typedef struct {
    const void *x;       /* [rows][width] */
    void *out;           /* may be x */
    const void *weights; /* [width] */
    size_t rows, width;
    float epsilon;
} cf_normalisation;

/* Turns the first pairs of each head, in place: (a, b) becomes (a cos - b sin, a sin + b cos). */
typedef struct {
    void *x;               /* [tokens][heads][head_dim] */
    const void *cos, *sin; /* [tokens][pairs] */
    size_t tokens, heads, head_dim, pairs;
    bool is_adjacent; /* pair j is elements 2j and 2j + 1, and otherwise j and j + pairs */
} cf_rotation;

/* Causal softmax attention. Head h reads KV head h / (heads / kv_heads). */
typedef struct {
    const void *queries; /* [tokens][heads][head_dim] */
    const void *keys;    /* [position + tokens][kv_heads][head_dim]: this batch's are already there */
    const void *values;  /* likewise, of value_dim */
    void *out;           /* [tokens][heads][value_dim], apart from the queries */
    void *log_totals;    /* or NULL. [tokens][heads]: the log of the sum of e^score */
    size_t position;     /* of the first token */
    size_t tokens, heads, kv_heads, head_dim, value_dim;
    size_t window;  /* a token sees this many positions, its own included; 0 for all */
    float scale;    /* of the scores */
    float soft_cap; /* applied after scale; 0 for none */
} cf_attention;

/* out[t][c] = activation(sum over j of weights[c][j] * x[t + j][c]) */
typedef struct {
    const void *x;       /* [taps - 1 + tokens][channels]: earlier inputs, then this batch's */
    const void *weights; /* [channels][taps] */
    void *out;           /* [tokens][channels], apart from x */
    size_t tokens, channels, taps;
    cf_activation activation;
} cf_convolution;

/* GatedDeltaNet's recurrence. Value head h reads key head h / (value_heads / key_heads). For each token:
 *   q /= sqrt(|q|^2 + 1e-6) * sqrt(key_dim);  k /= sqrt(|k|^2 + 1e-6)
 *   S *= decay;  S += k (x) beta * (v - S'k);  out = S'q */
typedef struct {
    const void *qkv;          /* for each token: every head's q, then every k, then every v */
    const void *decay, *beta; /* [tokens][value_heads] */
    void *state;              /* S: [value_heads][key_dim][value_dim] */
    void *out;                /* [tokens][value_heads][value_dim] */
    size_t tokens, key_heads, value_heads, key_dim, value_dim;
} cf_delta_rule;

#define CF_DELTA_RULE_EPSILON 1e-6f

typedef struct cf_pass_schedule cf_pass_schedule; /* see model/pass.h */

typedef struct cf_math cf_math;
struct cf_math {
    cf_ops ops; /* ops.decode reads embedding rows, norm weights and biases */
    bool is_f64;
    const cf_pass_schedule *schedule; /* NULL for the reference's */
    void (*multiply)(const cf_math *math, cf_scope *scope, const cf_product *products, size_t count);
    /* out = activation(gate) * x. out may be either of them. */
    void (*gate)(const cf_math *math, cf_activation activation, void *out, const void *gate, const void *x,
                 size_t count);
    /* sum += factor * x */
    void (*add)(const cf_math *math, void *sum, const void *x, float factor, size_t count);
    /* x = cap * tanh(x / cap) */
    void (*soft_cap)(const cf_math *math, void *x, float cap, size_t count);
    void (*normalise)(const cf_math *math, const cf_normalisation *job);
    void (*rotate)(const cf_math *math, const cf_rotation *job);
    void (*attend)(const cf_math *math, cf_scope *scope, const cf_attention *job);
    void (*convolve)(const cf_math *math, cf_scope *scope, const cf_convolution *job);
    void (*delta_rule)(const cf_math *math, const cf_delta_rule *job);
};

/* Scalar, on one thread, in f64. */
cf_math cf_reference_math(void);

static inline size_t cf_value_size(const cf_math *math)
{
    return math->is_f64 ? sizeof(double) : sizeof(float);
}

/* The values of a table that is known to be f32. */
static inline float *cf_floats(const void *values)
{
    return (float *)values;
}

/* values + index */
static inline void *cf_value_at(const cf_math *math, const void *values, size_t index)
{
    return (char *)values + index * cf_value_size(math);
}

/* values[index] */
static inline double cf_get(const cf_math *math, const void *values, size_t index)
{
    return math->is_f64 ? ((const double *)values)[index] : cf_floats(values)[index];
}

static inline void cf_set(const cf_math *math, void *values, size_t index, double value)
{
    if (math->is_f64)
        ((double *)values)[index] = value;
    else
        cf_floats(values)[index] = (float)value;
}

/* They may overlap. */
static inline void cf_copy_values(const cf_math *math, void *to, const void *from, size_t count)
{
    memmove(to, from, count * cf_value_size(math));
}

static inline void cf_clear_values(const cf_math *math, void *values, size_t count)
{
    memset(values, 0, count * cf_value_size(math));
}

/* For routers and gates, which are worked out in f32 whatever the table. softmax needs a count of 1 or more.
 */
void cf_softmax(float *x, size_t count);
float cf_sigmoid(float x);
float cf_softplus(float x);

/* The first position that a token at this one sees. */
static inline size_t cf_attention_start(const cf_attention *job, size_t position)
{
    return job->window && position >= job->window ? position + 1 - job->window : 0;
}

/* Where one value head finds its part of the job's arrays for one token, as indices. */
typedef struct {
    size_t q, k, v; /* in qkv */
    size_t gate;    /* in decay and beta */
    size_t state, out;
} cf_delta_step;

cf_delta_step cf_delta_rule_step(const cf_delta_rule *job, size_t token, size_t head);

#endif
