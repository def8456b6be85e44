#include "conformance/suite/forward/rounding.h"

#include "base/random.h"
#include "conformance/suite/forward/tolerance.h"
#include "kernels/magnitudes.h"

#include <math.h>

/* A close call, such as which key has the highest score, may tip either way. So each seed's errors are tried
 * with both signs. */
enum { SEEDS = 2, MARGIN = 4 };

static const float f16_greatest = 65504;
static const float f16_least = 0x1p-24f;

typedef struct {
    cf_math math;
    const cf_model_request *request;
    cf_arithmetic arithmetic;
    cf_random random;
    float sign;
    bool has_overflowed;
} noisy_math;

/* These functions are only ever called through a noisy_math, whose first member is the cf_math. */
static noisy_math *noise_of(const cf_math *math)
{
    return (noisy_math *)math;
}

static float draw(noisy_math *n)
{
    return MARGIN * n->sign * cf_random_unit(&n->random);
}

/* A runtime with int8 activations may hold what lies between its products in f16. */
static cf_arithmetic stored_as(const noisy_math *n)
{
    return n->arithmetic == CF_ARITHMETIC_INT8 ? CF_ARITHMETIC_F16 : n->arithmetic;
}

static void round_floats(noisy_math *n, float *x, size_t count)
{
    const bool is_narrow = stored_as(n) == CF_ARITHMETIC_F16;
    const float error = (float)cf_rounding_error(stored_as(n));
    const float least = is_narrow ? f16_least / 2 : 0;

    for (size_t i = 0; i < count; i++) {
        n->has_overflowed |= is_narrow && fabsf(x[i]) > f16_greatest;
        x[i] += draw(n) * cf_larger(error * fabsf(x[i]), least);
    }
}

static void round_to_int8(noisy_math *n, float *row, size_t width)
{
    float step = 0;

    for (size_t i = 0; i < width; i++)
        step = cf_larger(fabsf(row[i]) / 127, step);
    for (size_t i = 0; i < width; i++)
        row[i] += draw(n) * step / 2;
}

static void multiply(const cf_math *math, cf_scope *scope, const cf_product *products, size_t count)
{
    noisy_math *const n = noise_of(math);

    for (size_t p = 0; p < count; p++) {
        CF_SCRATCH(scratch, scope);
        cf_product product = products[p];
        const size_t cols = product.weights->cols;
        float *const x = cf_copy(scratch, product.x, product.tokens * cols * sizeof *x);

        round_floats(n, x, product.tokens * cols);
        for (size_t t = 0; n->arithmetic == CF_ARITHMETIC_INT8 && t < product.tokens; t++)
            round_to_int8(n, x + t * cols, cols);
        product.x = x;
        n->request->math.multiply(&n->request->math, scratch, &product, 1);
        round_floats(n, product.out, product.tokens * product.weights->rows);
    }
}

static void add(const cf_math *math, void *sum, const void *x, float factor, size_t count)
{
    noisy_math *const n = noise_of(math);

    n->request->math.add(&n->request->math, sum, x, factor, count);
    round_floats(n, sum, count);
}

/* Every runtime may work out its angles in f32, as transformers does. Their error grows with the position. */
static void rotate(const cf_math *math, const cf_rotation *job)
{
    noisy_math *const n = noise_of(math);
    const cf_settings *const s = &n->request->model->settings;
    const double theta = s->rope.local_theta ? fmin(s->rope.local_theta, s->rope.theta) : s->rope.theta;
    CF_SCRATCH(scratch, n->request->scope);
    float *const cosines = CF_NEW(scratch, float, job->tokens * job->pairs);
    float *const sines = CF_NEW(scratch, float, job->tokens * job->pairs);
    cf_rotation turned = *job;

    for (size_t j = 0; j < job->pairs; j++) {
        const double last_angle = (double)n->request->count * pow(theta, -(double)j / (double)job->pairs);

        for (size_t i = j; i < job->tokens * job->pairs; i += job->pairs) {
            const float error = draw(n) * (float)last_angle * 0x1p-24f;

            cosines[i] = cf_floats(job->cos)[i] - error * cf_floats(job->sin)[i];
            sines[i] = cf_floats(job->sin)[i] + error * cf_floats(job->cos)[i];
        }
    }
    turned.cos = cosines;
    turned.sin = sines;
    n->request->math.rotate(&n->request->math, &turned);
}

static double longest(const float *vectors, size_t count, size_t width)
{
    double most = 0;

    for (size_t i = 0; i < count; i++)
        most = fmax(most, cf_root_mean_square(vectors + i * width, width) * sqrt((double)width));
    return most;
}

/* Scores may be held in the arithmetic too, before they are scaled. */
static void attend(const cf_math *math, cf_scope *scope, const cf_attention *job)
{
    noisy_math *const n = noise_of(math);
    const float *const keys = cf_floats(job->keys) + job->position * job->kv_heads * job->head_dim;

    n->has_overflowed |= stored_as(n) == CF_ARITHMETIC_F16 &&
                         longest(job->queries, job->tokens * job->heads, job->head_dim) *
                                 longest(keys, job->tokens * job->kv_heads, job->head_dim) >
                             f16_greatest;
    n->request->math.attend(&n->request->math, scope, job);
}

double cf_rounding_reach(const cf_logit_table *right, size_t first_row, cf_arithmetic arithmetic)
{
    const size_t first = first_row * right->vocab;
    double reach = 0;

    for (uint64_t run = 0; run < 2 * SEEDS; run++) {
        CF_SCRATCH(scratch, right->request->scope);
        noisy_math n = {right->request->math, right->request, arithmetic, {run / 2}, run % 2 ? -1 : 1, false};

        n.math.multiply = multiply;
        n.math.add = add;
        n.math.rotate = rotate;
        n.math.attend = attend;

        const float *const moved = cf_logit_rows(scratch, right, &n.math, right->rows);
        reach = n.has_overflowed ? INFINITY
                                 : fmax(reach, cf_greatest_gap(right->values + first, moved + first,
                                                               right->rows * right->vocab - first));
    }
    return reach;
}
