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

/* The peak of each run. They lie at the end of bounds, so writing the runs in order spoils none too soon. */
static float *find_peaks(float *bounds, const source_band *source, uint64_t run)
{
    float *const peaks = bounds + source->count - cf_ceil_div(source->count, run);

    cf_scans_of(source->ops)->peaks(peaks, source->values, source->count, run);
    return peaks;
}

static inline void fill(float *bounds, float bound, uint64_t count)
{
#pragma GCC unroll 4
    for (uint64_t i = 0; i < count; i++)
        bounds[i] = bound;
}

/* Bounds, for runs of values that have one scale, their peak over `top`: `steps` times that scale. */
CF_WIDE static void bound_by_peak(float *bounds, const source_band *source, uint64_t run, float top,
                                  float steps)
{
    const uint64_t count = source->count, runs = cf_ceil_div(count, run);
    float *const each = find_peaks(bounds, source, run);
    uint64_t r = 0;

    for (uint64_t i = 0; i < runs; i++)
        each[i] = cf_larger(each[i] * (steps / top), steps * CF_SCALE_FLOOR);
    for (; run == CF_GROUP && r < count / CF_GROUP; r++) /* a length that is known needs no loop */
        fill(bounds + r * CF_GROUP, each[r], CF_GROUP);
    for (; r < runs; r++)
        fill(bounds + r * run, each[r], cf_min(run, count - r * run));
}

/* Bounds for values that take the nearest level, where the encoder is free to choose the levels: half a step,
 * or the way to the last level, but no more than the ceiling. Where levels spread out from zero, the step
 * grows by a share of the value. */
static inline __attribute__((always_inline)) void
bound_by_levels(float *restrict bounds, const float *restrict values, uint64_t count, float low, float high,
                float half_step, float growth, float ceiling)
{
#pragma GCC unroll 1 /* unrolled, a short loop is not vectorised */
    for (uint64_t i = 0; i < count; i++) {
        const float near = growth ? half_step + growth / 2 * fabsf(values[i]) : half_step;
        const float miss = cf_larger(near, cf_larger(values[i] - high, low - values[i]));

        bounds[i] = cf_smaller(2 * CF_HALF_STEP * miss, ceiling);
    }
}

/* The levels that a dtype offers to each run of values that share a scale. */
typedef struct {
    unsigned run;
    float low, high, step; /* in scales */
    float growth;
    /* What any sensible choice of scale keeps to: the sum of these shares of the run's peak, its block's or
     * row's, and its scale. */
    float of_run, of_block, of_scale;
    float most; /* unless 0: but no more than the block's or row's peak over this */
} level_rule;

enum { BATCH = 64 };

/* What belongs to a run is worked out for many side by side. */
typedef struct {
    float scale[BATCH], minimum[BATCH], block_peak[BATCH];
} run_batch;

static inline __attribute__((always_inline)) void bound_batch(float *bounds, const float *values,
                                                              const float *peaks, const run_batch *runs,
                                                              uint64_t count, level_rule rule)
{
    float low[BATCH], high[BATCH], half_step[BATCH], ceiling[BATCH];

    for (uint64_t r = 0; r < count; r++) {
        const float first = rule.low * runs->scale[r] - runs->minimum[r];
        const float last = rule.high * runs->scale[r] - runs->minimum[r];
        const float base = rule.of_scale   ? rule.of_scale * runs->scale[r]
                           : rule.of_block ? rule.of_block * runs->block_peak[r]
                                           : 0;
        const float most = rule.most ? cf_larger(runs->block_peak[r] / rule.most, CF_SCALE_FLOOR) : INFINITY;

        low[r] = cf_smaller(first, last);
        high[r] = cf_larger(first, last);
        half_step[r] = fabsf(rule.step * runs->scale[r]) / 2;
        ceiling[r] =
            cf_smaller(cf_larger(base + rule.of_run * peaks[r], cf_larger(base, CF_SCALE_FLOOR)), most);
    }
    for (uint64_t r = 0; r < count; r++)
        bound_by_levels(bounds + r * rule.run, values + r * rule.run, rule.run, low[r], high[r], half_step[r],
                        rule.growth, ceiling[r]);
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

/* GGML searches for its scales, and clips where that pays. */
static inline __attribute__((always_inline)) void
bound_blocks(float *bounds, const cf_payload *encoded, const source_band *source, unsigned width,
             cf_k_group (*line_at)(const uint8_t *block, unsigned k), level_rule rule)
{
    const uint64_t block_bytes = encoded->dtype->block_bytes, total = source->count / rule.run;
    const unsigned in_block = width / rule.run;
    const uint8_t *block = encoded->data + source->first / width * block_bytes;
    const float *const peaks = find_peaks(bounds, source, rule.run);
    run_batch runs;

    for (uint64_t done = 0; done < total; done += BATCH) {
        const uint64_t count = cf_min(BATCH, total - done);

        for (uint64_t r = 0; r < count; r += in_block, block += block_bytes) {
            const float peak = cf_peak(peaks + done + r, in_block);

#pragma GCC unroll 16
            for (unsigned k = 0; k < in_block; k++) {
                const cf_k_group line = line_at(block, k * rule.run);

                runs.scale[r + k] = line.scale;
                runs.minimum[r + k] = line.minimum;
                runs.block_peak[r + k] = peak;
            }
        }
        bound_batch(bounds + done * rule.run, source->values + done * rule.run, peaks + done, &runs, count,
                    rule);
    }
}

/* `line` is an expression of `block` and `k`, the first element of a run in it. */
#define BLOCK_BOUND(name, width, line, ...)                                                                  \
    static inline cf_k_group name##_line(const uint8_t *block, unsigned k)                                   \
    {                                                                                                        \
        (void)k;                                                                                             \
        return line;                                                                                         \
    }                                                                                                        \
    CF_WIDE static void bound_##name(float *bounds, const cf_payload *encoded, const source_band *source)    \
    {                                                                                                        \
        bound_blocks(bounds, encoded, source, width, name##_line, (level_rule){__VA_ARGS__});                \
    }
#define SCALED(scale) ((cf_k_group){scale, 0})
/* A quiet group's scale is rounded on the block's grid, but that cannot wipe out a louder one. */
#define K_CEILING .of_run = 1.0f / 3, .of_block = 1.0f / 24, .most = 3

BLOCK_BOUND(q4_k, CF_K_BLOCK, cf_packed_group(block, k / CF_GROUP), 32, 0, 15, 1, K_CEILING)
BLOCK_BOUND(q5_k, CF_K_BLOCK, cf_packed_group(block, k / CF_GROUP), 32, 0, 31, 1, K_CEILING)
BLOCK_BOUND(soa_levels, CF_K_BLOCK, cf_soa_group(block, k / CF_GROUP), 32, 0, 15, 1, K_CEILING)
BLOCK_BOUND(q2_k, CF_K_BLOCK, cf_q2_k_run(block, k), 16, 0, 3, 1, .of_run = 0.75f, .of_block = 1.0f / 8)
BLOCK_BOUND(q3_k, CF_K_BLOCK, SCALED(cf_q3_k_scale(block, k)), 16, -4, 3, 1, .of_run = 0.5f,
            .of_block = 1.0f / 16)
BLOCK_BOUND(q6_k, CF_K_BLOCK, SCALED(cf_q6_k_scale(block, k)), 16, -32, 31, 1, .of_block = 1.0f / 8)
BLOCK_BOUND(iq4_nl, CF_GROUP, SCALED(cf_load_f16(block)), 32, -127, 113, 12, 0.12f, .of_run = 3.0f / 8)
BLOCK_BOUND(iq4_xs, CF_K_BLOCK, SCALED(cf_iq4_xs_scale(block, k / CF_GROUP)), 32, -127, 113, 12, 0.12f,
            .of_run = 1.0f / 3, .of_block = 1.0f / 24)
BLOCK_BOUND(ggml_mxfp4, CF_GROUP, SCALED(cf_e2m1_scale(*block)), 32, -12, 12, 1, 0.3f, .of_run = 0.251f)

/* Rounding a group's scale and minimum to f16 adds to the error. Repacking Q4_K adds only that. */
CF_WIDE static void bound_soa(float *bounds, const cf_payload *encoded, const source_band *source)
{
    const bool is_repacked = source->dtype == &p64_q4_k;

    bound_soa_levels(bounds, encoded, source);
    for (uint64_t i = 0; i < source->count; i += CF_GROUP) {
        const uint64_t at = source->first + i;
        const cf_k_group line =
            soa_levels_line(encoded->data + at / CF_K_BLOCK * encoded->dtype->block_bytes, at % CF_K_BLOCK);
        const float rounding = (15 * cf_larger(fabsf(line.scale), CF_SCALE_FLOOR) +
                                cf_larger(fabsf(cf_k_value(line, 0)), CF_SCALE_FLOOR)) *
                               0x1.01p-11f;

        for (int k = 0; k < CF_GROUP; k++)
            bounds[i + k] = is_repacked ? rounding : bounds[i + k] + 2 * rounding;
    }
}

/* Eight rungs fill whole bytes, so in each eight the shifts are constants. */
static inline void look_up_rungs(float *out, const float *scales, const uint8_t *rungs, uint64_t count)
{
    for (; count >= 8; count -= 8, out += 8, rungs += CF_RUNG_BITS)
        for (unsigned k = 0; k < 8; k++)
            out[k] = scales[cf_rung(rungs, k)];
    for (unsigned k = 0; k < count; k++)
        out[k] = scales[cf_rung(rungs, k)];
}

/* The spec's MUST: each value takes the nearest level of the scale that a reader rebuilds. The rung is the
 * encoder's choice, but none that is worth choosing misses by as much as the row's peak, or clips much of its
 * group's. */
CF_WIDE static void bound_ladder(float *bounds, const cf_payload *encoded, const source_band *source)
{
    const cf_code_range l = cf_ladder_codes(encoded->dtype);
    /* Upstream rescales a q2tp row by up to a quarter after it has chosen the codes. */
    const float steps = encoded->dtype == &cmf_q4tp ? 1 : 1.5f;
    const level_rule rule = {CF_GROUP,
                             l.low,
                             l.high,
                             steps,
                             .of_run = encoded->dtype == &cmf_q4tp ? 0.3f : 1,
                             .of_scale = CF_HALF_STEP * steps,
                             .most = 1};
    const uint64_t groups = encoded->cols / CF_GROUP;
    const float *peaks = find_peaks(bounds, source, CF_GROUP);
    float scales[CF_RUNGS];
    run_batch runs;

    fill(runs.minimum, 0, BATCH);
    for (uint64_t i = 0, row = source->first / encoded->cols; i < source->count; row++, peaks += groups) {
        const uint8_t *const rungs = encoded->data + cf_rungs_at(encoded, row);
        const float peak = cf_peak(peaks, groups);

        cf_ladder(scales, encoded->dtype, encoded->data + cf_ladder_at(encoded, row));
        for (uint64_t done = 0, count; done < groups; done += count, i += count * CF_GROUP) {
            count = cf_min(BATCH, groups - done);
            look_up_rungs(runs.scale, scales, rungs + done / 8 * CF_RUNG_BITS, count);
            fill(runs.block_peak, peak, BATCH);
            bound_batch(bounds + i, source->values + i, peaks + done, &runs, count, rule);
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

/* The spec leaves the scale open. Each value takes the nearest of its three levels. */
CF_WIDE static void bound_ternary(float *bounds, const cf_payload *encoded, const source_band *source)
{
    const float scale = cf_load_f32(encoded->data);
    bound_by_levels(bounds, source->values, source->count, -fabsf(scale), fabsf(scale), fabsf(scale) / 2, 0,
                    INFINITY);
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
    float top, steps; /* or else these, as bound_by_peak takes them for each block */
} rows[] = {
    {&p64_f32, .bound = bound_f32},
    {&p64_f16, .bound = bound_f16},
    {&p64_bf16, .bound = bound_bf16},
    {&p64_q4_k, .bound = bound_q4_k},
    {&p64_q5_k, .bound = bound_q5_k},
    {&p64_q4_k_soa, .bound = bound_soa},
    {&p64_q6_k, .bound = bound_q6_k},
    {&p64_ternary, .bound = bound_ternary},
    {&cmf_f32, .bound = bound_f32},
    {&cmf_f16, .bound = bound_f16},
    {&cmf_bf16, .bound = bound_bf16},
    {&cmf_q8_row, .bound = bound_q8_row},
    {&cmf_q8_2f, .bound = bound_q8_2f},
    {&cmf_vbit, .bound = bound_vbit},
    {&cmf_vbit_ro, .bound = bound_vbit},
    {&cmf_q1, .bound = bound_q1},
    {&cmf_q1s, .bound = bound_q1},
    {&cmf_q4tp, .bound = bound_ladder},
    {&cmf_q2tp, .bound = bound_ladder},
    {&cmf_q1g, .bound = bound_q1},
    {&cmf_mxfp4, .bound = bound_cmf_mxfp4},
    {&p64_q2_k, .bound = bound_q2_k},
    {&p64_q3_k, .bound = bound_q3_k},
    {&p64_iq4_nl, .bound = bound_iq4_nl},
    {&p64_iq4_xs, .bound = bound_iq4_xs},
    {&p64_mxfp4, .bound = bound_ggml_mxfp4},
    /* A value opposite the peak is clipped by a whole step, and each step carries the rounding of d. */
    {&p64_q4_0, .top = 8, .steps = 1.001f + 8 * 0x1p-11f},
    {&p64_q5_0, .top = 16, .steps = 1.001f + 16 * 0x1p-11f},
    /* Q4_1 and Q5_1 span the group from its least value to its greatest, and round d and m afterwards. */
    {&p64_q4_1, .top = 15.0f / 2, .steps = CF_HALF_STEP + 15 * 0x1p-10f},
    {&p64_q5_1, .top = 31.0f / 2, .steps = CF_HALF_STEP + 31 * 0x1p-10f},
    /* The scale is the block's peak, over the highest code. */
    {&p64_q8_0, .top = 127, .steps = CF_HALF_STEP + 127 * 0x1p-11f},
    {&p64_q8_k, .top = 127, .steps = CF_HALF_STEP},
    {&p64_tq1_0, .top = 1, .steps = CF_HALF_STEP},
    {&p64_tq2_0, .top = 1, .steps = CF_HALF_STEP},
    {&cmf_q4_block, .top = 7, .steps = CF_HALF_STEP},
    {&cmf_q4_tiled, .top = 7, .steps = CF_HALF_STEP},
    /* The spec leaves the scale and the threshold open. No choice of them is worse than zero for the peak. */
    {&cmf_q1t, .top = 1, .steps = 1.001f},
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
    const source_band band = {ops, source, source_dtype, first, count};

    for (size_t i = 0; i < CF_COUNT(rows); i++) {
        if (rows[i].dtype == encoded->dtype && !cf_has_ragged_rows(encoded->dtype, encoded->cols)) {
            if (rows[i].bound)
                rows[i].bound(bounds, encoded, &band);
            else
                bound_by_peak(bounds, &band, encoded->dtype->block_elements, rows[i].top, rows[i].steps);
            return true;
        }
    }
    return false;
}
