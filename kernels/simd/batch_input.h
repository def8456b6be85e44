/* A batch's activations. Against quantised weights they are rounded to 16 bits, and one rule says where that
 * is not enough. Against others they stay floats. */
#ifndef CF_KERNELS_SIMD_BATCH_INPUT_H
#define CF_KERNELS_SIMD_BATCH_INPUT_H

#include "kernels/simd/input.h"

/* An item is four bytes: one float, or two codes. */
enum { PIECE_ITEMS = OCTET_COLUMNS / 2, GROUP_ITEMS = CF_GROUP / 2 };

/* A stretch of one token's activations: an octet, if they are integers. */
typedef struct {
    union {
        _Alignas(CACHE_LINE) float items[PIECE_ITEMS];
        vu16 codes[OCTET][PARTS]; /* of each four, the even ones and then the odd ones */
    };
    float steps[OCTET];
    float sums[2 * OCTET]; /* of each span's values as they are multiplied, for weights that have offsets */
} piece;

enum { PIECE_STRIDE = sizeof(piece) / sizeof(float) };

/* A bit for each group of a piece. */
typedef uint8_t group_set;

/* The rule: a group's rounding step must be at most 2^-12 of what sets its token apart from the one before.
 * Where it is more, what rounding took away is multiplied too, which is as exact as floats.
 *
 * What a model reads in a token is how it differs from the others, so that is what errors must be small
 * against. The rule is broken by a group with an outlier, by a token that repeats the last, and by a batch's
 * first. */
#define FINEST_NEED 0x1p-12f

/* The usual peak of a group's change: the geometric mean, so that a few outliers do not move it. The mean of
 * floats' bits is that of their logarithms. Groups of zeros, as masks leave, do not count. */
static float usual_change(const input_row *row)
{
    const input_row before = {row->values - row->cols, row->cols, row->column_factors};
    uint64_t bits = 0, count = 0;

    for (size_t group = 0; group * CF_GROUP < row->cols; group++) {
        const input_group x = load_group(row, group);
        input_group change = load_group(&before, group);

        UNROLLED
        for (size_t i = 0; i < GROUP_VECTORS; i++)
            change.vectors[i] -= x.vectors[i];

        const float peak = peak_of(change);
        if (peak > LEAST_MAGNITUDE || peak_of(x) > LEAST_MAGNITUDE) {
            bits += cf_f32_bits(peak);
            count++;
        }
    }
    return count > 0 ? cf_f32_from_bits((uint32_t)(bits / count)) : 0;
}

INLINE void store_group(piece *out, size_t k, vu32 codes[GROUP_VECTORS], input_group x)
{
    out->steps[k] = round_group(codes, x, peak_of(x), INT16_MAX);
    UNROLLED
    for (int part = 0; part < PARTS; part++)
        out->codes[k][part] =
            pick((vu8)narrow(codes[2 * part], codes[2 * part + 1]),
                 EACH_PLACE(vu16, 0,
                            (place % 16 / 8 * 8 + place / 2 % 2 * 4 + place / 4 % 2 * 2) * 0x101 + 0x100));
}

/* Rounds an octet, and then the residual of each group whose step is over a limit. Gives those groups. */
static group_set round_octet(piece *restrict rounded, piece *restrict residual, const layout *form,
                             const input_row *row, size_t octet, float limit)
{
    const size_t count = cf_min(OCTET, cf_ceil_div(row->cols, CF_GROUP) - octet * OCTET),
                 spans = spans_in_group(form);
    group_set refined = 0;

    for (size_t k = 0; k < count; k++) {
        input_group x = load_group(row, octet * OCTET + k), rest = x;
        vu32 codes[GROUP_VECTORS];

        store_group(rounded, k, codes, x);
        if (rounded->steps[k] > limit) {
            UNROLLED
            for (size_t i = 0; i < GROUP_VECTORS; i++)
                add_to(&rest.vectors[i], to_floats(codes[i]), splat(-rounded->steps[k]));
            store_group(residual, k, codes, rest);
            refined |= (group_set)(1 << k);
        } else {
            UNROLLED
            for (size_t i = 0; i < GROUP_VECTORS; i++)
                x.vectors[i] = to_floats(codes[i]) * rounded->steps[k];
        }
        if (form->has_offsets)
            sum_spans(rounded->sums + k * spans, x, spans);
    }
    return refined;
}

#endif
