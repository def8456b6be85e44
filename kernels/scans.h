/* The loops that `check` and `diff` run over every byte or value. Each instruction set has a table of them.
 */
#ifndef CF_KERNELS_SCANS_H
#define CF_KERNELS_SCANS_H

#include "kernels/prefetch.h"
#include "reference/ops.h"

/* How far one array of floats lies from another. */
typedef struct {
    uint64_t beyond; /* how many values differ by more than their bounds */
    uint64_t first_beyond;
    double squared_error, squared_values;
    float max_error;
    float bound_used; /* the greatest ratio of a value's error to its bound */
} cf_errors;

/* How far a[i] may lie from b[i]: factor * each[i] + share * |a[i]| + least. */
typedef struct {
    const float *each; /* or NULL */
    float factor, share, least;
} cf_bounds;

typedef struct cf_scans {
    /* The XOR of cf_fmix64 over whole little-endian words: the part of hash64 that reads the data. */
    uint64_t (*fold64)(const uint8_t *data, size_t words);
    /* The greatest magnitude (u16 & 0x7fff) in count records, stride bytes apart, of `width` u16 each. */
    uint16_t (*peak16)(const uint8_t *data, size_t count, size_t stride, size_t width);
    /* The greatest magnitude in each run of values. The last run may be short. */
    void (*peaks)(float *out, const float *values, size_t count, size_t run);
    /* A short cut for the validator's cf_errors_add, or NULL. Finds the errors of values that follow those of
     * `earlier`. Its sums are of f32, and its bound_used may be a few millionths short. False where that
     * will not do: the sums leave f32's range, or the first value beyond its bound has to be found. */
    bool (*try_errors)(cf_errors *part, const cf_errors *earlier, const float *a, const float *b,
                       const cf_bounds *bounds, uint64_t count, upcoming *later);
} cf_scans;

extern const cf_scans cf_scalar_scans;

static inline const cf_scans *cf_scans_of(const cf_ops *ops)
{
    return ops->scans ? ops->scans : &cf_scalar_scans;
}

#endif
