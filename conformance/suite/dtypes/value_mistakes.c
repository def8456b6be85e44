/* Mistakes in what is done with codes: scales, zero points, and the order of the result. */
#include "conformance/suite/dtypes/answer.h"
#include "conformance/suite/dtypes/changes.h"
#include "conformance/suite/dtypes/mistakes.h"

#include <math.h>

enum { FLUSH, SWAP_BYTES, DROP_SIGN, NEGATE_MINIMUM, NEGATE_SOA_MINIMUMS };

static uint16_t misread_half(uint16_t half, cf_half_kind kind, uint64_t index, int64_t how)
{
    const bool is_subnormal = (half & (kind == CF_HALF_UPPER ? 0x7f80 : 0x7c00)) == 0;

    switch (how) {
    case FLUSH:
        return is_subnormal ? half & 0x8000 : half;
    case SWAP_BYTES:
        return __builtin_bswap16(half);
    case DROP_SIGN:
        return half & 0x7fff;
    default:
        return index / (how == NEGATE_MINIMUM ? 1 : 8) % 2 ? half ^ 0x8000 : half;
    }
}

static void misread_halves(cf_mistaken_decoding *a)
{
    cf_map_halves(&a->payload, misread_half, a->argument);
}

/* The payload's first f16 that the element depends on: the value itself, or its scale. */
static float first_half(const cf_payload *payload, uint64_t element)
{
    return cf_load_f16(payload->data + payload->dtype->halves(payload, element, 1).runs[0].offset);
}

/* The argument is the error in the exponent. */
static float misscale_subnormals(const cf_mistaken_decoding *a, uint64_t i)
{
    return fabsf(first_half(&a->payload, i)) < 0x1p-14f ? ldexpf(a->values[i], a->argument) : a->values[i];
}

static float miss_infinities(const cf_mistaken_decoding *a, uint64_t i)
{
    const int half = cf_load_u16(a->bytes + 2 * i);

    return isfinite(a->values[i]) ? a->values[i] : (float)((half & 0x8000 ? -64 : 64) * (1024 + half % 1024));
}

/* What one more in an element's code adds to its value. */
static float step_at(const cf_payload *payload, uint64_t element)
{
    const cf_dtype *const dtype = payload->dtype;
    const uint64_t row = element / payload->cols;
    const uint64_t col = element % payload->cols;
    float scales[CF_RUNGS];

    if (dtype == &p64_q6_k) {
        const uint8_t *const block = payload->data + cf_block_of(payload, element) * dtype->block_bytes;
        return first_half(payload, element) * (float)(int8_t)block[192 + col % 256 / 16];
    }
    if (dtype != &cmf_q4tp && dtype != &cmf_q2tp)
        return first_half(payload, element);
    cf_ladder(scales, dtype, payload->data + cf_ladder_at(payload, row));
    return scales[cf_rung(payload->data + cf_rungs_at(payload, row), col / CF_GROUP)];
}

/* The argument is in half steps. */
static float move_zero_point(const cf_mistaken_decoding *a, uint64_t i)
{
    return a->values[i] + (float)a->argument / 2 * step_at(&a->payload, i);
}

static float read_bytes_unsigned(const cf_mistaken_decoding *a, uint64_t i)
{
    const float step = step_at(&a->payload, i);

    return a->values[i] / step < 0 ? a->values[i] + 256 * step : a->values[i];
}

static float clamp_lowest_byte(const cf_mistaken_decoding *a, uint64_t i)
{
    const float step = step_at(&a->payload, i);

    return a->values[i] == -128 * step ? a->values[i] + step : a->values[i];
}

static float read_sub_scales_unsigned(const cf_mistaken_decoding *a, uint64_t i)
{
    const float sub_scale = step_at(&a->payload, i) / first_half(&a->payload, i);

    return sub_scale < 0 ? (float)((double)a->values[i] / sub_scale * (sub_scale + 256)) : a->values[i];
}

static float clear_bits_to_zero(const cf_mistaken_decoding *a, uint64_t i)
{
    return (a->values[i] + step_at(&a->payload, i)) / 2;
}

static void add_outliers(cf_mistaken_decoding *a)
{
    cf_payload tiles = a->payload;
    const uint64_t count = cf_payload_elements(&tiles);
    float *const outliers = CF_NEW(a->scope, float, count);

    tiles.dtype = &cmf_q1;
    a->values = cf_decode_all(a->scope, &tiles);
    cf_q1s_overlay(outliers, &a->payload, 0, count);
    for (uint64_t i = 0; i < count; i++)
        a->values[i] += outliers[i];
}

static void use_first_row_scale(cf_mistaken_decoding *a)
{
    uint8_t *const scales = a->bytes + cf_blocks_size(&a->payload);

    for (uint64_t row = 1; row < a->payload.rows; row++)
        memcpy(scales + 2 * row, scales, 2);
}

/* The rungs are taken `argument` steps too high. */
static float shift_rungs(const cf_mistaken_decoding *a, uint64_t i)
{
    const float step = cf_load_f16(a->bytes + cf_ladder_at(&a->payload, i / a->payload.cols) + 2);

    return a->values[i] * exp2f((float)a->argument * step);
}

static float use_natural_base(const cf_mistaken_decoding *a, uint64_t i)
{
    const double scale = step_at(&a->payload, i);

    return scale > 0 ? (float)(a->values[i] / scale * exp(log2(scale))) : a->values[i];
}

/* If the argument is 1, the dimensions are also taken in the wrong order first. */
static float transpose(const cf_mistaken_decoding *a, uint64_t i)
{
    const uint64_t rows = a->argument ? a->payload.cols : a->payload.rows;
    const uint64_t cols = a->argument ? a->payload.rows : a->payload.cols;

    return a->values[i % rows * cols + i / rows];
}

static float drop_ragged_tail(const cf_mistaken_decoding *a, uint64_t i)
{
    const uint64_t count = cf_payload_elements(&a->payload);

    return i < count - count % a->payload.dtype->block_elements ? a->values[i] : 0;
}

/* The argument is 1 for bf16. */
static float round_to_half(const cf_mistaken_decoding *a, uint64_t i)
{
    return a->argument ? cf_bf16_to_f32(cf_f32_to_bf16(a->values[i]))
                       : cf_f16_to_f32(cf_f32_to_f16(a->values[i]));
}

#define HALF_FLOATS &p64_f16, &cmf_f16
#define ONE_SCALE                                                                                            \
    &p64_q4_0, &p64_q5_0, &p64_q8_0, &p64_q6_k, &cmf_q8_row, &cmf_q4_block, &cmf_q4_tiled, &cmf_vbit,        \
        &cmf_vbit_ro, &cmf_q1
#define MORE_SCALES &p64_q4_1, &p64_q5_1, &p64_q4_k, &p64_q5_k, &p64_q4_k_soa, &cmf_q8_2f, &cmf_q1s, &cmf_q1t
#define OFFSET_BY_8 &p64_q4_0, &cmf_q4_block, &cmf_q4_tiled, &cmf_q4tp
#define BYTE_CODES &p64_q8_0, &cmf_q8_row

const cf_mistake cf_value_mistakes[] = {
    {"subnormal values are flushed to zero",
     {HALF_FLOATS, &p64_bf16, &cmf_bf16},
     FLUSH,
     .payload = misread_halves},
    {"subnormal f16 scales are flushed to zero", {ONE_SCALE, MORE_SCALES}, FLUSH, .payload = misread_halves},
    {"subnormal f16 numbers come out halved", {HALF_FLOATS, ONE_SCALE}, -1, .value = misscale_subnormals},
    {"subnormal f16 numbers come out doubled", {HALF_FLOATS, ONE_SCALE}, 1, .value = misscale_subnormals},
    {"16-bit floats are read big-endian",
     {HALF_FLOATS, &p64_bf16, &cmf_bf16, ONE_SCALE},
     SWAP_BYTES,
     .payload = misread_halves},
    {"f16's infinities and NaNs are read as large numbers", {HALF_FLOATS}, .value = miss_infinities},
    {"the sign of the scale is dropped",
     {&p64_q4_0, &p64_q5_0, &p64_q8_0, &p64_q6_k},
     DROP_SIGN,
     .payload = misread_halves},
    {"the minimum has the wrong sign",
     {&p64_q4_1, &p64_q5_1, &p64_q4_k, &p64_q5_k},
     NEGATE_MINIMUM,
     .payload = misread_halves},
    {"the minimums are added, but they must be subtracted",
     {&p64_q4_k_soa},
     NEGATE_SOA_MINIMUMS,
     .payload = misread_halves},
    {"the zero point is one too low",
     {OFFSET_BY_8, &p64_q5_0, &p64_q6_k, &cmf_vbit, &cmf_vbit_ro},
     2,
     .value = move_zero_point},
    {"the zero point is 2^(bits - 1), but it is one less",
     {&cmf_vbit, &cmf_vbit_ro},
     -2,
     .value = move_zero_point},
    {"the zero point of 8 is not subtracted", {OFFSET_BY_8}, 16, .value = move_zero_point},
    {"the zero point of 16 is not subtracted", {&p64_q5_0}, 32, .value = move_zero_point},
    {"the zero point is 8, as in Q4_0, but it is 16", {&p64_q5_0}, 16, .value = move_zero_point},
    {"the zero point of 32 is not subtracted", {&p64_q6_k}, 64, .value = move_zero_point},
    {"the zero point is 2, but it is 1.5", {&cmf_q2tp}, -1, .value = move_zero_point},
    {"the codes are read as unsigned bytes", {BYTE_CODES}, .value = read_bytes_unsigned},
    {"the code -128 is raised to -127", {BYTE_CODES}, .value = clamp_lowest_byte},
    {"the sub-scales are read as unsigned bytes", {&p64_q6_k}, .value = read_sub_scales_unsigned},
    {"a clear bit is taken as 0, but it is minus the scale", {&cmf_q1}, .value = clear_bits_to_zero},
    {"outliers are added to their elements, but they replace them", {&cmf_q1s}, .payload = add_outliers},
    {"the first row's scale is used for every row",
     {&cmf_q8_row, &cmf_q8_2f},
     .payload = use_first_row_scale},
    {"each scale is one rung too high", {&cmf_q4tp, &cmf_q2tp}, 1, .value = shift_rungs},
    {"each scale is one rung too low", {&cmf_q4tp}, -1, .value = shift_rungs},
    {"the ladder climbs in powers of e, but its base is 2",
     {&cmf_q4tp, &cmf_q2tp},
     .value = use_natural_base},
    {"the last, partly filled block is left out", {&cmf_q4_block, &p64_ternary}, .value = drop_ragged_tail},
    {"the matrix is transposed, but values must come in stored order", {0}, 0, .value = transpose},
    {"the dimensions are taken in reverse order, and the matrix then transposed", {0}, 1, .value = transpose},
    {"the values are rounded to f16",
     {&p64_f32, &cmf_f32, &p64_ternary, &p64_q8_0, &p64_q4_k, &p64_q6_k, OFFSET_BY_8, &cmf_q8_row, &cmf_q8_2f,
      &cmf_vbit, &cmf_vbit_ro},
     0,
     .value = round_to_half},
    {"the values are rounded to bf16",
     {&p64_f32, &cmf_f32, HALF_FLOATS, ONE_SCALE},
     1,
     .value = round_to_half},
    {0},
};
