/* Trials of the forward pass's other steps. Each runs on the three tables, from the same inputs. */
#include "tests/support/trial.h"

#include "base/text.h"

/* Does the job with `out` as its output, which starts as random numbers. */
typedef void step(trial *t, const cf_math *math, const void *job, float *out);

/* Results lie within `roundings` roundings, of numbers as large as `magnitude`, of the reference's. */
static void compare(trial *t, step *run, const void *job, size_t count, double roundings, double magnitude)
{
    float *const expected = trial_floats(t, count, 1);
    float *const fast = trial_guarded(t, expected, count * sizeof(float), GUARD_AFTER);
    float *const threaded = trial_guarded(t, expected, count * sizeof(float), GUARD_BEFORE);

    run(t, &t->reference, job, expected);
    run(t, &t->fast, job, fast);
    run(t, &t->threaded, job, threaded);
    for (size_t i = 0; i < count; i++)
        trial_expect_near(t, i, expected[i], fast[i], roundings * TRIAL_ROUNDING * magnitude);
    trial_expect_same(t, fast, threaded, count);
}

enum { EXPONENTIAL = 16 }; /* roundings: our own exponential's eight, libm's, and the division after it */

typedef struct {
    const float *x;
    size_t count;
    cf_activation activation;
} operand;

static void gate(trial *t, const cf_math *math, const void *arg, float *out)
{
    const operand *const job = arg;

    (void)t;
    math->gate(math, job->activation, out, job->x, out, job->count);
}

static void add_and_cap(trial *t, const cf_math *math, const void *arg, float *out)
{
    const operand *const job = arg;

    (void)t;
    math->add(math, out, job->x, 0.75f, job->count);
    math->soft_cap(math, out, 5, job->count);
}

static void normalise(trial *t, const cf_math *math, const void *arg, float *out)
{
    cf_normalisation job = *(const cf_normalisation *)arg;

    (void)t;
    job.x = job.out = out;
    math->normalise(math, &job);
}

static void rotate(trial *t, const cf_math *math, const void *arg, float *out)
{
    cf_rotation job = *(const cf_rotation *)arg;

    (void)t;
    job.x = out;
    math->rotate(math, &job);
}

static void try_elementwise(trial *t, size_t count, float scale)
{
    operand job = {trial_floats(t, count, scale), count, CF_SILU};

    t->subject = cf_sprintf(t->scope, "gate, add and soft_cap of %zu up to %g", count, scale);
    for (; job.activation <= CF_IDENTITY; job.activation++)
        compare(t, gate, &job, count, EXPONENTIAL, job.activation == CF_SIGMOID ? 1 : scale);
    compare(t, add_and_cap, &job, count, EXPONENTIAL, 5);
}

void trial_steps(trial *t)
{
    static const size_t widths[] = {2, 15, 16, 17, 64, 100, 1000};
    enum { ROWS = 70 };

    for (size_t i = 0; i < CF_COUNT(widths); i++) {
        const size_t width = widths[i], pairs = i % 2 ? width / 2 : cf_ceil_div(width, 4);
        cf_rotation rotation = {NULL,
                                trial_floats(t, ROWS / 2 * pairs, 1),
                                trial_floats(t, ROWS / 2 * pairs, 1),
                                ROWS / 2,
                                2,
                                width,
                                pairs,
                                false};

        try_elementwise(t, width, 300);
        try_elementwise(t, ROWS * width, 4);
        t->subject = cf_sprintf(t->scope, "normalise and rotate, width %zu", width);
        compare(t, normalise, &(cf_normalisation){NULL, NULL, trial_floats(t, width, 1), ROWS, width, 1e-3f},
                ROWS * width, (double)width + 8, 2);
        /* Each of two products of up to 1 is rounded, and their sum of up to 2 is rounded in both tables. */
        compare(t, rotate, &rotation, ROWS * width, 3, 2);
        rotation.is_adjacent = true;
        compare(t, rotate, &rotation, ROWS * width, 3, 2);
    }
}

/* The logs of the totals follow the outputs. */
static void attend(trial *t, const cf_math *math, const void *arg, float *out)
{
    cf_attention job = *(const cf_attention *)arg;

    job.out = out;
    job.log_totals = out + job.tokens * job.heads * job.value_dim;
    math->attend(math, t->scope, &job);
}

void trial_attention(trial *t)
{
    static const cf_attention shapes[] = {
        {.position = 0, .tokens = 1, .heads = 1, .kv_heads = 1, .head_dim = 2},
        {.position = 47, .tokens = 3, .heads = 6, .kv_heads = 2, .head_dim = 64},
        {.position = 200, .tokens = 1, .heads = 4, .kv_heads = 4, .head_dim = 86, .soft_cap = 2},
        {.position = 130, .tokens = 4, .heads = 2, .kv_heads = 1, .head_dim = 16, .window = 50},
        {.position = 1500, .tokens = 1, .heads = 6, .kv_heads = 2, .head_dim = 128},
        {.position = 3, .tokens = 4, .heads = 3, .kv_heads = 3, .head_dim = 128, .window = 5},
        {.position = 0, .tokens = 5, .heads = 2, .kv_heads = 2, .head_dim = 3},
        {.position = 0, .tokens = 101, .heads = 6, .kv_heads = 2, .head_dim = 64},
        {.position = 60, .tokens = 70, .heads = 2, .kv_heads = 2, .head_dim = 21, .window = 7, .soft_cap = 2},
        {.position = 9, .tokens = 33, .heads = 4, .kv_heads = 1, .head_dim = 8, .window = 1},
        {.position = 300, .tokens = 2, .heads = 4, .kv_heads = 2, .head_dim = 64, .value_dim = 21},
        {.position = 5, .tokens = 3, .heads = 2, .kv_heads = 2, .head_dim = 6, .value_dim = 128},
        {.position = 7, .tokens = 70, .heads = 4, .kv_heads = 2, .head_dim = 24, .value_dim = 17},
        {.position = 50, .tokens = 9, .heads = 3, .kv_heads = 1, .head_dim = 5, .value_dim = 70, .window = 9},
    };

    for (size_t i = 0; i < CF_COUNT(shapes); i++) {
        cf_attention job = shapes[i];
        const size_t positions = job.position + job.tokens, heads = job.tokens * job.heads;
        const double dim = (double)job.head_dim;

        job.value_dim = job.value_dim ? job.value_dim : job.head_dim;
        job.queries = trial_floats(t, heads * job.head_dim, 1);
        job.keys = trial_floats(t, positions * job.kv_heads * job.head_dim, 1);
        job.values = trial_floats(t, positions * job.kv_heads * job.value_dim, 1);
        job.scale = 0.5f;
        t->subject = cf_sprintf(t->scope, "attention %zu", i);
        /* A score errs by dim roundings of at most dim, and that is the relative error of its weight. */
        compare(t, attend, &job, heads * (job.value_dim + 1),
                dim * dim + 2 * ((double)positions + EXPONENTIAL), 1);
    }
}

static void convolve(trial *t, const cf_math *math, const void *arg, float *out)
{
    cf_convolution job = *(const cf_convolution *)arg;

    job.out = out;
    math->convolve(math, t->scope, &job);
}

/* The state follows the outputs. */
static void delta_rule(trial *t, const cf_math *math, const void *arg, float *out)
{
    cf_delta_rule job = *(const cf_delta_rule *)arg;

    (void)t;
    job.out = out;
    job.state = out + job.tokens * job.value_heads * job.value_dim;
    math->delta_rule(math, &job);
}

void trial_recurrence(trial *t)
{
    static const cf_delta_rule shapes[] = {
        {.tokens = 1, .key_heads = 1, .value_heads = 1, .key_dim = 3, .value_dim = 5},
        {.tokens = 9, .key_heads = 2, .value_heads = 4, .key_dim = 16, .value_dim = 64},
        {.tokens = 70, .key_heads = 3, .value_heads = 3, .key_dim = 33, .value_dim = 291},
    };

    for (size_t i = 0; i < CF_COUNT(shapes); i++) {
        cf_delta_rule job = shapes[i];
        const size_t values = job.value_heads * job.value_dim,
                     channels = 2 * job.key_heads * job.key_dim + values;
        const size_t taps = 2 + i, tokens = job.tokens;
        const cf_convolution convolution = {trial_floats(t, (taps - 1 + tokens) * channels, 1),
                                            trial_floats(t, channels * taps, 1),
                                            NULL,
                                            tokens,
                                            channels,
                                            taps,
                                            i % 2 ? CF_IDENTITY : CF_SILU};

        job.qkv = trial_floats(t, tokens * channels, 1);
        job.decay = trial_fractions(t, tokens * job.value_heads);
        job.beta = trial_fractions(t, tokens * job.value_heads);
        t->subject = cf_sprintf(t->scope, "convolution and delta rule %zu", i);
        compare(t, convolve, &convolution, tokens * channels, (double)taps + EXPONENTIAL, (double)taps);
        /* A step never magnifies an earlier error, and adds that of two sums over a column of the state. */
        compare(t, delta_rule, &job, (tokens + job.key_dim) * values,
                (double)(tokens * (2 * job.key_dim + 8)), 1);
    }
}
