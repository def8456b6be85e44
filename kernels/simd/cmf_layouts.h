/* CMF's quantised dtypes. reference/codecs/ has the formula of each. */
#ifndef CF_KERNELS_SIMD_CMF_LAYOUTS_H
#define CF_KERNELS_SIMD_CMF_LAYOUTS_H

#include "kernels/simd/layout.h"
#include "reference/codecs/codec.h"
#include "reference/codecs/ggml_32.h"

INLINE row_view open_q8(const cf_payload *payload, size_t row)
{
    const uint8_t *const scales = payload->data + payload->rows * payload->cols;

    return (row_view){.codes = payload->data + row * payload->cols,
                      .scales = scales + 2 * row,
                      .octet_bytes = OCTET * CF_GROUP,
                      .extra = scales + 2 * payload->rows};
}

INLINE octet_scales row_scale(const row_view *row, size_t octet, size_t count)
{
    (void)octet, (void)count;
    return (octet_scales){.scales = {repeat_f16(row->scales)}};
}

INLINE vf32 q8_2f_value(const row_view *row, size_t column, vf32 code, vf32 scale)
{
    return code * scale * load_f16(row->extra + 2 * column);
}

static const layout q8_row = {open_q8,    signed_byte_codes, row_scale,   .zero_point = 128,
                              .top = 255, &in_order,         signed_bytes};
static const layout q8_2f = {open_q8,           signed_byte_codes,    row_scale,
                             .zero_point = 128, .top = 255,           &in_order,
                             signed_bytes,      .value = q8_2f_value, .has_column_factors = true};

INLINE vu16 neighbouring_nibbles(const row_view *row, size_t group, int part)
{
    const vu16 k = elements_of(part);

    return bit_field(window(group_at(row, group)), k / 2, k % 2 * 4, 4);
}

INLINE vu16 nibble_codes(const row_view *row, size_t group, int part)
{
    return neighbouring_nibbles(row, group, part) - 8;
}

INLINE row_view open_q4_block(const cf_payload *payload, size_t row)
{
    const size_t groups = cf_ceil_div(payload->rows * payload->cols, CF_GROUP),
                 first = row * payload->cols / CF_GROUP;

    return (row_view){.codes = payload->data + 16 * first,
                      .scales = payload->data + 16 * groups + 2 * first,
                      .octet_bytes = OCTET * 16,
                      .scale_stride = 2};
}

static const layout q4_block = {open_q4_block, nibble_codes, f16_scales,     .zero_point = 8,
                                .top = 15,     &by_halves,   tile_neighbours};
static const layout q4_tiled = {open_nibble_tiles, nibble_codes, f16_scales,     .zero_point = 8,
                                .top = 15,         &by_halves,   tile_neighbours};

INLINE row_view open_cmf_mxfp4(const cf_payload *payload, size_t row)
{
    const size_t first = row * payload->cols / CF_GROUP;

    return (row_view){.codes = payload->data + 16 * first,
                      .scales = payload->data + payload->rows * payload->cols / 2 + first,
                      .octet_bytes = OCTET * 16,
                      .scale_stride = 1};
}

/* The greatest exponent stands for NaN. */
INLINE octet_scales cmf_mxfp4_scales(const row_view *row, size_t octet, size_t count)
{
    const octet_f32 powers = halved_powers(row, octet, count);

    return (octet_scales){.scales = {(octet_f32)((octet_u32)powers | (octet_u32)(powers == 0x1p127f))}};
}

/* For products alone: it has no negative zero. */
static const layout mxfp4_apart = {open_cmf_mxfp4, neighbouring_nibbles, cmf_mxfp4_scales, .zero_point = 12,
                                   .top = 24,      &by_halves,           tile_neighbours,  cf_e2m1_levels};

INLINE row_view open_vbit(const cf_payload *payload, size_t row)
{
    return (row_view){.codes = payload->data + payload->row_starts[row],
                      .scales = payload->data + cf_vbit_scale_at(payload, row * payload->cols / CF_GROUP),
                      .octet_bytes = (size_t)payload->data[row] * CF_GROUP,
                      .scale_stride = 2};
}

/* Fields run from the most significant bit down. Each half of the group ends its window. */
INLINE vu16 vbit_codes(const row_view *row, size_t group, int part)
{
    static const uint8_t powers_of_two[16] = {1, 2, 4, 8, 16, 32, 64, 128};
    const uint16_t bits = (uint16_t)(row->octet_bytes / CF_GROUP);
    const uint8_t *const middle = group_at(row, group) + 2 * bits;
    const vu16 bit = 128 - (16 - elements_of(part) % 16) * bits, byte = bit / 8;
    const vu16 words = pick(two_windows(middle - 16, middle + 2 * bits - 16, part), byte << 8 | (byte + 1));
    const vu16 lifted = words * pick(window(powers_of_two), bit % 8 | NO_HIGH_BYTE);

    return high_product(lifted, (uint16_t)(1 << bits) + (vu16){0}) - (uint16_t)((1 << (bits - 1)) - 1);
}

static const layout vbit = {open_vbit, vbit_codes, f16_scales, .zero_point = 127, .top = 255};

INLINE row_view open_q1(const cf_payload *payload, size_t row)
{
    return open_tiles(payload, row, 6, 2);
}

INLINE vu16 q1_codes(const row_view *row, size_t group, int part)
{
    return clear_bits(group_at(row, group), part) | 1;
}

static const layout q1 = {open_q1, q1_codes, f16_scales, .zero_point = 1, .top = 2, &by_bits, tile_signs};

INLINE row_view open_q1g(const cf_payload *payload, size_t row)
{
    const size_t first = row * payload->cols;

    return (row_view){.codes = payload->data + first / 8,
                      .scales =
                          payload->data + payload->rows * payload->cols / 8 + 2 * (first / CF_Q1G_GROUP),
                      .octet_bytes = OCTET * CF_GROUP / 8};
}

/* Four groups share each scale. */
INLINE octet_scales q1g_scales(const row_view *row, size_t octet, size_t count)
{
    const uint16_t low = cf_load_u16(row->scales + 4 * octet);
    const uint16_t high = count > OCTET / 2 ? cf_load_u16(row->scales + 4 * octet + 2) : 0;

    return (octet_scales){
        .scales = {octet_from_f16((octet_f16){low, low, low, low, high, high, high, high})}};
}

static const layout q1g = {open_q1g, q1_codes, q1g_scales, .zero_point = 1, .top = 2, &by_bits, packed_signs};

static void decode_signs(float *out, const cf_payload *payload, uint64_t first, uint64_t count)
{
    for (uint64_t at = first; at < first + count; at++)
        *out++ = cf_code(payload->data, at, 1) ? 1 : -1;
}

/* blr's two matrices of signs, as dtypes that no file names. Only U is followed by bytes that a ragged row
 * may run on into. */
static const cf_dtype blr_u = {
    .shape = CF_SHAPE_ROWS, .block_elements = 8, .block_bytes = 1, .decode = decode_signs};
static const cf_dtype blr_v = {
    .shape = CF_SHAPE_GROUPS, .block_elements = 8, .block_bytes = 1, .decode = decode_signs};

INLINE row_view open_bare_signs(const cf_payload *payload, size_t row)
{
    return (row_view){.codes = payload->data + row * payload->cols / 8, .octet_bytes = OCTET * CF_GROUP / 8};
}

INLINE octet_scales no_scales(const row_view *row, size_t octet, size_t count)
{
    (void)row, (void)octet, (void)count;
    return (octet_scales){.scales = {1 + (octet_f32){0}}};
}

static const layout bare_signs = {open_bare_signs, q1_codes, no_scales,   .zero_point = 1,
                                  .top = 2,        &by_bits, packed_signs};

INLINE row_view open_q1t(const cf_payload *payload, size_t row)
{
    return open_tiles(payload, row, 9, 2);
}

INLINE vu16 q1t_codes(const row_view *row, size_t group, int part)
{
    static const uint16_t codes_of_digits[8] = {0, 1, UINT16_MAX};

    return pick(window((const uint8_t *)codes_of_digits),
                ternary_digits(group_at(row, group), 0, part) * 0x202 + 0x100);
}

/* Digit 0 is +0 whatever the scale. */
INLINE vf32 q1t_value(const row_view *row, size_t column, vf32 code, vf32 scale)
{
    (void)row, (void)column;
    return zero_where((vu32)(code == 0), code * scale);
}

static const layout q1t = {open_q1t, q1t_codes, f16_scales, .zero_point = 1, .top = 2, .value = q1t_value};

/* `scales` is the row's {f16 lo, f16 step}. */
INLINE row_view open_ladder(const cf_payload *payload, size_t row, size_t group_bytes)
{
    const size_t row_bytes = payload->cols / CF_GROUP * group_bytes;
    const uint8_t *const parameters = payload->data + payload->rows * row_bytes;

    return (row_view){.codes = payload->data + row * row_bytes,
                      .scales = parameters + 4 * row,
                      .octet_bytes = OCTET * group_bytes,
                      .extra = parameters + 4 * payload->rows + row * cf_rung_bytes(payload->cols)};
}

INLINE row_view open_q4tp(const cf_payload *payload, size_t row)
{
    return open_ladder(payload, row, 16);
}

INLINE row_view open_q2tp(const cf_payload *payload, size_t row)
{
    return open_ladder(payload, row, 8);
}

/* An octet's rungs are five bytes: four in the first 20 bits, and four in the rest. */
INLINE octet_u32 rungs_of(const row_view *row, size_t octet, size_t count)
{
    const uint8_t *const at = row->extra + octet * CF_RUNG_BITS;
    uint64_t bits = count == OCTET ? cf_load_u32(at) | (uint64_t)at[4] << 32 : 0;

    for (size_t i = 0; count < OCTET && 8 * i < count * CF_RUNG_BITS; i++)
        bits |= (uint64_t)at[i] << 8 * i;

    const uint32_t low = (uint32_t)bits, high = (uint32_t)(bits >> 20);
    return (octet_u32){low, low, low, low, high, high, high, high} >>
               (octet_u32){0, 5, 10, 15, 0, 5, 10, 15} &
           (CF_RUNGS - 1);
}

INLINE octet_scales ladder_scales(const row_view *row, size_t octet, size_t count)
{
    const octet_u32 rungs = rungs_of(row, octet, count);
    octet_f32 scales;

    if (__builtin_expect(!row->ladder, 1))
        return (octet_scales){
            .scales = {look_up(row->near_rungs, rungs) * look_up(row->far_rungs, rungs / OCTET)}};
    UNROLLED
    for (int i = 0; i < OCTET; i++)
        scales[i] = row->ladder[rungs[i]];
    return (octet_scales){.scales = {scales}};
}

/* Rung 0 is zero. */
INLINE octet_scales q2tp_scales(const row_view *row, size_t octet, size_t count)
{
    const octet_u32 bits = (octet_u32)ladder_scales(row, octet, count).scales[0];

    return (octet_scales){.scales = {(octet_f32)(bits & (octet_u32)(rungs_of(row, octet, count) != 0))}};
}

/* Twice u - 1.5, to be an integer. */
INLINE vu16 q2tp_codes(const row_view *row, size_t group, int part)
{
    const vu16 k = elements_of(part);

    return 2 * bit_field(window_of_8(group_at(row, group)), k / 4, k % 4 * 2, 2) - 3;
}

INLINE vu16 q2tp_affine_codes(const row_view *row, size_t group, int part)
{
    return q2tp_codes(row, group, part) + 1;
}

INLINE vf32 q2tp_value(const row_view *row, size_t column, vf32 code, vf32 scale)
{
    (void)row, (void)column;
    return code * 0.5f * scale;
}

static const layout q4tp = {open_q4tp, nibble_codes, ladder_scales,   .zero_point = 8,
                            .top = 15, &by_halves,   tile_neighbours, .has_ladder = true};
static const layout q2tp = {
    open_q2tp,  q2tp_codes,          q2tp_scales,     .zero_point = 3,       .top = 6,          &by_pairs,
    pair_codes, .value = q2tp_value, .first_rung = 1, .doubles_codes = true, .has_ladder = true};
static const layout q2tp_affine = {
    open_q2tp,  q2tp_affine_codes,   q2tp_scales,     .zero_point = 2,       .top = 6,          &by_pairs,
    pair_codes, .value = q2tp_value, .first_rung = 1, .doubles_codes = true, .has_ladder = true};

#endif
