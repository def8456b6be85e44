/* Activations, made ready for a product. Against quantised weights they become 16-bit integers with a scale
 * for each group, 256 times as fine as the usual eight bits; against others they stay floats. */
#ifndef CF_KERNELS_SIMD_INPUT_H
#define CF_KERNELS_SIMD_INPUT_H

#include "kernels/simd/layout.h"

/* An item is four bytes: one float, or two codes. */
enum { PIECE_ITEMS = OCTET * CF_GROUP / 2, GROUP_ITEMS = CF_GROUP / 2 };

/* A stretch of one token's activations: an octet, if they are integers. Zero past the row's end. */
typedef struct {
    union {
        _Alignas(CACHE_LINE) float items[PIECE_ITEMS];
        vu16 codes[OCTET][PARTS];
    };
    octet_f32 scales;
    octet_f32 sums; /* of each group's rounded values, for weights that have offsets */
} piece;

typedef struct {
    bool is_integer, needs_sums;
    const byte_order *bytes;       /* if any, whole octets are also arranged for it */
    float largest_code;            /* such that no group's sum of products passes 31 bits */
    float factor;                  /* of every scale */
    const uint8_t *column_factors; /* f16, which multiply the activations first; or NULL */
} input_form;

static bool is_same_form(const input_form *a, const input_form *b)
{
    return a->is_integer == b->is_integer && a->needs_sums == b->needs_sums && a->bytes == b->bytes &&
           a->largest_code == b->largest_code && a->factor == b->factor &&
           a->column_factors == b->column_factors;
}

INLINE size_t piece_columns(const input_form *form)
{
    return form->is_integer ? OCTET * CF_GROUP : PIECE_ITEMS;
}

enum { GROUP_VECTORS = CF_GROUP / LANES };

#define LEAST_MAGNITUDE 0x1p-100f /* which keeps its reciprocal finite */

/* A NaN wins, and so reaches every sum. */
INLINE float largest_magnitude(const vf32 x[GROUP_VECTORS])
{
    vf32 largest = splat(LEAST_MAGNITUDE);

    UNROLLED
    for (size_t i = 0; i < GROUP_VECTORS; i++)
        largest = greater(largest, magnitude(x[i]));
    return greatest_of(largest);
}

INLINE void quantise_group(piece *out, size_t group, const vf32 x[GROUP_VECTORS], const input_form *form)
{
    const float largest = largest_magnitude(x), to_code = form->largest_code / largest;
    vu32 sum = {0};

    UNROLLED
    for (int part = 0; part < PARTS; part++) {
        const vu32 first = to_integers(x[2 * part] * to_code),
                   second = to_integers(x[2 * part + 1] * to_code);

        out->codes[group][part] = narrow(first, second);
        sum += first + second;
    }
    out->scales[group] = largest / form->largest_code * form->factor;
    if (form->needs_sums)
        out->sums[group] = sum_of_lanes(to_floats(sum)) * out->scales[group];
}

/* The group that starts at a column, of a row that ends at `end`. */
INLINE void load_group(vf32 x[GROUP_VECTORS], const float *row, size_t column, size_t end,
                       const input_form *form)
{
    UNROLLED
    for (size_t i = 0; i < GROUP_VECTORS; i++) {
        const size_t at = column + i * LANES;

        x[i] = at < end ? load_some(row + at, end - at) : splat(0);
        if (form->column_factors && at < end)
            x[i] *= load_some_as(load_f16, 2, form->column_factors + 2 * at, end - at);
    }
}

/* Fills a zeroed piece from the `count` columns of a row that start at `first`. */
static void make_piece(piece *out, const float *row, size_t first, size_t count, const input_form *form)
{
    if (!form->is_integer) {
        memcpy(out->items, row + first, count * sizeof *row);
        return;
    }
    for (size_t group = 0; group * CF_GROUP < count; group++) {
        vf32 x[GROUP_VECTORS];

        load_group(x, row, first + group * CF_GROUP, first + count, form);
        quantise_group(out, group, x, form);
    }
}

#endif
