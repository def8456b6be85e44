/* A lone token's shorter way through an octet. Its codes are taken as 256 unsigned bytes, in whatever order
 * is cheapest to unpack, and the activations are put in that order once for all rows. */
#ifndef CF_KERNELS_SIMD_BYTE_ORDERS_H
#define CF_KERNELS_SIMD_BYTE_ORDERS_H

#include "kernels/simd/layer.h"

/* A place among the 256 is one of four lines, and an offset in it. */
enum { LINES = OCTET * CF_GROUP / CACHE_LINE };

typedef struct {
    /* The vector that starts at a place, from the octet's codes and the distance to the next octet's. */
    vu8 (*codes)(const uint8_t *at, size_t octet_bytes, size_t line, size_t offset);
    size_t (*element_at)(size_t line, size_t offset); /* each four places must lie in one group */
    size_t chain; /* how many lines in a row have the same groups at the same offsets */
    uint8_t zero_point;
    /* Optional: integers that multiply the scale, one for each four places. */
    vu32 (*factors)(const uint8_t *at, size_t line, size_t offset);
} byte_order;

INLINE vu8 bits_of(vu8 bytes, size_t shift, uint8_t mask)
{
    return (vu8)((vu16)bytes >> shift) & mask;
}

INLINE vu8 with_fifth_bit(vu8 nibbles, vu8 bytes, vu8 bit)
{
    return nibbles | ((vu8)((bytes & bit) == bit) & 16);
}

/* A vector whose lanes are an expression of `place`, the offset of each. It folds to a constant. */
#define EACH_PLACE(type, offset, expression)                                                                 \
    ({                                                                                                       \
        type lanes_ = {0};                                                                                   \
        UNROLLED                                                                                             \
        for (size_t lane_ = 0; lane_ < sizeof lanes_ / sizeof lanes_[0]; lane_++) {                          \
            const size_t place = (offset) + lane_ * sizeof lanes_[0];                                        \
            lanes_[lane_] = (__typeof__(lanes_[0]))(expression);                                             \
        }                                                                                                    \
        lanes_;                                                                                              \
    })

/* Groups of sixteen bytes: the low nibbles of four groups, their high ones, then those of the other four. */

INLINE runs tile_runs(const uint8_t *at, size_t octet_bytes, size_t line)
{
    const size_t tile_bytes = octet_bytes / OCTET, head = tile_bytes - 16;

    return (runs){{at - head, octet_bytes}, head + line / 2 * 4 * tile_bytes, 16, tile_bytes};
}

INLINE vu8 tile_nibbles(const uint8_t *at, size_t octet_bytes, size_t line, size_t offset)
{
    return bits_of(load_runs(tile_runs(at, octet_bytes, line), offset), line % 2 * 4, 15);
}

/* The fifth bits are the u32 before the nibbles. */
INLINE vu8 tile_fives(const uint8_t *at, size_t octet_bytes, size_t line, size_t offset)
{
    const vu8 indices = EACH_PLACE(vu8, offset, line % 2 * 2 + place % 16 / 8);
    runs fifths = tile_runs(at, octet_bytes, line);

    fifths.start -= 4;
    return with_fifth_bit(tile_nibbles(at, octet_bytes, line, offset),
                          (vu8)pick(load_runs(fifths, offset), (vu16)indices),
                          EACH_PLACE(vu8, offset, 1 << place % 8));
}

INLINE size_t in_order(size_t line, size_t offset)
{
    return line / 2 * 4 * CF_GROUP + 2 * offset + line % 2;
}

INLINE size_t by_halves(size_t line, size_t offset)
{
    return (line / 2 * 4 + offset / 16) * CF_GROUP + line % 2 * 16 + offset % 16;
}

static const byte_order nibbles_in_order = {tile_nibbles, in_order, .chain = 2, .zero_point = 8};
static const byte_order nibbles_by_halves = {tile_nibbles, by_halves, .chain = 2};
static const byte_order centred_nibbles_by_halves = {tile_nibbles, by_halves, .chain = 2, .zero_point = 8};
static const byte_order fives_by_halves = {tile_fives, by_halves, .chain = 2};
static const byte_order centred_fives_by_halves = {tile_fives, by_halves, .chain = 2, .zero_point = 16};

/* Q4_K and Q5_K: both halves of the even groups, which are the low nibbles, then of the odd ones. */

INLINE size_t by_groups(size_t line, size_t offset)
{
    return (offset / 16 * 2 + line / 2) * CF_GROUP + line % 2 * 16 + offset % 16;
}

INLINE vu8 block_nibbles(const uint8_t *at, size_t octet_bytes, size_t line, size_t offset)
{
    (void)octet_bytes;
    return bits_of(load_runs((runs){{at, 128}, line % 2 * 16, 16, 32}, offset), line / 2 * 4, 15);
}

INLINE vu8 block_fives(const uint8_t *at, size_t octet_bytes, size_t line, size_t offset)
{
    return with_fifth_bit(block_nibbles(at, octet_bytes, line, offset), window(at - 32 + line % 2 * 16),
                          EACH_PLACE(vu8, offset, 1 << by_groups(line, place) / CF_GROUP));
}

static const byte_order nibbles_by_groups = {block_nibbles, by_groups, .chain = 2};
static const byte_order fives_by_groups = {block_fives, by_groups, .chain = 2};

/* Q6_K: line i is groups i and i + 4. */

INLINE size_t by_quarters(size_t line, size_t offset)
{
    return (offset / CF_GROUP * 4 + line) * CF_GROUP + offset % CF_GROUP;
}

INLINE vu8 block_sixes(const uint8_t *at, size_t octet_bytes, size_t line, size_t offset)
{
    const vu16 high = load_u16(at + 128 + offset);

    (void)octet_bytes;
    return bits_of(load_runs((runs){{at, 128}, line % 2 * 32, 32, 64}, offset), line / 2 * 4, 15) |
           ((vu8)(line < 2 ? high << (4 - 2 * line) : high >> (2 * line - 4)) & 0x30);
}

/* Each is picked into the top byte, so that the shift keeps its sign. */
INLINE vu32 block_factors(const uint8_t *at, size_t line, size_t offset)
{
    typedef int32_t vi32 __attribute__((vector_size(VECTOR_BYTES)));
    const vu32 indices = EACH_PLACE(vu32, offset, by_quarters(line, place) / 16 << 24);

    return (vu32)((vi32)pick(window(at + 192), (vu16)indices) >> 24);
}

static const byte_order sixes = {block_sixes, by_quarters, .chain = 1, .zero_point = 32, block_factors};

/* Under three bits, each line has eight codes of every group. They are doubled, for a whole zero point. */

INLINE vu8 doubled(vu8 bytes, size_t shift, uint8_t mask)
{
    return shift == 0 ? (bytes + bytes) & (uint8_t)(2 * mask) : bits_of(bytes, shift - 1, 2 * mask);
}

INLINE vu8 pair_codes(const uint8_t *at, size_t octet_bytes, size_t line, size_t offset)
{
    (void)octet_bytes;
    return doubled(load_u8s(at + offset), 2 * line, 3);
}

INLINE size_t by_pairs(size_t line, size_t offset)
{
    return 4 * offset + line;
}

/* Each tile's four bytes of signs are taken twice, and the second copy shifted. A run holds two tiles' signs,
 * and runs start less than two tiles apart, so that the last ends with the octet. */
INLINE vu8 sign_codes(const uint8_t *at, size_t octet_bytes, size_t line, size_t offset)
{
    const size_t tile_bytes = octet_bytes / OCTET, size = octet_bytes - 2, stride = (size - 16) / 3;
    const vu8 indices = EACH_PLACE(vu8, offset, place / 8 * tile_bytes + place % 4 - place / 16 * stride);
    const vu32 copies = (vu32)pick(load_runs((runs){{at, size}, 0, 16, stride}, offset), (vu16)indices);

    return doubled((vu8)(copies >> EACH_PLACE(vu32, offset, place % 8)), line, 1);
}

INLINE size_t by_bits(size_t line, size_t offset)
{
    return offset / 8 * CF_GROUP + offset % 4 * 8 + offset % 8 / 4 * 4 + line;
}

static const byte_order bit_pairs = {pair_codes, by_pairs, .chain = LINES, .zero_point = 3};
static const byte_order affine_bit_pairs = {pair_codes, by_pairs, .chain = LINES, .zero_point = 2};
static const byte_order sign_bits = {sign_codes, by_bits, .chain = LINES, .zero_point = 1};

#endif
