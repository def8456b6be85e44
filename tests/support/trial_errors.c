/* Trials of the kernels that compare two tensors' values. */
#include "tests/support/trial.h"

#include "base/text.h"
#include "kernels/scans.h"
#include "validator/diff/errors.h"

#include <math.h>

static const float oddities[] = {0, -0.0f, 0x1p-149f, 0x1p-130f, 0x1p100f, -0x1p127f, INFINITY, NAN};

static void try_peaks(trial *t, size_t count, size_t run)
{
    float *const values = trial_floats(t, count, 1);
    float *const got = trial_floats(t, count, 1);
    float *const expected = CF_NEW(t->scope, float, count);

    t->subject = cf_sprintf(t->scope, "peaks of %zu values in runs of %zu", count, run);
    for (size_t i = 0; i <= CF_COUNT(oddities); i++) {
        cf_scans_of(&t->reference.ops)->peaks(expected, values, count, run);
        cf_scans_of(&t->fast.ops)->peaks(got, values, count, run);
        trial_expect_same(t, expected, got, cf_ceil_div(count, run));
        values[cf_random_below(&t->random, count)] = oddities[i % CF_COUNT(oddities)];
    }
}

static void expect_close(const trial *t, size_t field, double expected, double got, double share)
{
    if (got != expected)
        trial_expect_near(t, field, expected, got, share * expected);
}

/* In a failure's message, the elements are the fields of cf_errors. */
static void expect_alike(const trial *t, const cf_errors *expected, const cf_errors *got, size_t count)
{
    expect_close(t, 0, (double)expected->beyond, (double)got->beyond, 0);
    if (expected->beyond > 0)
        expect_close(t, 1, (double)expected->first_beyond, (double)got->first_beyond, 0);
    expect_close(t, 2, expected->squared_error, got->squared_error, (double)(count + 3) * TRIAL_ROUNDING);
    expect_close(t, 3, expected->squared_values, got->squared_values, (double)(count + 3) * TRIAL_ROUNDING);
    expect_close(t, 4, expected->max_error, got->max_error, 0);
    expect_close(t, 5, expected->bound_used, got->bound_used, 0x1p-18);
}

/* Arrays follow each other, each with one error that takes this share of its bound, and the rest far less. */
static void try_errors(trial *t, size_t count, cf_bounds bounds, const float *oddity)
{
    static const float shares[] = {0.3f, 0.2f, 0.3f, 0.3001f, 0.999999f, 0.9f, 1.00001f, 0.5f, 7, 2};
    float *const a = trial_floats(t, count, 1);
    float *const b = trial_floats(t, count, 1);
    cf_errors expected = {0}, got = {0};

    t->subject = cf_sprintf(t->scope, "errors of %zu values", count);
    for (size_t turn = 0; turn < CF_COUNT(shares); turn++) {
        const size_t worst = cf_random_below(&t->random, count), odd = cf_random_below(&t->random, count);

        for (size_t i = 0; i < count; i++) {
            const float own = bounds.each ? bounds.factor * bounds.each[i] : 0;

            a[i] = cf_random_unit(&t->random);
            b[i] = a[i] + (own + bounds.share * fabsf(a[i]) + bounds.least) *
                              (i == worst ? shares[turn] : 0.1f * cf_random_unit(&t->random));
        }
        if (oddity && turn % 3 == 1)
            a[odd] = b[odd] = *oddity;
        if (oddity && turn == 8)
            b[odd] = -*oddity;
        cf_errors_add(&t->reference.ops, &expected, a, b, &bounds, turn * count, count, NULL);
        cf_errors_add(&t->fast.ops, &got, a, b, &bounds, turn * count, count, NULL);
        expect_alike(t, &expected, &got, count);
    }
}

/* Their squares are lost in f32. */
static void try_tiny_errors(trial *t, size_t count)
{
    const float *const a = trial_floats(t, count, 1e-25f);
    const float *const b = trial_floats(t, count, 1e-25f);
    cf_errors expected = {0}, got = {0};

    t->subject = "tiny errors";
    cf_errors_add(&t->reference.ops, &expected, a, b, &(cf_bounds){.least = 1}, 0, count, NULL);
    cf_errors_add(&t->fast.ops, &got, a, b, &(cf_bounds){.least = 1}, 0, count, NULL);
    expect_alike(t, &expected, &got, count);
}

void trial_errors(trial *t)
{
    static const size_t counts[] = {1, 7, 32, 63, 64, 65, 513, 1100};

    for (const size_t *count = counts; count < counts + CF_COUNT(counts); count++) {
        const float *const each = trial_fractions(t, *count);

        try_peaks(t, *count, CF_GROUP / 2);
        try_peaks(t, *count, CF_GROUP);
        try_peaks(t, *count, 275);
        try_tiny_errors(t, *count);
        try_errors(t, *count, (cf_bounds){0}, NULL);
        try_errors(t, *count, (cf_bounds){.share = 0.25f}, NULL);
        try_errors(t, *count, (cf_bounds){.least = 0.25f}, NULL);
        for (size_t i = 0; i <= CF_COUNT(oddities); i++)
            try_errors(t, *count, (cf_bounds){each, 1.25f, 0.01f, 0.1f}, i ? &oddities[i - 1] : NULL);
    }
}
