#include "validator/diff/bounds.h"

#include "base/wide.h"
#include "kernels/magnitudes.h"
#include "kernels/scans.h"
#include "reference/codecs/ggml_256.h"
#include "reference/codecs/ggml_32.h"
#include "reference/codecs/layout.h"

/* Source values: whole rows if the dtype has a matrix's shape, and otherwise whole blocks. */
typedef struct {
    const cf_ops *ops;
    const float *values;
    const cf_dtype *dtype; /* that they were decoded from */
    uint64_t first, count;
} source_band;

/* Bounds, for runs of `share` values that have one scale, their peak over `top`: `steps` times that scale. */
static inline void bound_by_peak(float *bounds, const source_band *source, uint64_t share, float top,
                                 float steps)
{
    cf_scans_of(source->ops)
        ->spread_peaks(bounds, source->values, source->count, share, steps / top, steps * CF_SCALE_FLOOR);
}

/* The values that one scale offers: from low to high, `step` apart. */
typedef struct {
    float low, high, step;
} level_range;

/* What any sensible choice of levels keeps to. */
typedef struct {
    float base;
    float most;     /* of the sum, if has_peaks */
    bool has_peaks; /* the bounds come in holding a share of each value's peak, which adds to the base */
} level_ceiling;

static inline void start_with_peaks(float *bounds, const source_band *source, uint64_t run, float share)
{
    cf_scans_of(source->ops)->spread_peaks(bounds, source->values, source->count, run, share, 0);
}

/* Bounds for values that take the nearest level, where the encoder is free to choose the levels: half a step,
 * or the way to the last level, but no more than the ceiling. Where levels spread out from zero, the step
 * grows by a share of the value. */
static inline __attribute__((always_inline)) void bound_by_levels(float *restrict bounds,
                                                                  const float *restrict values,
                                                                  uint64_t count, level_range levels,
                                                                  float growth, level_ceiling limit)
{
    const float low = cf_smaller(levels.low, levels.high), high = cf_larger(levels.low, levels.high);
    const float cap = cf_larger(limit.has_peaks ? limit.most : limit.base, CF_SCALE_FLOOR);
    const float least = cf_larger(limit.base, CF_SCALE_FLOOR);

#pragma GCC unroll 1 /* unrolled, a short loop is not vectorised */
    for (uint64_t i = 0; i < count; i++) {
        const float step = growth ? fabsf(levels.step) + growth * fabsf(values[i]) : fabsf(levels.step);
        const float miss = cf_larger(step / 2, cf_larger(values[i] - high, low - values[i]));
        const float most = limit.has_peaks ? cf_smaller(cf_larger(limit.base + bounds[i], least), cap) : cap;

        bounds[i] = cf_smaller(2 * CF_HALF_STEP * miss, most);
    }
}

/* Half a unit in the last place, of a normal number or of a subnormal one. */
CF_WIDE static void bound_rounding(float *bounds, const source_band *source, float relative, float least)
{
    for (uint64_t i = 0; i < source->count; i++)
        bounds[i] = cf_larger(fabsf(source->values[i]) * relative, least);
}

static void bound_f32(float *bounds, const cf_payload *encoded, const source_band *source)
{
    (void)encoded;
    memset(bounds, 0, source->count * sizeof *bounds);
}

static void bound_f16(float *bounds, const cf_payload *encoded, const source_band *source)
{
    (void)encoded;
    bound_rounding(bounds, source, 0x1p-11f, 0x1p-25f);
}

static void bound_bf16(float *bounds, const cf_payload *encoded, const source_band *source)
{
    (void)encoded;
    bound_rounding(bounds, source, 0x1p-8f, 0x1p-134f);
}

/* A value opposite the peak is clipped by a whole step, and each step carries the rounding of d. */
static void bound_symmetric(float *bounds, const cf_payload *encoded, const source_band *source)
{
    const float top = encoded->dtype == &p64_q4_0 ? 8 : 16;
    bound_by_peak(bounds, source, CF_GROUP, top, 1.001f + top * 0x1p-11f);
}

/* Q4_1 and Q5_1 span the group from its least value to its greatest, and round d and m afterwards. */
static void bound_affine(float *bounds, const cf_payload *encoded, const source_band *source)
{
    const float steps = encoded->dtype == &p64_q4_1 ? 15 : 31;
    bound_by_peak(bounds, source, CF_GROUP, steps / 2, CF_HALF_STEP + steps * 0x1p-10f);
}

static void bound_q8_0(float *bounds, const cf_payload *encoded, const source_band *source)
{
    (void)encoded;
    bound_by_peak(bounds, source, CF_GROUP, 127, CF_HALF_STEP + 127 * 0x1p-11f);
}

/* The levels open to a group of any dtype but Q6_K. */
static inline level_range group_levels(const cf_dtype *dtype, const uint8_t *block, unsigned group)
{
    const cf_k_group line =
        dtype == &p64_q4_k_soa ? cf_soa_group(block, group) : cf_packed_group(block, group);

    return (level_range){cf_k_value(line, 0), cf_k_value(line, dtype == &p64_q5_k ? 31 : 15), line.scale};
}

/* What rounding a group's scale and minimum to f16 can add. */
static float soa_rounding(level_range levels)
{
    return (15 * cf_larger(fabsf(levels.step), CF_SCALE_FLOOR) +
            cf_larger(fabsf(levels.low), CF_SCALE_FLOOR)) *
           0x1.01p-11f;
}

/* GGML searches for its scales, and clips where that pays. Repacking Q4_K adds only rounding. */
CF_WIDE static void bound_k(float *bounds, const cf_payload *encoded, const source_band *source)
{
    const cf_dtype *const dtype = encoded->dtype;
    const bool is_soa = dtype == &p64_q4_k_soa, is_repacked = is_soa && source->dtype == &p64_q4_k;

    start_with_peaks(bounds, source, CF_GROUP, 1.0f / 3);
    for (uint64_t i = 0; i < source->count; i += CF_K_BLOCK) {
        const uint8_t *const block = encoded->data + (source->first + i) / CF_K_BLOCK * dtype->block_bytes;
        const float peak = cf_peak(source->values + i, CF_K_BLOCK);

        for (unsigned k = 0; k < CF_K_BLOCK; k += CF_GROUP) {
            const level_range levels = group_levels(dtype, block, k / CF_GROUP);
            float *const run = bounds + i + k;

            /* A quiet group's scale is rounded on the block's grid, but that cannot wipe out a louder one. */
            bound_by_levels(run, source->values + i + k, CF_GROUP, levels, 0,
                            (level_ceiling){peak / 24, peak / 3, true});
            for (int j = 0; is_soa && j < CF_GROUP; j++)
                run[j] = (is_repacked ? 0 : run[j]) + soa_rounding(levels) * (is_repacked ? 1.0f : 2.0f);
        }
    }
}

/* How one of GGML's other block types offers levels to each run of values that share a scale. */
typedef struct {
    unsigned run;
    level_range (*levels)(const uint8_t *block, unsigned k);
    float growth;
    float of_block, of_run; /* the ceiling is these shares of the two peaks, added */
} run_rule;

static inline __attribute__((always_inline)) void bound_runs(float *bounds, const cf_payload *encoded,
                                                             const source_band *source, run_rule rule)
{
    const cf_dtype *const dtype = encoded->dtype;
    const uint8_t *block = encoded->data + source->first / dtype->block_elements * dtype->block_bytes;

    if (rule.of_run)
        start_with_peaks(bounds, source, rule.run, rule.of_run);
    for (uint64_t i = 0; i < source->count; i += dtype->block_elements, block += dtype->block_bytes) {
        const float *const values = source->values + i;
        const float least = rule.of_block ? rule.of_block * cf_peak(values, dtype->block_elements) : 0;
        level_range levels[CF_K_BLOCK / 16];

        for (unsigned k = 0; k < dtype->block_elements; k += rule.run)
            levels[k / rule.run] = rule.levels(block, k);
        for (unsigned k = 0; k < dtype->block_elements; k += rule.run)
            bound_by_levels(bounds + i + k, values + k, rule.run, levels[k / rule.run], rule.growth,
                            (level_ceiling){least, INFINITY, rule.of_run != 0});
    }
}

static inline level_range scaled_levels(float scale, float low, float high, float step)
{
    return (level_range){low * scale, high * scale, step * scale};
}

static inline level_range q2_k_levels(const uint8_t *block, unsigned k)
{
    const cf_k_group line = cf_q2_k_run(block, k);

    return (level_range){cf_k_value(line, 0), cf_k_value(line, 3), line.scale};
}

#define RUN_BOUND(name, ...)                                                                                 \
    CF_WIDE static void bound_##name(float *bounds, const cf_payload *encoded, const source_band *source)    \
    {                                                                                                        \
        bound_runs(bounds, encoded, source, (run_rule){__VA_ARGS__});                                        \
    }

/* For a type whose levels are multiples of one scale, which is an expression of `block` and `k`. */
#define SCALED_BOUND(name, run, scale, low, high, step, ...)                                                 \
    static inline level_range name##_levels(const uint8_t *block, unsigned k)                                \
    {                                                                                                        \
        (void)k;                                                                                             \
        return scaled_levels(scale, low, high, step);                                                        \
    }                                                                                                        \
    RUN_BOUND(name, run, name##_levels, __VA_ARGS__)

RUN_BOUND(q2_k, 16, q2_k_levels, 0, 1.0f / 8, 0.75f)
SCALED_BOUND(q3_k, 16, cf_q3_k_scale(block, k), -4, 3, 1, 0, 1.0f / 16, 0.5f)
SCALED_BOUND(q6_k, 16, cf_q6_k_scale(block, k), -32, 31, 1, 0, 1.0f / 8, 0)
SCALED_BOUND(iq4_nl, 32, cf_load_f16(block), -127, 113, 12, 0.12f, 0, 3.0f / 8)
SCALED_BOUND(iq4_xs, 32, cf_iq4_xs_scale(block, k / CF_GROUP), -127, 113, 12, 0.12f, 1.0f / 24, 1.0f / 3)
SCALED_BOUND(ggml_mxfp4, 32, cf_e2m1_scale(*block), -12, 12, 1, 0.3f, 0, 0.251f)

/* The scale is the block's peak, over the highest code. */
static void bound_by_block_peak(float *bounds, const cf_payload *encoded, const source_band *source)
{
    bound_by_peak(bounds, source, CF_K_BLOCK, encoded->dtype == &p64_q8_k ? 127 : 1, CF_HALF_STEP);
}

/* The spec's MUST: each value takes the nearest level of the scale that a reader rebuilds. The rung is the
 * encoder's choice, but none that is worth choosing misses by as much as the row's peak, or clips much of its
 * group's. */
CF_WIDE static void bound_ladder(float *bounds, const cf_payload *encoded, const source_band *source)
{
    const cf_code_range l = cf_ladder_codes(encoded->dtype);
    const float most_clipped = encoded->dtype == &cmf_q4tp ? 0.3f : 1;
    /* Upstream rescales a q2tp row by up to a quarter after it has chosen the codes. */
    const float steps = encoded->dtype == &cmf_q4tp ? 1 : 1.5f;
    float scales[CF_RUNGS];

    start_with_peaks(bounds, source, CF_GROUP, most_clipped);
    for (uint64_t i = 0, cols = encoded->cols, row = source->first / cols; i < source->count;
         i += cols, row++) {
        const uint8_t *const rungs = encoded->data + cf_rungs_at(encoded, row);

        cf_ladder(scales, encoded->dtype, encoded->data + cf_ladder_at(encoded, row));

        const float peak = cf_peak(source->values + i, cols);
        for (uint64_t col = 0; col < cols; col += CF_GROUP) {
            const float scale = scales[cf_rung(rungs, col / CF_GROUP)];

            bound_by_levels(bounds + i + col, source->values + i + col, CF_GROUP,
                            scaled_levels(scale, l.low, l.high, steps), 0,
                            (level_ceiling){CF_HALF_STEP * steps * scale, peak, true});
        }
    }
}

/* The spec fixes q1's scale but not the sign, and upstream flips some signs to cancel the error along a row.
 * Under a wrong scale nothing is allowed. q1s's scale depends on its choice of outliers, and is no larger.
 * q1g is q1 with wider groups. */
CF_WIDE static void bound_q1(float *restrict bounds, const cf_payload *encoded, const source_band *source)
{
    const uint64_t width = encoded->dtype->block_elements;

    for (uint64_t i = 0; i < source->count; i += width) {
        const uint64_t group = (source->first + i) / width;
        const float stored =
            cf_load_f16(encoded->data + (encoded->dtype == &cmf_q1g ? cf_blocks_size(encoded) + 2 * group
                                                                    : group * CF_Q1_TILE));
        float sum = 0;

        for (uint64_t k = 0; k < width; k += CF_GROUP)
            sum += cf_mean_magnitude(source->values + i + k);

        const float mean = cf_larger(sum * CF_GROUP / (float)width, CF_SCALE_FLOOR);
        const bool is_wrong = encoded->dtype != &cmf_q1s && !source->dtype->is_quantised &&
                              fabsf(cf_larger(stored, CF_SCALE_FLOOR) - mean) > mean / 100;

        for (uint64_t k = 0; k < width; k++)
            bounds[i + k] = (is_wrong ? 0 : 1.001f) * (fabsf(source->values[i + k]) + mean);
    }
}

/* Each value takes the nearest level, whose gaps grow with it. OCP's scale clips the peak by under a quarter,
 * and the next scale up misses by less. */
CF_WIDE static void bound_cmf_mxfp4(float *restrict bounds, const cf_payload *encoded,
                                    const source_band *source)
{
    const uint8_t *const exponents = encoded->data + cf_blocks_size(encoded) + source->first / CF_GROUP;

    for (uint64_t i = 0; i < source->count; i += CF_GROUP) {
        const float scale = cf_mxfp4_scale(exponents[i / CF_GROUP]);
        const float ceiling = cf_larger(cf_peak(source->values + i, CF_GROUP) / 4, 0x1p-128f);

        for (int k = 0; k < CF_GROUP; k++) {
            const float size = fabsf(source->values[i + k]);
            const float miss = size < 2 * scale   ? scale / 4
                               : size < 4 * scale ? scale / 2
                                                  : cf_larger(scale, size - 6 * scale);

            bounds[i + k] = 2 * CF_HALF_STEP * (miss < ceiling ? miss : ceiling);
        }
    }
}

/* The spec leaves the scale and the threshold open. No choice of them is worse than zero for the peak. */
static void bound_q1t(float *bounds, const cf_payload *encoded, const source_band *source)
{
    (void)encoded;
    bound_by_peak(bounds, source, CF_GROUP, 1, 1.001f);
}

/* The spec leaves the scale open. Each value takes the nearest of its three levels. */
CF_WIDE static void bound_ternary(float *bounds, const cf_payload *encoded, const source_band *source)
{
    const float scale = cf_load_f32(encoded->data);
    bound_by_levels(bounds, source->values, source->count, (level_range){-scale, scale, scale}, 0,
                    (level_ceiling){INFINITY, INFINITY, false});
}

static void bound_q4(float *bounds, const cf_payload *encoded, const source_band *source)
{
    (void)encoded;
    bound_by_peak(bounds, source, CF_GROUP, 7, CF_HALF_STEP);
}

static void bound_q8_row(float *bounds, const cf_payload *encoded, const source_band *source)
{
    bound_by_peak(bounds, source, encoded->cols, 127, CF_HALF_STEP);
}

/* The same, for rows divided by their field as stored. A field of zero leaves zeros. */
CF_WIDE static void bound_q8_2f(float *bounds, const cf_payload *encoded, const source_band *source)
{
    const uint64_t cols = encoded->cols;
    const uint8_t *const stored = encoded->data + cf_q8_field_at(encoded, 0);
    float *const field = bounds + source->count - cols; /* until the last row's bounds replace it */

    for (uint64_t col = 0; col < cols; col++)
        field[col] = fabsf(cf_load_f16(stored + 2 * col));
    for (uint64_t i = 0; i < source->count; i += cols) {
        int32_t peak = 0; /* as in cf_peak */

        for (uint64_t col = 0; col < cols; col++) {
            const float levelled = source->values[i + col] / field[col];
            const int32_t bits = (int32_t)cf_f32_bits(levelled) & (field[col] > 0) * INT32_MAX;

            peak = bits > peak ? bits : peak;
        }

        const float bound =
            CF_HALF_STEP * cf_clamp(cf_f32_from_bits((uint32_t)peak) / 127, CF_SCALE_FLOOR, CF_F16_MAX);
        for (uint64_t col = 0; col < cols; col++)
            bounds[i + col] = bound * field[col];
    }
}

static void bound_vbit(float *bounds, const cf_payload *encoded, const source_band *source)
{
    for (uint64_t i = 0; i < source->count; i += encoded->cols) {
        const int top = cf_vbit_zero(encoded->data[(source->first + i) / encoded->cols]);
        const source_band row = {.values = source->values + i, .count = encoded->cols, .ops = source->ops};

        bound_by_peak(bounds + i, &row, CF_GROUP, (float)top, CF_HALF_STEP);
    }
}

static const struct {
    const cf_dtype *dtype;
    void (*bound)(float *bounds, const cf_payload *encoded, const source_band *source);
} rows[] = {
    {&p64_f32, bound_f32},
    {&p64_f16, bound_f16},
    {&p64_bf16, bound_bf16},
    {&p64_q4_0, bound_symmetric},
    {&p64_q5_0, bound_symmetric},
    {&p64_q4_1, bound_affine},
    {&p64_q5_1, bound_affine},
    {&p64_q8_0, bound_q8_0},
    {&p64_q4_k, bound_k},
    {&p64_q5_k, bound_k},
    {&p64_q4_k_soa, bound_k},
    {&p64_q6_k, bound_q6_k},
    {&p64_ternary, bound_ternary},
    {&cmf_f32, bound_f32},
    {&cmf_f16, bound_f16},
    {&cmf_bf16, bound_bf16},
    {&cmf_q8_row, bound_q8_row},
    {&cmf_q8_2f, bound_q8_2f},
    {&cmf_q4_block, bound_q4},
    {&cmf_q4_tiled, bound_q4},
    {&cmf_vbit, bound_vbit},
    {&cmf_vbit_ro, bound_vbit},
    {&cmf_q1, bound_q1},
    {&cmf_q1s, bound_q1},
    {&cmf_q1t, bound_q1t},
    {&cmf_q4tp, bound_ladder},
    {&cmf_q2tp, bound_ladder},
    {&cmf_q1g, bound_q1},
    {&cmf_mxfp4, bound_cmf_mxfp4},
    {&p64_q2_k, bound_q2_k},
    {&p64_q3_k, bound_q3_k},
    {&p64_iq4_nl, bound_iq4_nl},
    {&p64_iq4_xs, bound_iq4_xs},
    {&p64_mxfp4, bound_ggml_mxfp4},
    {&p64_q8_k, bound_by_block_peak},
    {&p64_tq1_0, bound_by_block_peak},
    {&p64_tq2_0, bound_by_block_peak},
};

bool cf_has_error_bound(const cf_dtype *dtype)
{
    for (size_t i = 0; i < CF_COUNT(rows); i++)
        if (rows[i].dtype == dtype)
            return true;
    return false;
}

bool cf_error_bounds(const cf_ops *ops, float *bounds, const cf_payload *encoded, const float *source,
                     uint64_t first, uint64_t count, const cf_dtype *source_dtype)
{
    for (size_t i = 0; i < CF_COUNT(rows); i++) {
        if (rows[i].dtype == encoded->dtype && !cf_has_ragged_rows(encoded->dtype, encoded->cols)) {
            rows[i].bound(bounds, encoded, &(source_band){ops, source, source_dtype, first, count});
            return true;
        }
    }
    return false;
}
