/* GGML's blocks of 32, and P64's ternary. reference/codecs/ has the formula of each. */
#ifndef CF_KERNELS_SIMD_P64_LAYOUTS_H
#define CF_KERNELS_SIMD_P64_LAYOUTS_H

#include "kernels/simd/layout.h"
#include "reference/codecs/ggml_32.h"

/* Sixteen low nibbles, then sixteen high ones. */
INLINE vu16 split_nibbles(const row_view *row, size_t group, int part)
{
    const vu16 k = elements_of(part);

    return bit_field(window(group_at(row, group)), k % 16, k / 16 * 4, 4);
}

/* The fifth bits are the u32 before the nibbles. */
INLINE vu16 five_bits(const row_view *row, size_t group, int part)
{
    return split_nibbles(row, group, part) | (~clear_bits(group_at(row, group) - 4, part) & 16);
}

INLINE vu16 q4_0_codes(const row_view *row, size_t group, int part)
{
    return split_nibbles(row, group, part) - 8;
}

INLINE vu16 q5_0_codes(const row_view *row, size_t group, int part)
{
    return split_nibbles(row, group, part) | (clear_bits(group_at(row, group) - 4, part) & (uint16_t)-16);
}

INLINE octet_scales scales_and_minima(const row_view *row, size_t octet, size_t count)
{
    const uint8_t *const at = row->scales + octet * row->octet_bytes;

    return (octet_scales){{gather_f16(at, row->scale_stride, count)},
                          {gather_f16(at + 2, row->scale_stride, count)}};
}

INLINE row_view open_q4_1(const cf_payload *payload, size_t row)
{
    return open_tiles(payload, row, 20, 4);
}

INLINE row_view open_q5_0(const cf_payload *payload, size_t row)
{
    return open_tiles(payload, row, 22, 6);
}

INLINE row_view open_q5_1(const cf_payload *payload, size_t row)
{
    return open_tiles(payload, row, 24, 8);
}

INLINE row_view open_q8_0(const cf_payload *payload, size_t row)
{
    return open_tiles(payload, row, 34, 2);
}

INLINE row_view open_mxfp4(const cf_payload *payload, size_t row)
{
    return open_tiles(payload, row, 17, 1);
}

INLINE octet_scales mxfp4_scales(const row_view *row, size_t octet, size_t count)
{
    return (octet_scales){.scales = {halved_powers(row, octet, count)}};
}

static const layout q4_0 = {open_nibble_tiles, q4_0_codes, f16_scales,  .zero_point = 8,
                            .top = 15,         &by_halves, tile_nibbles};
static const layout q4_1 = {open_q4_1, split_nibbles, scales_and_minima, .zero_point = 0,
                            .top = 15, &by_halves,    tile_nibbles,      .has_offsets = true};
static const layout q5_0 = {open_q5_0, q5_0_codes, f16_scales, .zero_point = 16,
                            .top = 31, &by_halves, tile_fives};
static const layout q5_1 = {open_q5_1, five_bits,  scales_and_minima, .zero_point = 0,
                            .top = 31, &by_halves, tile_fives,        .has_offsets = true};
static const layout q8_0 = {open_q8_0,  signed_byte_codes, f16_scales,       .zero_point = 128,
                            .top = 255, &in_order,         tile_signed_bytes};
static const layout iq4_nl = {open_nibble_tiles, split_nibbles, f16_scales,   .zero_point = 128,
                              .top = 255,        &by_halves,    tile_nibbles, cf_iq4_levels};
static const layout mxfp4 = {open_mxfp4, split_nibbles, mxfp4_scales, .zero_point = 12,
                             .top = 24,  &by_halves,    tile_nibbles, cf_e2m1_levels};

INLINE row_view open_ternary(const cf_payload *payload, size_t row)
{
    return (row_view){.codes = payload->data + 4, .scales = payload->data, .start = row * payload->cols};
}

INLINE vu16 ternary_codes(const row_view *row, size_t group, int part)
{
    return ternary_digits(row->codes, row->start + group * CF_GROUP, part) - 1;
}

INLINE octet_scales tensor_scale(const row_view *row, size_t octet, size_t count)
{
    (void)octet, (void)count;
    return (octet_scales){.scales = {cf_load_f32(row->scales) - (octet_f32){0}}};
}

static const layout ternary = {open_ternary, ternary_codes, tensor_scale, .zero_point = 1, .top = 2};

#endif
