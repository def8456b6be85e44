#include "reference/math.h"

#include <math.h>

static float dot(const float *a, const float *b, size_t count)
{
    float sum = 0;

    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

float cf_sigmoid(float x)
{
    return 1 / (1 + expf(-x));
}

void cf_softmax(float *x, size_t count)
{
    float largest = x[0], sum = 0;

    for (size_t i = 1; i < count; i++)
        largest = fmaxf(largest, x[i]);
    for (size_t i = 0; i < count; i++) {
        x[i] = expf(x[i] - largest);
        sum += x[i];
    }
    for (size_t i = 0; i < count; i++)
        x[i] /= sum;
}

static float activate(cf_activation activation, float x)
{
    if (activation == CF_GELU_TANH)
        return 0.5f * x * (1 + tanhf(sqrtf(2 / (float)M_PI) * (x + 0.044715f * x * x * x)));
    return activation == CF_SILU ? x / (1 + expf(-x)) : cf_sigmoid(x);
}

static void multiply(const cf_math *math, cf_scope *scope, const cf_product *products, size_t count)
{
    for (const cf_product *product = products; product < products + count; product++) {
        const size_t rows = product->weights->rows, cols = product->weights->cols;
        cf_scope *const scratch = cf_scope_new(scope);
        float *const row = CF_NEW(scratch, float, cols);

        for (size_t r = 0; r < rows; r++) {
            math->ops.decode(&math->ops, row, product->weights, r * cols, cols);
            for (size_t t = 0; t < product->tokens; t++)
                product->out[t * rows + r] = dot(row, product->x + t * cols, cols);
        }
        cf_scope_free(scratch);
    }
}

static void gate(const cf_math *math, cf_activation activation, float *out, const float *gates,
                 const float *x, size_t count)
{
    (void)math;
    for (size_t i = 0; i < count; i++)
        out[i] = activate(activation, gates[i]) * x[i];
}

static void add(const cf_math *math, float *sum, const float *x, float factor, size_t count)
{
    (void)math;
    for (size_t i = 0; i < count; i++)
        sum[i] += factor * x[i];
}

static void soft_cap(const cf_math *math, float *x, float cap, size_t count)
{
    (void)math;
    for (size_t i = 0; i < count; i++)
        x[i] = cap * tanhf(x[i] / cap);
}

static void normalise(const cf_math *math, const cf_normalisation *job)
{
    (void)math;
    for (size_t row = 0; row < job->rows; row++) {
        const float *const x = job->x + row * job->width;
        const float scale = 1 / sqrtf(dot(x, x, job->width) / (float)job->width + job->epsilon);

        for (size_t i = 0; i < job->width; i++)
            job->out[row * job->width + i] = x[i] * scale * job->weights[i];
    }
}

static void rotate(const cf_math *math, const cf_rotation *job)
{
    (void)math;
    for (size_t head = 0; head < job->tokens * job->heads; head++) {
        const size_t angles = head / job->heads * job->pairs;
        float *const x = job->x + head * job->head_dim;

        for (size_t j = 0; j < job->pairs; j++) {
            const size_t first = job->is_adjacent ? 2 * j : j;
            const size_t second = first + (job->is_adjacent ? 1 : job->pairs);
            const float a = x[first], b = x[second];

            x[first] = a * job->cos[angles + j] - b * job->sin[angles + j];
            x[second] = a * job->sin[angles + j] + b * job->cos[angles + j];
        }
    }
}

static void attend_head(const cf_math *math, const cf_attention *job, size_t token, size_t head,
                        float *scores)
{
    const size_t dim = job->head_dim, stride = job->kv_heads * dim;
    const size_t start = cf_attention_start(job, job->position + token);
    const size_t seen = job->position + token + 1 - start;
    const size_t cached = start * stride + head / (job->heads / job->kv_heads) * dim;
    const size_t own = (token * job->heads + head) * dim;

    for (size_t j = 0; j < seen; j++)
        scores[j] = dot(job->queries + own, job->keys + cached + j * stride, dim) * job->scale;
    if (job->soft_cap != 0)
        soft_cap(math, scores, job->soft_cap, seen);
    cf_softmax(scores, seen);
    memset(job->out + own, 0, dim * sizeof(float));
    for (size_t j = 0; j < seen; j++)
        add(math, job->out + own, job->values + cached + j * stride, scores[j], dim);
}

static void attend(const cf_math *math, cf_scope *scope, const cf_attention *job)
{
    cf_scope *const scratch = cf_scope_new(scope);
    float *const scores = CF_NEW(scratch, float, job->position + job->tokens);

    for (size_t token = 0; token < job->tokens; token++)
        for (size_t head = 0; head < job->heads; head++)
            attend_head(math, job, token, head, scores);
    cf_scope_free(scratch);
}

static void convolve(const cf_math *math, cf_scope *scope, const cf_convolution *job)
{
    (void)math, (void)scope;
    for (size_t t = 0; t < job->tokens; t++) {
        for (size_t c = 0; c < job->channels; c++) {
            float sum = 0;

            for (size_t j = 0; j < job->taps; j++)
                sum += job->weights[c * job->taps + j] * job->x[(t + j) * job->channels + c];
            job->out[t * job->channels + c] = activate(CF_SILU, sum);
        }
    }
}

cf_delta_step cf_delta_rule_step(const cf_delta_rule *job, size_t token, size_t head)
{
    const size_t keys = job->key_heads * job->key_dim, values = job->value_heads * job->value_dim;
    const size_t key_head = head / (job->value_heads / job->key_heads);
    const float *const row = job->qkv + token * (2 * keys + values);

    return (cf_delta_step){
        .q = row + key_head * job->key_dim,
        .k = row + keys + key_head * job->key_dim,
        .v = row + 2 * keys + head * job->value_dim,
        .decay = job->decay[token * job->value_heads + head],
        .beta = job->beta[token * job->value_heads + head],
        .state = job->state + head * job->key_dim * job->value_dim,
        .out = job->out + token * values + head * job->value_dim,
    };
}

/* Each column of the state is a recurrence of its own. */
static void take_delta_step(cf_delta_step step, size_t key_dim, size_t value_dim)
{
    const float k_scale = 1 / sqrtf(dot(step.k, step.k, key_dim) + CF_DELTA_RULE_EPSILON);
    const float q_scale = 1 / sqrtf((dot(step.q, step.q, key_dim) + CF_DELTA_RULE_EPSILON) * (float)key_dim);

    for (size_t j = 0; j < value_dim; j++) {
        float *const column = step.state + j;
        float recalled = 0;

        for (size_t i = 0; i < key_dim; i++) {
            column[i * value_dim] *= step.decay;
            recalled += column[i * value_dim] * (step.k[i] * k_scale);
        }
        step.out[j] = 0;
        for (size_t i = 0; i < key_dim; i++) {
            column[i * value_dim] += (step.k[i] * k_scale) * (step.beta * (step.v[j] - recalled));
            step.out[j] += column[i * value_dim] * (step.q[i] * q_scale);
        }
    }
}

static void delta_rule(const cf_math *math, const cf_delta_rule *job)
{
    (void)math;
    for (size_t token = 0; token < job->tokens; token++)
        for (size_t head = 0; head < job->value_heads; head++)
            take_delta_step(cf_delta_rule_step(job, token, head), job->key_dim, job->value_dim);
}

cf_math cf_reference_math(void)
{
    return (cf_math){
        .ops = cf_reference_ops(),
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
