/* Differential trials of one instruction set's kernels against the reference. They fail through cf_fail, and
 * need no test library, so that they also run on a CPU that is only emulated. */
#ifndef CF_TESTS_SUPPORT_TRIAL_H
#define CF_TESTS_SUPPORT_TRIAL_H

#include "base/random.h"
#include "kernels/isa.h"

typedef struct {
    cf_scope *scope;
    cf_isa isa;
    cf_math reference;      /* its operations, on f32 values */
    cf_math fast, threaded; /* fast has one thread, and threaded three */
    cf_random random;
    const char *subject; /* for the message of a failure */
} trial;

void trial_checksums(trial *t);
void trial_decoders(trial *t);
void trial_errors(trial *t);
void trial_products(trial *t);
void trial_steps(trial *t);
void trial_attention(trial *t);
void trial_recurrence(trial *t);

/* Runs them all, on a row that runs here. */
void trial_everything(cf_scope *scope, cf_isa isa);

/* A copy that ends at a guard page, or starts at one. */
typedef enum { GUARD_AFTER, GUARD_BEFORE } trial_guard;
void *trial_guarded(trial *t, const void *bytes, size_t size, trial_guard guard);
/* Uniform in [-scale, scale), and ending at a guard page. */
float *trial_floats(trial *t, size_t count, float scale);
/* The same, from 0 to 1. */
float *trial_fractions(trial *t, size_t count);
/* Random weights. The width is rounded up where the dtype needs whole groups. */
cf_payload trial_sample(trial *t, const cf_dtype *dtype, size_t rows, size_t cols, trial_guard guard);
/* Every dtype that has a decoder. */
void trial_each_dtype(trial *t, void (*body)(trial *, const cf_dtype *));

/* Any NaN equals any other. */
void trial_expect_same(const trial *t, const float *expected, const float *got, size_t count);
void trial_expect_near(const trial *t, size_t index, double expected, double got, double bound);

#define TRIAL_ROUNDING 0x1p-24 /* the most that one f32 operation errs by, relatively */

#endif
