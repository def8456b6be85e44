/* CMF §3.2, q4tp: all the nibbles, rows * {f16 lo, f16 step}, then each row's five-bit rungs, one to a group.
 * w = (nibble - 8) * 2^(lo + rung * step).
 * q2tp, which is newer than the spec, has two-bit codes: w = (code - 1.5) * 2^(lo + (rung - 1) * step), and
 * rung 0 is a scale of zero. */
#include "reference/codecs/codec.h"

#include <math.h>

enum { PARAMETERS = 4 };

static const cf_extra_size extra_size = {.per_row = PARAMETERS, .bits_per_block = CF_RUNG_BITS};

uint64_t cf_ladder_at(const cf_payload *payload, uint64_t row)
{
    return cf_blocks_size(payload) + row * PARAMETERS;
}

uint64_t cf_rungs_at(const cf_payload *payload, uint64_t row)
{
    return cf_ladder_at(payload, payload->rows) + row * cf_rung_bytes(payload->cols);
}

/* Each rung is the one before times 2^step, rounded to f32. That gives upstream's very bits, and is
 * within 2e-6 of the formula. Where either factor leaves the normal range, only the formula itself is right.
 */
void cf_ladder(float scales[CF_RUNGS], const cf_dtype *dtype, const uint8_t *parameters)
{
    const double lo = cf_load_f16(parameters), step = cf_load_f16(parameters + 2);
    const int first = cf_first_rung(dtype);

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

/* A row's ladder is expanded to its 32 scales, and each group's rung picks one. */
static void decode(float *out, const cf_payload *payload, uint64_t first, uint64_t count)
{
    const cf_dtype *const dtype = payload->dtype;
    float scales[CF_RUNGS];

    for (uint64_t i = first; i < first + count;) {
        const uint64_t row = i / payload->cols, start = row * payload->cols;
        const uint8_t *const rungs = payload->data + cf_rungs_at(payload, row);

        cf_ladder(scales, dtype, payload->data + cf_ladder_at(payload, row));
        for (; i < cf_min(first + count, start + payload->cols); i++)
            *out++ = ((float)cf_code(payload->data, i, cf_code_bits(dtype)) + cf_ladder_codes(dtype).low) *
                     scales[cf_rung(rungs, (i - start) / CF_GROUP)];
    }
}

static cf_halves halves(const cf_payload *payload, uint64_t first, uint64_t count)
{
    const uint64_t begin = first / payload->cols, rows = cf_ceil_div(first + count, payload->cols) - begin;

    return (cf_halves){{{CF_HALF_LADDER_BASE, cf_ladder_at(payload, begin), rows, PARAMETERS, 1},
                        {CF_HALF_LADDER_STEP, cf_ladder_at(payload, begin) + 2, rows, PARAMETERS, 1}}};
}

#define LADDER .extra_size = &extra_size, .decode = decode, .halves = halves

const cf_dtype cmf_q4tp = {CF_CMF_GROUPS("q4tp", 15, 4 * CF_GROUP / 8), LADDER};
const cf_dtype cmf_q2tp = {CF_CMF_GROUPS("q2tp", 16, 2 * CF_GROUP / 8), LADDER};
const cf_dtype cmf_q2tp_affine = {CF_CMF_GROUPS("q2tp", 16, 2 * CF_GROUP / 8), LADDER};
