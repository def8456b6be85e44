/* P64's quantised dtypes, most of them GGML's. reference/codecs/ has the formula of each. */
#ifndef CF_KERNELS_SIMD_P64_LAYOUTS_H
#define CF_KERNELS_SIMD_P64_LAYOUTS_H

#include "kernels/simd/layout.h"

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

    return (octet_scales){gather_f16(at, row->scale_stride, count),
                          gather_f16(at + 2, row->scale_stride, count)};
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

static const layout q4_0 = {open_nibble_tiles, q4_0_codes, f16_scales, .bytes = &centred_nibbles_by_halves};
static const layout q4_1 = {open_q4_1, split_nibbles, scales_and_minima, .bytes = &nibbles_by_halves,
                            .has_offsets = true};
static const layout q5_0 = {open_q5_0, q5_0_codes, f16_scales, .bytes = &centred_fives_by_halves};
static const layout q5_1 = {open_q5_1, five_bits, scales_and_minima, .bytes = &fives_by_halves,
                            .has_offsets = true};
static const layout q8_0 = {.open = open_q8_0, signed_byte_codes, f16_scales};

/* A K-quant's block is one octet. */
INLINE row_view open_blocks(const cf_payload *payload, size_t row, size_t block_bytes, size_t codes_at,
                            size_t scales_at)
{
    const uint8_t *const blocks =
        payload->data + row * cf_ceil_div(payload->cols, OCTET * CF_GROUP) * block_bytes;

    return (row_view){.codes = blocks + codes_at, .scales = blocks + scales_at, .octet_bytes = block_bytes};
}

INLINE row_view open_q4_k(const cf_payload *payload, size_t row)
{
    return open_blocks(payload, row, 144, 16, 0);
}

INLINE row_view open_q5_k(const cf_payload *payload, size_t row)
{
    return open_blocks(payload, row, 176, 48, 0);
}

INLINE row_view open_q4_k_soa(const cf_payload *payload, size_t row)
{
    return open_blocks(payload, row, 160, 0, 128);
}

INLINE row_view open_q6_k(const cf_payload *payload, size_t row)
{
    return open_blocks(payload, row, 210, 0, 192);
}

/* `width` bits, from bit `shift` up, of the 32 bytes at this offset from the codes of the group's block. */
INLINE vu16 block_bits(const row_view *row, size_t group, int part, ptrdiff_t offset, size_t shift, int width)
{
    const uint8_t *const bytes = row->codes + group / OCTET * row->octet_bytes + offset;

    return load_bytes(bytes + part * CODE_LANES) >> shift & (uint16_t)((1 << width) - 1);
}

INLINE vu16 q4_k_codes(const row_view *row, size_t group, int part)
{
    return block_bits(row, group, part, (ptrdiff_t)(group % OCTET / 2 * 32), group % 2 * 4, 4);
}

INLINE vu16 q5_k_codes(const row_view *row, size_t group, int part)
{
    return q4_k_codes(row, group, part) | block_bits(row, group, part, -32, group % OCTET, 1) << 4;
}

INLINE vu16 q6_k_codes(const row_view *row, size_t group, int part)
{
    const ptrdiff_t half = (ptrdiff_t)(group % OCTET / 4), quarter = (ptrdiff_t)(group % 4);
    const vu16 low = block_bits(row, group, part, 64 * half + 32 * (quarter % 2), group % 4 / 2 * 4, 4);

    return (low | block_bits(row, group, part, 128 + 32 * half, group % 4 * 2, 2) << 4) - 32;
}

/* Eight six-bit numbers: four in the low bits of `whole`, and four made of its top bits and `nibbles`. */
INLINE octet_f32 six_bit_numbers(uint32_t whole, uint32_t nibbles)
{
    const uint64_t last_four = (nibbles & 0x0f0f0f0f) | (whole >> 2 & 0x30303030);

    return octet_from_bytes((whole & 0x3f3f3f3f) | last_four << 32);
}

INLINE octet_scales k_scales(const row_view *row, size_t octet, size_t count)
{
    const uint8_t *const at = row->scales + octet * row->octet_bytes;
    const uint32_t nibbles = cf_load_u32(at + 12);

    (void)count;
    return (octet_scales){repeat_f16(at) * six_bit_numbers(cf_load_u32(at + 4), nibbles),
                          -(repeat_f16(at + 2) * six_bit_numbers(cf_load_u32(at + 8), nibbles >> 4))};
}

INLINE octet_scales soa_scales(const row_view *row, size_t octet, size_t count)
{
    const uint8_t *const at = row->scales + octet * row->octet_bytes;

    (void)count;
    return (octet_scales){gather_f16(at, 2, OCTET), -gather_f16(at + 16, 2, OCTET)};
}

INLINE octet_scales q6_k_scales(const row_view *row, size_t octet, size_t count)
{
    (void)count;
    return (octet_scales){.scales = repeat_f16(row->scales + octet * row->octet_bytes + 16)};
}

/* One signed byte for each half of a group, picked into the high byte so that the shift keeps its sign. */
INLINE vu16 q6_k_factors(const row_view *row, size_t group, int part)
{
    typedef int16_t vi16 __attribute__((vector_size(VECTOR_BYTES)));
    const vu8 factors = window_of_4(row->scales + group / OCTET * row->octet_bytes + group % OCTET * 2);

    return (vu16)((vi16)pick(factors, elements_of(part) / 16 << 8) >> 8);
}

static const layout q4_k = {open_q4_k, q4_k_codes, k_scales, .bytes = &nibbles_by_groups,
                            .has_offsets = true};
static const layout q5_k = {open_q5_k, q5_k_codes, k_scales, .bytes = &fives_by_groups, .has_offsets = true};
static const layout q4_k_soa = {open_q4_k_soa, q4_k_codes, soa_scales, .bytes = &nibbles_by_groups,
                                .has_offsets = true};
static const layout q6_k = {open_q6_k,      q6_k_codes, q6_k_scales, q6_k_factors, .code_bound = 32 * 128,
                            .bytes = &sixes};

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
    return (octet_scales){.scales = cf_load_f32(row->scales) - (octet_f32){0}};
}

static const layout ternary = {.open = open_ternary, ternary_codes, tensor_scale, .is_coarse = true};

#endif
