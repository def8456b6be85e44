/* q4tp and q2tp: each row gets a ladder of scales, and each group the rung that leaves the least error. */
#include "producer/encode/encoder.h"

static float nearest_level(cf_code_range l, float steps)
{
    return cf_round(cf_clamp(steps, l.low, l.high) + l.shift) - l.shift;
}

static inline double squared_error(cf_code_range l, const float group[CF_GROUP], float scale)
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
    const float climbs = (float)(CF_RUNGS - 1 - cf_first_rung(target->dtype));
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
    const int below = rung_below(scales, cf_first_rung(dtype), wanted);
    const int lowest = dtype == &cmf_q4tp ? below - 3 : below;
    const int highest = dtype == &cmf_q4tp ? below + 2 : below + 1;
    double least = INFINITY;
    int best = below;

    for (int rung = lowest < 0 ? 0 : lowest; rung <= highest && rung < CF_RUNGS; rung++) {
        const double error = squared_error(cf_ladder_codes(dtype), group, scales[rung]);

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

CF_WIDE static void encode_row(const cf_encode_job *job, const cf_band *row)
{
    const cf_payload *const target = &job->target;
    const cf_dtype *const dtype = target->dtype;
    const uint64_t groups = target->cols / CF_GROUP;
    const cf_code_range l = cf_ladder_codes(dtype);
    uint8_t *const parameters = job->out + cf_ladder_at(target, row->index);
    uint8_t *const rungs = job->out + cf_rungs_at(target, row->index);
    float *const wanted = (float *)job->plan + (size_t)row->thread * groups;
    const float *values = row->values;
    float scales[CF_RUNGS];

    span_ladder(target, parameters, wanted, values);
    cf_ladder(scales, dtype, parameters);
    for (uint64_t g = 0; g < groups; g++, values += CF_GROUP) {
        const int rung = wanted[g] > 0 ? best_rung(dtype, scales, values, wanted[g]) : 0;
        const float inverse = scales[rung] > 0 ? 1 / scales[rung] : 0;
        uint8_t codes[CF_GROUP];

        for (int k = 0; k < CF_GROUP; k++)
            codes[k] = (uint8_t)(int)(nearest_level(l, values[k] * inverse) - l.low);
        cf_pack_codes(job->out + (row->index * groups + g) * dtype->block_bytes, codes, cf_code_bits(dtype));
        store_rung(rungs, g, rung);
    }
}

static void plan(cf_encode_job *job)
{
    job->plan =
        cf_alloc(job->scratch, (size_t)job->ops->threads, job->target.cols / CF_GROUP * sizeof(float));
    cf_encode_allocate(job, 0);
}

const cf_encoder cf_ladder_encoder = {.limit = 0x1p50f, .plan = plan, .encode_row = encode_row};
