/* A lone token's activations, put in the order of a layout's bytes. */
#ifndef CF_KERNELS_SIMD_ARRANGED_INPUT_H
#define CF_KERNELS_SIMD_ARRANGED_INPUT_H

#include "kernels/simd/input.h"

enum { LINE_VECTORS = CACHE_LINE / VECTOR_BYTES };

/* A piece that is a whole octet. */
typedef struct {
    octet_f32 scales, sums;
    _Alignas(CACHE_LINE) split_vector codes[LINE_VECTORS][LINES];
    vu32 starts[LINES][LINE_VECTORS]; /* for each chain: what its zero points take away */
} arranged_piece;

INLINE void arrange_piece(const byte_order *order, arranged_piece *restrict out, const piece *x)
{
    uint16_t natural[OCTET * CF_GROUP], halves[LINES][2][CACHE_LINE / 2]; /* even places, and odd ones */
    const vu8 zero = order->zero_point + (vu8){0}, zeros[LINES] = {zero, zero, zero, zero};

    memcpy(natural, x->codes, sizeof natural);
    for (size_t line = 0; line < LINES; line++) {
        UNROLLED
        for (size_t offset = 0; offset < CACHE_LINE; offset++)
            halves[line][offset % 2][offset / 2] = natural[order->element_at(line, offset)];
    }
    for (size_t v = 0; v < LINE_VECTORS; v++) {
        for (size_t line = 0; line < LINES; line++) {
            const vu16 even = load_u16(halves[line][0] + v * CODE_LANES),
                       odd = load_u16(halves[line][1] + v * CODE_LANES);

            out->codes[v][line] = (split_vector){(vu8)((even + 128) >> 8 | ((odd + 128) & 0xff00)),
                                                 (vu8)((even & 0xff) | odd << 8)};
        }
        for (size_t line = 0; order->zero_point && line < LINES; line += order->chain)
            out->starts[line / order->chain][v] =
                -add_byte_products((vu32){0}, zeros, &out->codes[v][line], (int)order->chain);
    }
    out->scales = x->scales;
    out->sums = x->sums;
}

#endif
