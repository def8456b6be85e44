/* The hot loops over bytes, as a table: the reference's own, or their twins from kernels/. */
#ifndef CF_REFERENCE_OPS_H
#define CF_REFERENCE_OPS_H

#include "reference/codecs/dtype.h"
#include "reference/errors.h"

/* Runs on any thread, so it must not fail or allocate but in a cf_try of its own. thread is below the table's
 * `threads`. */
typedef void cf_loop_body(void *arg, size_t index, int thread);

typedef struct cf_ops cf_ops;
struct cf_ops {
    int threads;
    /* Calls body for each index below count, in any order. */
    void (*for_each)(const cf_ops *ops, size_t count, cf_loop_body *body, void *arg);
    /* Continues a CRC-32C: start from 0. */
    uint32_t (*crc32c)(uint32_t crc, const uint8_t *data, size_t size);
    /* The XOR of cf_fmix64 over whole little-endian words: the part of hash64 that reads the data. */
    uint64_t (*fold64)(const uint8_t *data, size_t words);
    /* The greatest magnitude (u16 & 0x7fff) in count records, stride bytes apart, of `width` u16 each. */
    uint16_t (*peak16)(const uint8_t *data, size_t count, size_t stride, size_t width);
    void (*decode)(const cf_ops *ops, float *out, const cf_payload *payload, uint64_t first, uint64_t count);
    /* As cf_errors_add. A twin's sums are of f32, and its bound_used may be a few millionths short. */
    void (*add_errors)(cf_errors *errors, const float *a, const float *b, const cf_bounds *bounds,
                       uint64_t first, uint64_t count);
    /* Gives each value the greatest magnitude in its run, times factor; or `least`, if that is not above it.
     */
    void (*spread_peaks)(float *out, const float *values, size_t count, size_t run, float factor,
                         float least);
};

/* Scalar, on one thread. */
cf_ops cf_reference_ops(void);

#define CF_FMIX_FIRST 0xff51afd7ed558ccd
#define CF_FMIX_SECOND 0xc4ceb9fe1a85ec53

static inline uint64_t cf_fmix64(uint64_t x)
{
    x = (x ^ x >> 33) * CF_FMIX_FIRST;
    x = (x ^ x >> 33) * CF_FMIX_SECOND;
    return x ^ x >> 33;
}

#endif
