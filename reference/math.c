/* The operations, one element at a time. Where the specs give no formula it is the one in transformers, whose
 * checkpoints the files hold (CMF §3, P64 §13). */
#include "reference/math.h"

#include <math.h>

static double dot(const cf_math *math, const void *a, const void *b, size_t count)
{
    double sum = 0;

    for (size_t i = 0; i < count; i++)
        sum += cf_get(math, a, i) * cf_get(math, b, i);
    return sum;
}

static double activate(cf_activation activation, double x)
{
    if (activation == CF_GELU_TANH)
        return 0.5 * x * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x)));
    if (activation == CF_GELU)
        return 0.5 * x * erfc(-x * M_SQRT1_2);
    if (activation == CF_IDENTITY)
        return x;
    return (activation == CF_SILU ? x : 1) / (1 + exp(-x));
}

static void multiply(const cf_math *math, cf_scope *scope, const cf_product *products, size_t count)
{
    for (const cf_product *product = products; product < products + count; product++) {
        const size_t rows = product->weights->rows;
        const size_t cols = product->weights->cols;
        CF_SCRATCH(scratch, scope);
        float *const row = CF_NEW(scratch, float, cols);

        for (size_t r = 0; r < rows; r++) {
            math->ops.decode(&math->ops, row, product->weights, r * cols, cols);
            for (size_t t = 0; t < product->tokens; t++) {
                double sum = 0;

                for (size_t c = 0; c < cols; c++)
                    sum += row[c] * cf_get(math, product->x, t * cols + c);
                cf_set(math, product->out, t * rows + r, sum);
            }
        }
    }
}

static void gate(const cf_math *math, cf_activation activation, void *out, const void *gates, const void *x,
                 size_t count)
{
    for (size_t i = 0; i < count; i++)
        cf_set(math, out, i, activate(activation, cf_get(math, gates, i)) * cf_get(math, x, i));
}

static void add(const cf_math *math, void *sum, const void *x, float factor, size_t count)
{
    for (size_t i = 0; i < count; i++)
        cf_set(math, sum, i, cf_get(math, sum, i) + factor * cf_get(math, x, i));
}

static double capped(double x, double cap)
{
    return cap * tanh(x / cap);
}

static void soft_cap(const cf_math *math, void *x, float cap, size_t count)
{
    for (size_t i = 0; i < count; i++)
        cf_set(math, x, i, capped(cf_get(math, x, i), cap));
}

static void normalise(const cf_math *math, const cf_normalisation *job)
{
    for (size_t row = 0; row < job->rows; row++) {
        const void *const x = cf_value_at(math, job->x, row * job->width);
        const double rms = sqrt(dot(math, x, x, job->width) / (double)job->width + job->epsilon);

        for (size_t i = 0; i < job->width; i++)
            cf_set(math, job->out, row * job->width + i,
                   cf_get(math, x, i) / rms * cf_get(math, job->weights, i));
    }
}

static void rotate(const cf_math *math, const cf_rotation *job)
{
    for (size_t head = 0; head < job->tokens * job->heads; head++) {
        const size_t angles = head / job->heads * job->pairs;
        void *const x = cf_value_at(math, job->x, head * job->head_dim);

        for (size_t j = 0; j < job->pairs; j++) {
            const size_t first = job->is_adjacent ? 2 * j : j;
            const size_t second = first + (job->is_adjacent ? 1 : job->pairs);
            const double a = cf_get(math, x, first);
            const double b = cf_get(math, x, second);
            const double cosine = cf_get(math, job->cos, angles + j);
            const double sine = cf_get(math, job->sin, angles + j);

            cf_set(math, x, first, a * cosine - b * sine);
            cf_set(math, x, second, a * sine + b * cosine);
        }
    }
}

/* out = the sum, over the positions that the token sees, of softmax(scale * q . k) * v */
static void attend_head(const cf_math *math, cf_scope *scope, const cf_attention *job, size_t token,
                        size_t head)
{
    const size_t dim = job->head_dim;
    const size_t value_dim = job->value_dim;
    const size_t start = cf_attention_start(job, job->position + token);
    const size_t seen = job->position + token + 1 - start;
    const size_t cached = start * job->kv_heads + head / (job->heads / job->kv_heads);
    const size_t own = token * job->heads + head;
    const void *const q = cf_value_at(math, job->queries, own * dim);
    double *const scores = CF_NEW(scope, double, seen);
    double *const sums = CF_NEW(scope, double, value_dim);
    double largest = -INFINITY;
    double total = 0;

    for (size_t j = 0; j < seen; j++) {
        scores[j] =
            dot(math, q, cf_value_at(math, job->keys, (cached + j * job->kv_heads) * dim), dim) * job->scale;
        if (job->soft_cap != 0)
            scores[j] = capped(scores[j], job->soft_cap);
        if (scores[j] > largest)
            largest = scores[j];
    }
    for (size_t j = 0; j < seen; j++) {
        const double weight = exp(scores[j] - largest); /* which cannot overflow */

        total += weight;
        for (size_t i = 0; i < value_dim; i++)
            sums[i] += weight * cf_get(math, job->values, (cached + j * job->kv_heads) * value_dim + i);
    }
    for (size_t i = 0; i < value_dim; i++)
        cf_set(math, job->out, own * value_dim + i, sums[i] / total);
    if (job->log_totals)
        cf_set(math, job->log_totals, own, largest + log(total));
}

static void attend(const cf_math *math, cf_scope *scope, const cf_attention *job)
{
    for (size_t token = 0; token < job->tokens; token++)
        for (size_t head = 0; head < job->heads; head++) {
            CF_SCRATCH(scratch, scope);

            attend_head(math, scratch, job, token, head);
        }
}

static void convolve(const cf_math *math, cf_scope *scope, const cf_convolution *job)
{
    (void)scope;
    for (size_t t = 0; t < job->tokens; t++) {
        for (size_t c = 0; c < job->channels; c++) {
            double sum = 0;

            for (size_t j = 0; j < job->taps; j++)
                sum += cf_get(math, job->weights, c * job->taps + j) *
                       cf_get(math, job->x, (t + j) * job->channels + c);
            cf_set(math, job->out, t * job->channels + c, activate(job->activation, sum));
        }
    }
}

cf_delta_step cf_delta_rule_step(const cf_delta_rule *job, size_t token, size_t head)
{
    const size_t keys = job->key_heads * job->key_dim;
    const size_t values = job->value_heads * job->value_dim;
    const size_t key_head = head / (job->value_heads / job->key_heads);
    const size_t row = token * (2 * keys + values);

    return (cf_delta_step){
        .q = row + key_head * job->key_dim,
        .k = row + keys + key_head * job->key_dim,
        .v = row + 2 * keys + head * job->value_dim,
        .gate = token * job->value_heads + head,
        .state = head * job->key_dim * job->value_dim,
        .out = token * values + head * job->value_dim,
    };
}

/* Each column of the state is a recurrence of its own. */
static void take_delta_step(const cf_math *math, const cf_delta_rule *job, cf_delta_step at)
{
    const size_t dim = job->key_dim;
    const void *const q = cf_value_at(math, job->qkv, at.q);
    const void *const k = cf_value_at(math, job->qkv, at.k);
    const double q_scale = 1 / sqrt((dot(math, q, q, dim) + CF_DELTA_RULE_EPSILON) * (double)dim);
    const double k_scale = 1 / sqrt(dot(math, k, k, dim) + CF_DELTA_RULE_EPSILON);
    const double decay = cf_get(math, job->decay, at.gate);
    const double beta = cf_get(math, job->beta, at.gate);

    for (size_t j = 0; j < job->value_dim; j++) {
        void *const column = cf_value_at(math, job->state, at.state + j);
        double recalled = 0;
        double out = 0;

        for (size_t i = 0; i < dim; i++)
            recalled += decay * cf_get(math, column, i * job->value_dim) * cf_get(math, k, i) * k_scale;

        const double correction = beta * (cf_get(math, job->qkv, at.v + j) - recalled);
        for (size_t i = 0; i < dim; i++) {
            const double updated =
                decay * cf_get(math, column, i * job->value_dim) + cf_get(math, k, i) * k_scale * correction;

            cf_set(math, column, i * job->value_dim, updated);
            out += updated * cf_get(math, q, i) * q_scale;
        }
        cf_set(math, job->out, at.out + j, out);
    }
}

static void delta_rule(const cf_math *math, const cf_delta_rule *job)
{
    for (size_t token = 0; token < job->tokens; token++)
        for (size_t head = 0; head < job->value_heads; head++)
            take_delta_step(math, job, cf_delta_rule_step(job, token, head));
}

float cf_sigmoid(float x)
{
    return 1 / (1 + expf(-x));
}

float cf_softplus(float x)
{
    return x > 20 ? x : log1pf(expf(x));
}

void cf_softmax(float *x, size_t count)
{
    float largest = x[0];
    float sum = 0;

    for (size_t i = 1; i < count; i++)
        largest = fmaxf(largest, x[i]);
    for (size_t i = 0; i < count; i++) {
        x[i] = expf(x[i] - largest);
        sum += x[i];
    }
    for (size_t i = 0; i < count; i++)
        x[i] /= sum;
}

cf_math cf_reference_math(void)
{
    return (cf_math){
        .ops = cf_reference_ops(),
        .is_f64 = true,
        .multiply = multiply,
        .gate = gate,
        .add = add,
        .soft_cap = soft_cap,
        .normalise = normalise,
        .rotate = rotate,
        .attend = attend,
        .convolve = convolve,
        .delta_rule = delta_rule,
    };
}
