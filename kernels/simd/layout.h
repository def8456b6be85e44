/* A quantised dtype, as the kernels see it: rows of groups of 32 small integers, with a scale and perhaps an
 * offset for each group or half group. Its one layout serves decoding and both kinds of product (see
 * dtypes.h). */
#ifndef CF_KERNELS_SIMD_LAYOUT_H
#define CF_KERNELS_SIMD_LAYOUT_H

#include "kernels/simd/byte_orders.h"
#include "kernels/simd/floats.h"
#include "reference/codecs/layout.h"

typedef struct {
    const uint8_t *codes, *scales;   /* of its first group */
    size_t octet_bytes;              /* from one octet's codes to the next's */
    size_t scale_stride;             /* from one group's scale to the next's */
    const uint8_t *extra;            /* rungs, or column factors */
    const float *ladder;             /* the scales that rungs stand for, if they must be exact */
    octet_f32 near_rungs, far_rungs; /* or else estimates of them: near[rung % 8] * far[rung / 8] */
    size_t start;                    /* where rows need not start on a byte: its first element */
} row_view;

/* For each span: the elements that share a scale. That is a group, or half of one if the layout is_halved. */
typedef struct {
    octet_f32 scales[2], offsets[2];
} octet_scales;

/* One of a group's PARTS vectors. */
typedef vu16 code_reader(const row_view *row, size_t group, int part);

typedef struct {
    row_view (*open)(const cf_payload *payload, size_t row);
    code_reader *codes;
    /* The octet has only count groups; the lanes of the others hold anything finite. */
    octet_scales (*scales)(const row_view *row, size_t octet, size_t count);
    uint8_t zero_point, top; /* each code plus the first is a byte of at most the second */
    /* Optional: a shorter way to those bytes, for a whole octet. */
    const byte_order *order;
    byte_reader *bytes;
    /* Optional: sixteen codes. Both readers then give places in this table. */
    const int8_t *levels;
    /* Optional: where the bits of a value are not those of code * scale. */
    vf32 (*value)(const row_view *row, size_t column, vf32 code, vf32 scale);
    int first_rung; /* of a ladder: the one whose scale is 2^lo */
    bool has_offsets, has_ladder, has_column_factors, is_halved;
    bool has_whole_octets; /* even where a row ends inside one */
    bool doubles_codes;    /* which `value` undoes, and a product by halving the scales */
} layout;

INLINE size_t spans_in_group(const layout *form)
{
    return form->is_halved ? 2 : 1;
}

/* Some layouts read a little before a group. In a payload of this size they stay inside it. */
enum { SMALLEST_PAYLOAD = 256 };

enum { NO_HIGH_BYTE = 0x8000 }; /* for pick */

/* Which of the group's elements each lane holds. What is computed from this alone folds to a constant. */
INLINE vu16 elements_of(int part)
{
    return EACH_PLACE(vu16, (size_t)part * VECTOR_BYTES, place / 2);
}

/* Lane by lane: GCC does not fold a shift of vectors that the CPU has no instruction for. */
INLINE vu16 two_to_the(vu16 constants)
{
    return EACH_PLACE(vu16, 0, 1 << constants[place / 2]);
}

INLINE const uint8_t *group_at(const row_view *row, size_t group)
{
    return row->codes + group * (row->octet_bytes / OCTET);
}

INLINE vu8 window_of_4(const uint8_t *at)
{
    return (vu8)(cf_load_u32(at) + (vu32){0});
}

INLINE vu8 window_of_8(const uint8_t *at)
{
    return (vu8)(cf_load_u64(at) + (vu64){0});
}

/* `width` bits of a byte, from bit `shift` up. AVX2 cannot shift 16-bit lanes unequally, so it multiplies. */
INLINE vu16 bit_field(vu8 bytes, vu16 index, vu16 shift, int width)
{
    return pick(bytes, index | NO_HIGH_BYTE) * two_to_the((uint16_t)(16 - width) - shift) >> (16 - width);
}

/* All ones where an element's bit of a little-endian u32 is clear. */
INLINE vu16 clear_bits(const uint8_t *bits, int part)
{
    const vu16 k = elements_of(part);

    return (vu16)((pick(window_of_4(bits), k / 8 | NO_HIGH_BYTE) & two_to_the(k % 8)) == 0);
}

/* Base-3 digits, five to a byte and least significant first, for the group that starts at digit `first`.
 * The fraction of byte / 3^(place + 1), times three, has the digit for its whole part. */
INLINE vu16 ternary_digits(const uint8_t *bytes, size_t first, int part)
{
#define FIVE_PLACES 21846, 7282, 2428, 810, 270 /* 2^16 / 3^(place + 1), rounded up */
#define FIVE(byte) byte, byte, byte, byte, byte
    static const uint16_t reciprocals[] = {FIVE_PLACES, FIVE_PLACES, FIVE_PLACES, FIVE_PLACES,
                                           FIVE_PLACES, FIVE_PLACES, FIVE_PLACES, FIVE_PLACES};
    static const uint16_t indices[] = {FIVE(0x8000), FIVE(0x8001), FIVE(0x8002), FIVE(0x8003),
                                       FIVE(0x8004), FIVE(0x8005), FIVE(0x8006), FIVE(0x8007)};
    /* The window ends with the group's last byte. */
    const size_t end = (first + CF_GROUP + 4) / 5,
                 place = first + 5 * 8 - 5 * end + (size_t)part * CODE_LANES;
    const vu16 picked = pick(window_of_8(bytes + end - 8), load_u16(indices + place));

    return high_product(picked * load_u16(reciprocals + place), 3 + (vu16){0});
}

INLINE vu16 signed_byte_codes(const row_view *row, size_t group, int part)
{
    return load_signed_bytes(group_at(row, group) + part * CODE_LANES);
}

/* Most are put together in the scalar unit, which has nothing else to do. */
INLINE octet_f32 gather_f16(const uint8_t *at, size_t stride, size_t count)
{
    typedef uint64_t two_words __attribute__((vector_size(16)));
    uint64_t words[2] = {0};

    if (stride == 2 && count == OCTET)
        return octet_from_f16(load_octet_f16(at));
    if ((stride == 6 || stride == 18) && count == OCTET)
        return octet_from_f16(load_tile_scales(at, stride));
    UNROLLED
    for (size_t i = 0; i < OCTET; i++) {
        if (i < count)
            words[i / 4] |= (uint64_t)cf_load_u16(at + i * stride) << i % 4 * 16;
    }
    __asm__("" : "+r"(words[0]), "+r"(words[1])); /* or GCC vectorises that, badly */
    return octet_from_f16((octet_f16)(two_words){words[0], words[1]});
}

INLINE octet_f32 repeat_f16(const uint8_t *at)
{
    return octet_from_f16(cf_load_u16(at) + (octet_f16){0});
}

INLINE octet_scales f16_scales(const row_view *row, size_t octet, size_t count)
{
    return (octet_scales){
        .scales = {gather_f16(row->scales + octet * OCTET * row->scale_stride, row->scale_stride, count)}};
}

/* 2^(e - 128), for a byte e of each group. */
INLINE octet_f32 halved_powers(const row_view *row, size_t octet, size_t count)
{
    uint64_t bytes = 0;

    UNROLLED
    for (size_t i = 0; i < OCTET; i++) {
        if (i < count)
            bytes |= (uint64_t)row->scales[(octet * OCTET + i) * row->scale_stride] << 8 * i;
    }
    __asm__("" : "+r"(bytes));

    const octet_f32 e = octet_from_bytes(bytes);
    const octet_u32 is_small = (octet_u32)(e < 2), bits = (octet_u32)(e + 0x1p23f);
    return (octet_f32)((is_small & ((bits & 1) + 1) << 21) | (~is_small & (bits - 1) << 23));
}

/* Rows of tiles that each hold a group: its f16 scale first, and its codes at codes_at. */
INLINE row_view open_tiles(const cf_payload *payload, size_t row, size_t tile_bytes, size_t codes_at)
{
    const uint8_t *const tiles = payload->data + row * cf_ceil_div(payload->cols, CF_GROUP) * tile_bytes;

    return (row_view){.codes = tiles + codes_at,
                      .scales = tiles,
                      .octet_bytes = OCTET * tile_bytes,
                      .scale_stride = tile_bytes};
}

/* CMF's q4_tiled and GGML's Q4_0 differ only in the order of their nibbles. */
INLINE row_view open_nibble_tiles(const cf_payload *payload, size_t row)
{
    return open_tiles(payload, row, 18, 2);
}

#endif
