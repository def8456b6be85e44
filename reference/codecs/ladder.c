/* CMF §3.2, q4tp: all the nibbles, rows * {f16 lo, f16 step}, then each row's five-bit rungs, one to a group.
 * w = (nibble - 8) * 2^(lo + rung * step).
 * q2tp, which is newer than the spec, has two-bit codes: w = (code - 1.5) * 2^(lo + (rung - 1) * step), and
 * rung 0 is a scale of zero. */
#include "reference/codecs/encoder.h"

enum { PARAMETERS = 4 };

static unsigned code_bits(const cf_dtype *dtype)
{
    return dtype->block_bytes * 8 / CF_GROUP;
}

/* The codes of a dtype, as multiples of the scale: `low` and each whole step above it, to `high`. */
typedef struct {
    float low, high, shift; /* shift makes them integers */
} code_range;

static code_range range_of(const cf_dtype *dtype)
{
    return dtype == &cmf_q4tp ? (code_range){-8, 7, 0} : (code_range){-1.5f, 1.5f, 0.5f};
}

/* The rung whose scale is 2^lo. */
static int first_rung(const cf_dtype *dtype)
{
    return dtype == &cmf_q2tp;
}

static uint64_t extra_size(uint64_t rows, uint64_t cols)
{
    return cf_mul(rows, PARAMETERS + cf_rung_bytes(cols));
}

uint64_t cf_ladder_at(const cf_payload *payload, uint64_t row)
{
    return cf_blocks_size(payload) + row * PARAMETERS;
}

uint64_t cf_rungs_at(const cf_payload *payload, uint64_t row)
{
    return cf_ladder_at(payload, payload->rows) + row * cf_rung_bytes(payload->cols);
}

/* Each rung is the one before times 2^step, as upstream has it: within 2e-6 of the formula, and far quicker.
 * Where either factor leaves the normal range, only the formula itself is right. */
void cf_ladder(float scales[CF_RUNGS], const cf_dtype *dtype, const uint8_t *parameters)
{
    const double lo = cf_load_f16(parameters), step = cf_load_f16(parameters + 2);
    const int first = first_rung(dtype);

    scales[0] = 0;
    if (fabs(lo) <= 126 && fabs(step) <= 126) {
        const float ratio = (float)exp2(step);
        float scale = (float)exp2(lo);

        for (int rung = first; rung < CF_RUNGS; rung++) {
            scales[rung] = scale;
            scale *= ratio;
        }
    } else {
        for (int rung = first; rung < CF_RUNGS; rung++)
            scales[rung] = (float)exp2(lo + (rung - first) * step);
    }
}

static void decode(float *out, const cf_payload *payload, uint64_t first, uint64_t count)
{
    const cf_dtype *const dtype = payload->dtype;
    float scales[CF_RUNGS];

    for (uint64_t i = first; i < first + count;) {
        const uint64_t row = i / payload->cols, start = row * payload->cols;
        const uint8_t *const rungs = payload->data + cf_rungs_at(payload, row);

        cf_ladder(scales, dtype, payload->data + cf_ladder_at(payload, row));
        for (; i < cf_min(first + count, start + payload->cols); i++)
            *out++ = ((float)cf_code(payload->data, i, code_bits(dtype)) + range_of(dtype).low) *
                     scales[cf_rung(rungs, (i - start) / CF_GROUP)];
    }
}

static cf_halves halves(const cf_payload *payload, uint64_t first, uint64_t count)
{
    const uint64_t begin = first / payload->cols, rows = cf_ceil_div(first + count, payload->cols) - begin;

    return (cf_halves){{{CF_HALF_LADDER_BASE, cf_ladder_at(payload, begin), rows, PARAMETERS, 1},
                        {CF_HALF_LADDER_STEP, cf_ladder_at(payload, begin) + 2, rows, PARAMETERS, 1}}};
}

static void shape_sample(cf_scope *scope, cf_payload *payload, uint8_t *bytes, cf_random *random)
{
    const unsigned used = cf_rung_bits_in_last_byte(payload->cols);

    (void)scope, (void)random;
    for (uint64_t row = 0; used > 0 && row < payload->rows; row++)
        bytes[cf_rungs_at(payload, row + 1) - 1] &= (uint8_t)((1 << used) - 1);
}

static float nearest_level(code_range l, float steps)
{
    return cf_round(cf_clamp(steps, l.low, l.high) + l.shift) - l.shift;
}

static inline double squared_error(code_range l, const float group[CF_GROUP], float scale)
{
    const float inverse = 1 / scale;
    float errors[CF_GROUP];

    for (int k = 0; k < CF_GROUP; k++) {
        const float steps = group[k] * inverse, miss = steps - nearest_level(l, steps);
        errors[k] = miss * miss;
    }
    for (int k = 0; k < 16; k++)
        errors[k] += errors[k + 16];
    for (int k = 0; k < 4; k++)
        errors[k] += errors[k + 4] + errors[k + 8] + errors[k + 12];
    return (double)(errors[0] + errors[1] + errors[2] + errors[3]) * scale * scale;
}

/* Gives each group the scale that it would have by itself (0 if it is all zero), and stores the ladder that
 * spans them. Both numbers are rounded to f16 here, before any rung is chosen, as the spec demands. */
CF_WIDE static void span_ladder(const cf_payload *target, uint8_t *parameters, float *wanted,
                                const float *row)
{
    const float climbs = (float)(CF_RUNGS - 1 - first_rung(target->dtype));
    float least = INFINITY, most = 0x1p-100f;

    for (uint64_t g = 0; g < target->cols / CF_GROUP; g++) {
        const float *const group = row + g * CF_GROUP;

        wanted[g] =
            target->dtype == &cmf_q4tp ? cf_peak(group, CF_GROUP) / 7 : cf_fit_two_levels(group, 0.5f);
        least = wanted[g] > 0 && wanted[g] < least ? wanted[g] : least;
        most = cf_larger(wanted[g], most);
    }
    /* A group that is negligible in its row must not stretch the ladder for the rest. */
    least = cf_clamp(least, cf_clamp(most / 256, 0, CF_SCALE_FLOOR), most);
    cf_store_u16(parameters, cf_f32_to_f16(cf_log2(least)));

    const float span = cf_larger(cf_log2(most) - cf_load_f16(parameters), 0);
    uint16_t step = cf_f32_to_f16(span / climbs);
    while (step == 0 || cf_f16_to_f32(step) * climbs < span)
        step++;
    cf_store_u16(parameters + 2, step);
}

/* The highest rung that is not above the wanted scale, or the first. */
static inline int rung_below(const float scales[CF_RUNGS], int first, float wanted)
{
    int count = 0;

    for (int rung = 0; rung < CF_RUNGS; rung++)
        count += scales[rung] <= wanted;
    return count > first ? count - 1 : first;
}

/* q2tp's wanted scale is already the best one. q4tp's is often beaten by a smaller, which clips a little. */
CF_WIDE static int best_rung(const cf_dtype *dtype, const float scales[CF_RUNGS], const float *group,
                             float wanted)
{
    const int below = rung_below(scales, first_rung(dtype), wanted);
    const int lowest = dtype == &cmf_q4tp ? below - 3 : below,
              highest = dtype == &cmf_q4tp ? below + 2 : below + 1;
    double least = INFINITY;
    int best = below;

    for (int rung = lowest < 0 ? 0 : lowest; rung <= highest && rung < CF_RUNGS; rung++) {
        const double error = squared_error(range_of(dtype), group, scales[rung]);

        best = error < least ? rung : best;
        least = error < least ? error : least;
    }
    return best;
}

static void store_rung(uint8_t *rungs, uint64_t group, int rung)
{
    uint8_t *const at = rungs + group * CF_RUNG_BITS / 8;
    const unsigned shifted = (unsigned)rung << (group * CF_RUNG_BITS % 8);

    at[0] |= (uint8_t)shifted;
    if (shifted > UINT8_MAX)
        at[1] |= (uint8_t)(shifted >> 8);
}

CF_WIDE static void encode_row(const cf_encode_job *job, uint64_t row, const float *values, float *wanted)
{
    const cf_payload *const target = &job->target;
    const cf_dtype *const dtype = target->dtype;
    const uint64_t groups = target->cols / CF_GROUP;
    const code_range l = range_of(dtype);
    uint8_t *const parameters = job->out + cf_ladder_at(target, row), *const rungs =
                                                                          job->out + cf_rungs_at(target, row);
    float scales[CF_RUNGS];

    span_ladder(target, parameters, wanted, values);
    cf_ladder(scales, dtype, parameters);
    for (uint64_t g = 0; g < groups; g++, values += CF_GROUP) {
        const int rung = wanted[g] > 0 ? best_rung(dtype, scales, values, wanted[g]) : 0;
        const float inverse = scales[rung] > 0 ? 1 / scales[rung] : 0;
        uint8_t codes[CF_GROUP];

        for (int k = 0; k < CF_GROUP; k++)
            codes[k] = (uint8_t)(int)(nearest_level(l, values[k] * inverse) - l.low);
        cf_pack_codes(job->out + (row * groups + g) * dtype->block_bytes, codes, code_bits(dtype));
        store_rung(rungs, g, rung);
    }
}

static void plan(cf_encode_job *job)
{
    job->plan =
        cf_alloc(job->scratch, (size_t)job->ops->threads, job->target.cols / CF_GROUP * sizeof(float));
    cf_encode_allocate(job, 0);
}

static void encode(const cf_encode_job *job, const cf_band *band)
{
    const uint64_t cols = job->target.cols;
    float *const wanted = (float *)job->plan + (size_t)band->thread * (cols / CF_GROUP);

    for (uint64_t i = 0; i < band->count; i += cols)
        encode_row(job, (band->first + i) / cols, band->values + i, wanted);
}

/* The spec's MUST: each value takes the nearest level of the scale that a reader rebuilds. The rung is the
 * encoder's choice, but none that is worth choosing misses by as much as the row's peak, or clips much of its
 * group's. */
CF_WIDE static void bound(float *bounds, const cf_payload *encoded, const cf_band *source)
{
    const code_range l = range_of(encoded->dtype);
    const float most_clipped = encoded->dtype == &cmf_q4tp ? 0.3f : 1;
    float scales[CF_RUNGS];

    for (uint64_t i = 0; i < source->count; i += encoded->cols) {
        const uint64_t row = (source->first + i) / encoded->cols;
        const uint8_t *const rungs = encoded->data + cf_rungs_at(encoded, row);
        const float *const values = source->values + i;
        const float peak = cf_peak(values, encoded->cols);

        cf_ladder(scales, encoded->dtype, encoded->data + cf_ladder_at(encoded, row));
        for (uint64_t col = 0; col < encoded->cols; col += CF_GROUP) {
            const float scale = scales[cf_rung(rungs, col / CF_GROUP)];
            const float clipped = CF_HALF_STEP * scale + cf_peak(values + col, CF_GROUP) * most_clipped;

            cf_bound_by_levels(bounds + i + col, values + col, CF_GROUP,
                               (cf_levels){l.low * scale, l.high * scale, scale}, fminf(clipped, peak));
        }
    }
}

static const cf_encoder encoder = {.limit = 0x1p50f, .plan = plan, .encode = encode};

#define LADDER_ROW(name, id, bits)                                                                           \
    {                                                                                                        \
        CF_CMF_GROUPS(name, id, (bits)*CF_GROUP / 8), .extra_size = extra_size, .decode = decode,            \
                                                      .halves = halves, .shape_sample = shape_sample,        \
                                                      .bound = bound, .encoder = &encoder                    \
    }

const cf_dtype cmf_q4tp = LADDER_ROW("q4tp", 15, 4);
const cf_dtype cmf_q2tp = LADDER_ROW("q2tp", 16, 2);
