/* What the rows share for encoding. */
#ifndef CF_REFERENCE_CODECS_ENCODER_H
#define CF_REFERENCE_CODECS_ENCODER_H

#include "reference/codecs/codec.h"
#include "reference/codecs/encode.h"

#include <math.h>

/* Source values: whole rows if the dtype has a matrix's shape, and otherwise whole blocks. For encoding,
 * zeros follow them to the end of a group. */
struct cf_band {
    const float *values;
    const cf_dtype *dtype; /* that they were decoded from */
    uint64_t first, count;
    size_t index;
    int thread;
};

typedef struct {
    cf_scope *scope, *scratch; /* for the result, and for the rest */
    const cf_ops *ops;
    const cf_payload *source;
    cf_encoding encoding;
    cf_payload target;
    uint8_t *out; /* the target's bytes, zeroed */
    uint64_t band_size, band_count;
    void *plan; /* the encoder's own */
} cf_encode_job;

typedef void cf_band_body(const cf_encode_job *job, const cf_band *band);

struct cf_encoder {
    float limit;                     /* the greatest magnitude that it can hold */
    uint64_t max_cols, max_elements; /* 0 for no limit */
    const cf_dtype *only_from;       /* if it repacks another dtype's bytes */
    /* If not NULL: surveys the source, calls cf_encode_allocate, and writes what belongs to no band. */
    void (*plan)(cf_encode_job *job);
    cf_band_body *encode;
    void (*encode_tile)(uint8_t *tile, const float *group); /* for cf_encode_tiles */
};

cf_encode_job cf_encode_begin(cf_scope *scope, const cf_ops *ops, const cf_dtype *dtype,
                              const cf_payload *source, const cf_encoding *encoding);
/* Calls body for each band of the source. Each `stripe` consecutive bands go in order, on one thread. */
void cf_for_each_band(const cf_encode_job *job, uint64_t stripe, cf_band_body *body);
/* Encodes a band of a dtype whose blocks hold a group and its scale. */
cf_band_body cf_encode_tiles;
/* Makes room for the target: its least size, and `more`. */
void cf_encode_allocate(cf_encode_job *job, uint64_t more);

#define CF_F16_MAX 65504.0f
/* The least normal f16. Upstream raises smaller scales to it, so error bounds must allow for that. */
#define CF_SCALE_FLOOR 0x1p-14f

/* For finite values. */
static inline float cf_larger(float a, float b)
{
    return a > b ? a : b;
}

static inline float cf_clamp(float value, float low, float high)
{
    const float raised = cf_larger(value, low);
    return raised < high ? raised : high;
}

/* To the nearest integer, ties to even, for magnitudes under 2^22. */
static inline float cf_round(float value)
{
    return value + 0x1.8p23f - 0x1.8p23f;
}

/* Worked out in double, so that the last bits in which libms differ are rounded away. */
static inline float cf_log2(float value)
{
    return (float)log2((double)value);
}

/* The greatest magnitude. */
float cf_peak(const float *values, uint64_t count);
float cf_mean_magnitude(const float group[CF_GROUP]);

/* Stores a scale as f16, and gives the value that a reader will see: codes must be chosen against that.
 * Subnormal scales round up, since their coarse steps would otherwise clip the largest weight. */
float cf_store_scale(uint8_t *at, float scale);

/* codes[i] = the low byte of round(values[i] / scale) + zero, with the quotient held to [-top - 1, top]. */
void cf_quantise(uint8_t *restrict codes, const float *restrict values, uint64_t count, float scale, int top,
                 int zero);

/* The inverses of cf_code, over a group, and of cf_trit. */
void cf_pack_codes(uint8_t *restrict out, const uint8_t *restrict codes, unsigned bits);
void cf_pack_trits(uint8_t *restrict out, const uint8_t *restrict digits, uint64_t count);

/* Given the magnitudes {low, low + 1} * scale, the scale that leaves the least squared error in a group. */
float cf_fit_two_levels(const float group[CF_GROUP], float low);

/* Bounds, for runs of `share` values that have one scale, their peak over `top`: `steps` times that scale. */
void cf_bound_by_peak(float *bounds, const float *values, uint64_t count, uint64_t share, float top,
                      float steps);
/* The values that one scale offers: from low to high, `step` apart. */
typedef struct {
    float low, high, step;
} cf_levels;

/* Bounds for values that take the nearest level, where the encoder is free to choose the levels: half a step,
 * or the way to the last level, but no more than a ceiling that any sensible choice keeps to. */
void cf_bound_by_levels(float *bounds, const float *values, uint64_t count, cf_levels levels, float ceiling);
/* Half a step, and the most that rounding the scale to f16 and the product to f32 can add. */
#define CF_HALF_STEP 0.501f

#endif
