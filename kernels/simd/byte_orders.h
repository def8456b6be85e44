/* Products take an octet's codes as 256 unsigned bytes, in whatever order is cheapest to unpack. */
#ifndef CF_KERNELS_SIMD_BYTE_ORDERS_H
#define CF_KERNELS_SIMD_BYTE_ORDERS_H

#include "kernels/simd/layer.h"

/* A place among the 256 is one of four lines, and an offset in it. A quad is four places. */
enum {
    LINES = OCTET * CF_GROUP / CACHE_LINE,
    LINE_VECTORS = CACHE_LINE / VECTOR_BYTES,
    LINE_QUADS = CACHE_LINE / 4
};

/* A quad's elements share a scale. Where each 16 have their own, a line lies in one half of the octet. */
typedef struct {
    uint8_t firsts[LINES][LINE_QUADS]; /* the first element of each quad */
    uint8_t stride;                    /* and the distance to its next */
    uint8_t chain;                     /* how many lines in a row have the same groups at the same offsets */
} byte_order;

/* From a macro that gives the element at a line and an offset. */
#define FOUR_QUADS(element, line, at)                                                                        \
    element(line, at), element(line, (at) + 4), element(line, (at) + 8), element(line, (at) + 12)
#define QUADS_OF(element, line)                                                                              \
    {                                                                                                        \
        FOUR_QUADS(element, line, 0), FOUR_QUADS(element, line, 16), FOUR_QUADS(element, line, 32),          \
            FOUR_QUADS(element, line, 48)                                                                    \
    }
#define BYTE_ORDER_OF(element, chain)                                                                        \
    {                                                                                                        \
        {QUADS_OF(element, 0), QUADS_OF(element, 1), QUADS_OF(element, 2), QUADS_OF(element, 3)},            \
            element(0, 1), chain                                                                             \
    }

/* clang-format off */
#define IN_ORDER(line, at)  ((line) * 64 + (at))
#define BY_EIGHTS(line, at) ((line) * 64 + (at) / 8 % 2 * 32 + (at) / 16 * 8 + (at) % 8)
#define BY_HALVES(line, at) ((line) / 2 * 128 + (at) / 16 * 32 + (line) % 2 * 16 + (at) % 16)
#define BY_GROUPS(line, at) ((at) / 16 * 64 + (line) / 2 * 32 + (line) % 2 * 16 + (at) % 16)
#define BY_PAIRS(line, at)  ((at) * 4 + (line))
#define BY_BITS(line, at)   ((at) / 8 * 32 + (at) % 4 * 8 + (at) % 8 / 4 * 4 + (line))
/* clang-format on */

static const byte_order in_order = BYTE_ORDER_OF(IN_ORDER, 1);
/* Each line is two groups, as pack_by_eights leaves them. Any layout can be read so. */
static const byte_order by_eights = BYTE_ORDER_OF(BY_EIGHTS, 1);
/* The first halves of four groups, their second halves, then the same of the other four. */
static const byte_order by_halves = BYTE_ORDER_OF(BY_HALVES, 2);
/* Likewise, of the even groups and then of the odd ones. */
static const byte_order by_groups = BYTE_ORDER_OF(BY_GROUPS, 2);
/* Under three bits, each line has eight codes of every group. */
static const byte_order by_pairs = BYTE_ORDER_OF(BY_PAIRS, LINES);
static const byte_order by_bits = BYTE_ORDER_OF(BY_BITS, LINES);

/* The vector that starts at a place, from the octet's codes and the distance to the next octet's. */
typedef vu8 byte_reader(const uint8_t *at, size_t octet_bytes, size_t line, size_t offset);

INLINE vu8 bits_of(vu8 bytes, size_t shift, uint8_t mask)
{
    return (vu8)((vu16)bytes >> shift) & mask;
}

/* `value` where a byte has its bit set, and elsewhere zero. */
INLINE vu8 where_set(vu8 bytes, vu8 bit, uint8_t value)
{
    return (vu8)((bytes & bit) == bit) & value;
}

/* In order. */

INLINE vu8 signed_bytes(const uint8_t *at, size_t octet_bytes, size_t line, size_t offset)
{
    (void)octet_bytes;
    return load_u8s(at + line * CACHE_LINE + offset) ^ 0x80;
}

INLINE vu8 tile_signed_bytes(const uint8_t *at, size_t octet_bytes, size_t line, size_t offset)
{
    return load_runs((runs){{at - 2, octet_bytes}, 2 + line * 2 * 34, 32, 34}, offset) ^ 0x80;
}

INLINE vu8 block_sixes(const uint8_t *at, size_t octet_bytes, size_t line, size_t offset)
{
    const vu32 high = (vu32)load_runs((runs){{at + 128, 64}, line / 2 * 32, 32, 0}, offset);
    const vu32 shifts = EACH_PLACE(vu32, offset, place / 32 * 2);

    (void)octet_bytes;
    return bits_of(load_u8s(at + line / 2 * CACHE_LINE + offset), line % 2 * 4, 15) |
           ((vu8)(line % 2 ? high >> shifts : high << (4 - shifts)) & 0x30);
}

/* By halves. Each group's nibbles are the last sixteen bytes of its tile. */

INLINE runs tile_runs(const uint8_t *at, size_t octet_bytes, size_t line)
{
    const size_t tile_bytes = octet_bytes / OCTET, head = tile_bytes - 16;

    return (runs){{at - head, octet_bytes}, head + line / 2 * 4 * tile_bytes, 16, tile_bytes};
}

INLINE vu8 tile_nibbles(const uint8_t *at, size_t octet_bytes, size_t line, size_t offset)
{
    return bits_of(load_runs(tile_runs(at, octet_bytes, line), offset), line % 2 * 4, 15);
}

/* Where a byte's nibbles are neighbours. */
INLINE vu8 tile_neighbours(const uint8_t *at, size_t octet_bytes, size_t line, size_t offset)
{
    const vu8 bytes = load_runs(tile_runs(at, octet_bytes, line), offset);
    const vu16 apart = pick(bytes, EACH_PLACE(vu16, offset, 0x8000 | (line % 2 * 8 + place % 16 / 2)));

    return (vu8)(apart | apart << 4) & 15;
}

/* The fifth bits are the u32 before the nibbles. */
INLINE vu8 tile_fives(const uint8_t *at, size_t octet_bytes, size_t line, size_t offset)
{
    const vu8 indices = EACH_PLACE(vu8, offset, line % 2 * 2 + place % 16 / 8);
    runs fifths = tile_runs(at, octet_bytes, line);

    fifths.start -= 4;
    return tile_nibbles(at, octet_bytes, line, offset) |
           where_set((vu8)pick(load_runs(fifths, offset), (vu16)indices),
                     EACH_PLACE(vu8, offset, 1 << place % 8), 16);
}

/* Where the nibbles of a block lie together. */
INLINE vu8 block_halves(const uint8_t *at, size_t octet_bytes, size_t line, size_t offset)
{
    (void)octet_bytes;
    return tile_nibbles(at, OCTET * 16, line, offset);
}

INLINE vu8 block_twos(const uint8_t *at, size_t octet_bytes, size_t line, size_t offset)
{
    (void)octet_bytes;
    return (vu8)((vu32)window(at + line * 16) >> EACH_PLACE(vu32, offset, place / 16 * 2)) & 3;
}

/* The third bits are the 32 bytes before the pairs. */
INLINE vu8 block_threes(const uint8_t *at, size_t octet_bytes, size_t line, size_t offset)
{
    return block_twos(at, octet_bytes, line, offset) |
           where_set(window(at - 32 + line % 2 * 16),
                     EACH_PLACE(vu8, offset, 1 << BY_HALVES(line, place) / CF_GROUP), 4);
}

/* By groups. */

INLINE vu8 block_nibbles(const uint8_t *at, size_t octet_bytes, size_t line, size_t offset)
{
    (void)octet_bytes;
    return bits_of(load_runs((runs){{at, 128}, line % 2 * 16, 16, 32}, offset), line / 2 * 4, 15);
}

INLINE vu8 block_fives(const uint8_t *at, size_t octet_bytes, size_t line, size_t offset)
{
    return block_nibbles(at, octet_bytes, line, offset) |
           where_set(window(at - 32 + line % 2 * 16),
                     EACH_PLACE(vu8, offset, 1 << BY_GROUPS(line, place) / CF_GROUP), 16);
}

/* By pairs and by bits. These codes are doubled, for a whole zero point. */

INLINE vu8 doubled(vu8 bytes, size_t shift, uint8_t mask)
{
    return shift == 0 ? (bytes + bytes) & (uint8_t)(2 * mask) : bits_of(bytes, shift - 1, 2 * mask);
}

INLINE vu8 pair_codes(const uint8_t *at, size_t octet_bytes, size_t line, size_t offset)
{
    (void)octet_bytes;
    return doubled(load_u8s(at + offset), 2 * line, 3);
}

/* Each group's four bytes of signs are picked twice, and the second copy shifted. */
INLINE vu8 picked_signs(vu8 bytes, vu8 indices, size_t line, size_t offset)
{
    return doubled((vu8)((vu32)pick(bytes, (vu16)indices) >> EACH_PLACE(vu32, offset, place % 8)), line, 1);
}

/* A run holds two tiles' signs, and runs start less than two tiles apart, so that the last ends with the
 * octet. */
INLINE vu8 tile_signs(const uint8_t *at, size_t octet_bytes, size_t line, size_t offset)
{
    const size_t tile_bytes = octet_bytes / OCTET, size = octet_bytes - 2, stride = (size - 16) / 3;

    return picked_signs(load_runs((runs){{at, size}, 0, 16, stride}, offset),
                        EACH_PLACE(vu8, offset, place / 8 * tile_bytes + place % 4 - place / 16 * stride),
                        line, offset);
}

INLINE vu8 packed_signs(const uint8_t *at, size_t octet_bytes, size_t line, size_t offset)
{
    (void)octet_bytes;
    return picked_signs(two_windows(at, at + 16, (int)(offset / VECTOR_BYTES)),
                        EACH_PLACE(vu8, offset, place % 32 / 8 * 4 + place % 4), line, offset);
}

#endif
