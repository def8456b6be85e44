/* GGML's blocks of 256, each of which is one octet. reference/codecs/ has the formula of each. */
#ifndef CF_KERNELS_SIMD_BLOCK_LAYOUTS_H
#define CF_KERNELS_SIMD_BLOCK_LAYOUTS_H

#include "kernels/simd/layout.h"
#include "reference/codecs/ggml_32.h"

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

INLINE row_view open_blocks(const cf_payload *payload, size_t row, size_t block_bytes, size_t codes_at,
                            size_t scales_at)
{
    const uint8_t *const blocks =
        payload->data + row * cf_ceil_div(payload->cols, OCTET * CF_GROUP) * block_bytes;

    return (row_view){.codes = blocks + codes_at, .scales = blocks + scales_at, .octet_bytes = block_bytes};
}

#define OPENER(name, block_bytes, codes_at, scales_at)                                                       \
    INLINE row_view open_##name(const cf_payload *payload, size_t row)                                       \
    {                                                                                                        \
        return open_blocks(payload, row, block_bytes, codes_at, scales_at);                                  \
    }

OPENER(q2_k, 84, 16, 0)
OPENER(q3_k, 110, 32, 96)
OPENER(q4_k, 144, 16, 0)
OPENER(q4_k_soa, 160, 0, 128)
OPENER(q5_k, 176, 48, 0)
OPENER(q6_k, 210, 0, 192)
OPENER(q8_k, 292, 4, 0)
OPENER(iq4_xs, 136, 8, 0)
OPENER(tq1_0, 54, 0, 52)
OPENER(tq2_0, 66, 0, 64)

INLINE const uint8_t *block_codes(const row_view *row, size_t group)
{
    return row->codes + group / OCTET * row->octet_bytes;
}

/* `width` bits, from bit `shift` up, of the 32 bytes at this offset from the codes of the group's block. */
INLINE vu16 block_bits(const row_view *row, size_t group, int part, ptrdiff_t offset, size_t shift, int width)
{
    return load_bytes(block_codes(row, group) + offset + part * CODE_LANES) >> shift &
           (uint16_t)((1 << width) - 1);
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

INLINE vu16 q2_k_codes(const row_view *row, size_t group, int part)
{
    return block_bits(row, group, part, (ptrdiff_t)(group % OCTET / 4 * 32), group % 4 * 2, 2);
}

INLINE vu16 q3_k_codes(const row_view *row, size_t group, int part)
{
    return (q2_k_codes(row, group, part) | block_bits(row, group, part, -32, group % OCTET, 1) << 2) - 4;
}

INLINE vu16 q8_k_codes(const row_view *row, size_t group, int part)
{
    return load_signed_bytes(block_codes(row, group) + group % OCTET * CF_GROUP + part * CODE_LANES);
}

INLINE vu16 iq4_xs_codes(const row_view *row, size_t group, int part)
{
    const vu16 k = elements_of(part);

    return bit_field(window(block_codes(row, group) + group % OCTET * 16), k % 16, k / 16 * 4, 4);
}

/* A byte times 256 * 3^place is a fraction of 2^16, and three times that has the digit for its whole part. */
INLINE vu16 tq1_0_codes(const row_view *row, size_t group, int part)
{
    const uint8_t *const at = block_codes(row, group);
    const size_t k = group % OCTET, offset = (size_t)part * VECTOR_BYTES;
    vu16 fractions;

    if (k < 5) {
        fractions = load_bytes(at + part * CODE_LANES) * (uint16_t)(256 * cf_trit_values(k));
    } else if (k < 7) {
        fractions = pick(window(at + 32), elements_of(part) % 16 | NO_HIGH_BYTE) *
                    (EACH_PLACE(vu16, offset, place < 32 ? 256 : 768) * (uint16_t)(k == 5 ? 1 : 9));
    } else {
        fractions =
            pick(two_windows(at + 32, at + 36, part),
                 EACH_PLACE(vu16, offset, place < 32 ? place / 2 : 12 + place / 2 % 4) | NO_HIGH_BYTE) *
            EACH_PLACE(vu16, offset, 256 * cf_trit_values(place < 32 ? 4 : place / 8 - 4));
    }
    return high_product(fractions, 3 + (vu16){0}) - 1;
}

INLINE vu16 tq2_0_codes(const row_view *row, size_t group, int part)
{
    return q2_k_codes(row, group, part) - 1;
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
    return (octet_scales){{repeat_f16(at) * six_bit_numbers(cf_load_u32(at + 4), nibbles)},
                          {-(repeat_f16(at + 2) * six_bit_numbers(cf_load_u32(at + 8), nibbles >> 4))}};
}

INLINE octet_scales soa_scales(const row_view *row, size_t octet, size_t count)
{
    const uint8_t *const at = row->scales + octet * row->octet_bytes;

    (void)count;
    return (octet_scales){{gather_f16(at, 2, OCTET)}, {-gather_f16(at + 16, 2, OCTET)}};
}

INLINE octet_scales q2_k_scales(const row_view *row, size_t octet, size_t count)
{
    const uint8_t *const at = row->scales + octet * row->octet_bytes;
    octet_scales of;

    (void)count;
    UNROLLED
    for (size_t half = 0; half < 2; half++) {
        const uint64_t bytes = cf_load_u64(at + 8 * half);

        of.scales[half] = repeat_f16(at + 80) * octet_from_bytes(bytes & EACH_BYTE(15));
        of.offsets[half] = -(repeat_f16(at + 82) * octet_from_bytes(bytes >> 4 & EACH_BYTE(15)));
    }
    return of;
}

INLINE octet_scales q3_k_scales(const row_view *row, size_t octet, size_t count)
{
    const uint8_t *const at = row->scales + octet * row->octet_bytes;
    const uint64_t low = cf_load_u64(at), pairs = cf_load_u32(at + 8), high = pairs | pairs >> 2 << 32;
    const octet_f32 d = repeat_f16(at + 12);

    (void)count;
    return (octet_scales){
        .scales = {d * (octet_from_bytes((low & EACH_BYTE(15)) | (high & EACH_BYTE(3)) << 4) - 32),
                   d * (octet_from_bytes((low >> 4 & EACH_BYTE(15)) | (high & EACH_BYTE(0x30))) - 32)}};
}

INLINE octet_scales q6_k_scales(const row_view *row, size_t octet, size_t count)
{
    const uint8_t *const at = row->scales + octet * row->octet_bytes;
    const octet_f32 d = repeat_f16(at + 16);

    (void)count;
    return (octet_scales){.scales = {d * (octet_from_bytes(cf_load_u64(at) ^ EACH_BYTE(128)) - 128),
                                     d * (octet_from_bytes(cf_load_u64(at + 8) ^ EACH_BYTE(128)) - 128)}};
}

INLINE octet_scales iq4_xs_scales(const row_view *row, size_t octet, size_t count)
{
    typedef int32_t octet_i32 __attribute__((vector_size(32)));
    const uint8_t *const at = row->scales + octet * row->octet_bytes;
    const octet_u32 k = {0, 1, 2, 3, 4, 5, 6, 7};
    const octet_u32 low = (cf_load_u32(at + 4) + (octet_u32){0}) >> 4 * k & 15;
    const octet_u32 high = (cf_load_u32(at) + (octet_u32){0}) >> (12 + 2 * k) & 0x30;

    (void)count;
    return (octet_scales){
        .scales = {repeat_f16(at) * __builtin_convertvector((octet_i32)(low | high) - 32, octet_f32)}};
}

INLINE octet_scales block_f16(const row_view *row, size_t octet, size_t count)
{
    (void)count;
    return (octet_scales){.scales = {repeat_f16(row->scales + octet * row->octet_bytes)}};
}

INLINE octet_scales block_f32(const row_view *row, size_t octet, size_t count)
{
    (void)count;
    return (octet_scales){.scales = {cf_load_f32(row->scales + octet * row->octet_bytes) - (octet_f32){0}}};
}

#define BLOCK_LAYOUT(name, ...)                                                                              \
    static const layout name = {open_##name, __VA_ARGS__, .has_whole_octets = true}

BLOCK_LAYOUT(q2_k, q2_k_codes, q2_k_scales, .zero_point = 0, .top = 3, &by_halves, block_twos,
             .has_offsets = true, .is_halved = true);
BLOCK_LAYOUT(q3_k, q3_k_codes, q3_k_scales, .zero_point = 4, .top = 7, &by_halves, block_threes,
             .is_halved = true);
BLOCK_LAYOUT(q4_k, q4_k_codes, k_scales, .zero_point = 0, .top = 15, &by_groups, block_nibbles,
             .has_offsets = true);
BLOCK_LAYOUT(q4_k_soa, q4_k_codes, soa_scales, .zero_point = 0, .top = 15, &by_groups, block_nibbles,
             .has_offsets = true);
BLOCK_LAYOUT(q5_k, q5_k_codes, k_scales, .zero_point = 0, .top = 31, &by_groups, block_fives,
             .has_offsets = true);
BLOCK_LAYOUT(q6_k, q6_k_codes, q6_k_scales, .zero_point = 32, .top = 63, &in_order, block_sixes,
             .is_halved = true);
BLOCK_LAYOUT(q8_k, q8_k_codes, block_f32, .zero_point = 128, .top = 255, &in_order, signed_bytes);
BLOCK_LAYOUT(iq4_xs, iq4_xs_codes, iq4_xs_scales, .zero_point = 128, .top = 255, &by_halves, block_halves,
             cf_iq4_levels);
BLOCK_LAYOUT(tq1_0, tq1_0_codes, block_f16, .zero_point = 1, .top = 2);
BLOCK_LAYOUT(tq2_0, tq2_0_codes, block_f16, .zero_point = 1, .top = 3, &by_halves, block_twos);

#endif
