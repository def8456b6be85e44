/* Quantised rows times a few tokens: each row is unpacked in registers as it goes by. */
#ifndef CF_KERNELS_SIMD_ROW_DOT_H
#define CF_KERNELS_SIMD_ROW_DOT_H

#include "kernels/simd/lone_input.h"

enum { ROWS_ABREAST = 2 }; /* which share the loads of their activations */

/* Some of a product's rows. */
typedef struct {
    const cf_product *product;
    const arranged_octet *x; /* [token][octet] */
    size_t first, end;
} row_range;

/* A row's sum so far. */
typedef struct {
    vf32 chains[2];
    octet_f32 offsets;
} row_sum;

/* Of vector v in each line of a chain, from `line` on. */
INLINE vf32 chain_products(const layout *form, size_t chain, const vu8 *codes, const arranged_octet *x,
                           size_t line, size_t v)
{
    const vu32 start = zero_point_left(form, chain) ? x->starts[line / chain][v] : (vu32){0};

    if (!is_wide(form, chain))
        return to_floats(add_byte_products(start, codes, &x->codes[v][line], (int)chain));

    vf32 sums = wide_products(codes[0], &x->wide_codes[v][line]);
    UNROLLED
    for (size_t k = 1; k < chain; k++)
        sums += wide_products(codes[k], &x->wide_codes[v][line + k]);
    return zero_point_left(form, chain) ? sums + to_floats(start) : sums;
}

INLINE void add_octets(const layout *form, const byte_order *order, row_sum sums[], const row_view rows[],
                       size_t octet, size_t count, const arranged_octet *x)
{
    const size_t chain = chain_of(form, order), span = CF_GROUP / spans_in_group(form);
    octet_f32 scales[ROWS_ABREAST][2];

    /* The rows ask for memory in the order it lies, from the last of them on. */
    read_ahead(rows[ROWS_ABREAST - 1].codes + octet * ROWS_ABREAST * rows->octet_bytes,
               ROWS_ABREAST * rows->octet_bytes * count / OCTET);
    UNROLLED
    for (size_t r = 0; r < ROWS_ABREAST; r++) {
        const octet_scales of = form->scales(&rows[r], octet, count);

        UNROLLED
        for (size_t i = 0; i < spans_in_group(form); i++) {
            scales[r][i] = of.scales[i] * x->steps[i];
            if (form->has_offsets)
                sums[r].offsets += of.offsets[i] * x->sums[i];
        }
    }

    const size_t vectors = LINE_VECTORS * LINES / chain;
    UNROLLED
    for (size_t i = 0; i < vectors; i++) {
        const size_t v = i % LINE_VECTORS, line = i / LINE_VECTORS * chain;
        const vu32 spans = EACH_PLACE(vu32, v * VECTOR_BYTES, order->firsts[line][place / 4] / span);

        if (2 * line >= count)
            break;
        UNROLLED
        for (size_t r = 0; r < ROWS_ABREAST; r++) {
            vu8 codes[LINES];

            UNROLLED
            for (size_t k = 0; k < chain; k++)
                codes[k] = line_bytes(form, order, &rows[r], octet, count, line + k, v);
            add_to(&sums[r].chains[i % 2], chain_products(form, chain, codes, x, line, v),
                   spread(scales[r][form->is_halved ? line / 2 : 0], spans));
        }
    }
}

/* Past the last row, it is repeated. */
INLINE void dot_rows(const layout *form, const row_range *rows_to_do)
{
    const row_range range = *rows_to_do;
    const cf_product product = *range.product;
    const cf_payload weights = *product.weights;
    const size_t groups = groups_of(form, weights.cols), octets = groups / OCTET, rest = groups % OCTET;
    float ladders[ROWS_ABREAST][CF_RUNGS];

    for (size_t r = range.first; r < range.end; r += ROWS_ABREAST) {
        const arranged_octet *x = range.x;
        row_view rows[ROWS_ABREAST];

        UNROLLED
        for (size_t i = 0; i < ROWS_ABREAST; i++)
            rows[i] = open_row(form, &weights, cf_min(r + i, range.end - 1), ladders[i], false);
        for (size_t t = 0; t < product.tokens; t++) {
            row_sum sums[ROWS_ABREAST] = {0};

            for (size_t octet = 0; octet < octets; octet++)
                add_octets(form, order_of(form, OCTET, false), sums, rows, octet, OCTET, x++);
            if (!form->has_whole_octets && rest > 0)
                add_octets(form, &by_eights, sums, rows, octets, rest, x++);
            UNROLLED
            for (size_t i = 0; i < ROWS_ABREAST; i++) {
                const octet_f32 total = to_octet(sums[i].chains[0] + sums[i].chains[1]);

                cf_floats(product.out)[t * weights.rows + cf_min(r + i, range.end - 1)] =
                    sum_of_octet(form->has_offsets ? total + sums[i].offsets : total);
            }
        }
    }
}

#endif
