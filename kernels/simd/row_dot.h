/* Quantised rows times a few tokens: each row is unpacked in registers as it goes by. */
#ifndef CF_KERNELS_SIMD_ROW_DOT_H
#define CF_KERNELS_SIMD_ROW_DOT_H

#include "kernels/simd/arranged_input.h"
#include "kernels/simd/residuals.h"
#include "kernels/simd/rows.h"

enum { MOST_ABREAST = 2 };

/* Activations against quantised weights. Each array is [piece][token]. */
typedef struct {
    piece *pieces;
    arranged_piece *arranged; /* if the form has a byte order */
} quantised_input;

typedef struct {
    quantised_input rounded, residuals;
    group_set *refined; /* the residuals' groups that are filled in */
} prepared_input;

/* Some of a product's rows. */
typedef struct {
    const cf_product *product;
    prepared_input x;
    size_t first, end;
} row_range;

/* Rows that are summed side by side share the loads of their activations. Other ways have no registers to
 * spare. */
INLINE size_t rows_abreast(const layout *form)
{
    return form->bytes ? MOST_ABREAST : 1;
}

/* A row's sum so far. */
typedef struct {
    vf32 chains[2];
    octet_f32 offsets;
} row_sum;

/* Gives what multiplies each group's products, and adds the offsets' part. */
INLINE void scale_octets(const layout *form, octet_f32 scales[], row_sum sums[], const row_view rows[],
                         size_t octet, size_t count, octet_f32 x_scales, octet_f32 x_sums)
{
    UNROLLED
    for (size_t r = 0; r < rows_abreast(form); r++) {
        const octet_scales of = form->scales(&rows[r], octet, count);

        scales[r] = of.scales * x_scales;
        if (form->has_offsets)
            sums[r].offsets += of.offsets * x_sums;
    }
}

/* The products of one vector from each line of a chain. */
INLINE vf32 dot_chain(const byte_order *order, const uint8_t *at, size_t octet_bytes, size_t line, size_t v,
                      const arranged_piece *x)
{
    vu8 codes[LINES];

    UNROLLED
    for (size_t k = 0; k < order->chain; k++)
        codes[k] = order->codes(at, octet_bytes, line + k, v * VECTOR_BYTES);

    const vu32 products = add_byte_products(order->zero_point ? x->starts[line / order->chain][v] : (vu32){0},
                                            codes, &x->codes[v][line], (int)order->chain);
    return to_floats(order->factors ? products * order->factors(at, line, v * VECTOR_BYTES) : products);
}

INLINE void add_arranged_octets(const layout *form, row_sum sums[], const row_view rows[], size_t octet,
                                const arranged_piece *x)
{
    const byte_order *const order = form->bytes;
    const size_t chains = (size_t)LINE_VECTORS * LINES / order->chain;
    octet_f32 scales[MOST_ABREAST];

    scale_octets(form, scales, sums, rows, octet, OCTET, x->scales, x->sums);
    UNROLLED
    for (size_t i = 0; i < chains; i++) {
        const size_t v = i % LINE_VECTORS, line = i / LINE_VECTORS * order->chain;
        const vu32 groups = EACH_PLACE(vu32, v * VECTOR_BYTES, order->element_at(line, place) / CF_GROUP);

        UNROLLED
        for (size_t r = 0; r < rows_abreast(form); r++)
            add_to(&sums[r].chains[i % 2],
                   dot_chain(order, rows[r].codes + octet * rows[r].octet_bytes, rows[r].octet_bytes, line, v,
                             x),
                   spread(scales[r], groups));
    }
}

INLINE vf32 dot_group(const layout *form, const row_view *row, size_t group, const vu16 x[PARTS])
{
    vu32 sums = pair_products(whole_codes(form, row, group, 0), x[0]);

    UNROLLED
    for (int part = 1; part < PARTS; part++)
        sums += pair_products(whole_codes(form, row, group, part), x[part]);
    return to_floats(sums);
}

INLINE void add_groups(const layout *form, row_sum sums[], const row_view rows[], size_t octet, size_t count,
                       const piece *x)
{
    octet_f32 scales[MOST_ABREAST];

    scale_octets(form, scales, sums, rows, octet, count, x->scales, x->sums);
    READ_FROM_MEMORY(scales);
    UNROLLED
    for (size_t r = 0; r < rows_abreast(form); r++) {
        if (count < OCTET) {
            for (size_t k = 0; k < count; k++)
                add_to(&sums[r].chains[0], dot_group(form, &rows[r], octet * OCTET + k, x->codes[k]),
                       splat(scales[r][k]));
            continue;
        }
        UNROLLED
        for (size_t k = 0; k < OCTET; k++)
            add_to(&sums[r].chains[k % 2], dot_group(form, &rows[r], octet * OCTET + k, x->codes[k]),
                   splat(scales[r][k]));
    }
}

/* Rows that are read side by side ask for memory in the order it lies, from the last of them on. */
INLINE void read_rows_ahead(const layout *form, const row_view rows[], size_t octet, size_t groups)
{
    const size_t step = rows_abreast(form) * rows->octet_bytes;

    read_ahead(rows[rows_abreast(form) - 1].codes + octet * step, step * groups / OCTET);
}

/* `at` is the token's first piece, and its next lie `stride` apart. */
INLINE void sum_rows(const layout *form, row_sum sums[], const row_view rows[], size_t groups,
                     quantised_input x, size_t at, size_t stride)
{
    const size_t octets = groups / OCTET, rest = groups % OCTET;

    for (size_t octet = 0; octet < octets; octet++, at += stride) {
        read_rows_ahead(form, rows, octet, OCTET);
        if (form->bytes)
            add_arranged_octets(form, sums, rows, octet, x.arranged + at);
        else
            add_groups(form, sums, rows, octet, OCTET, x.pieces + at);
    }
    if (rest > 0) {
        read_rows_ahead(form, rows, octets, rest);
        add_groups(form, sums, rows, octets, rest, x.pieces + at);
    }
}

INLINE void add_residuals(const layout *form, row_sum sums[], const row_view rows[], size_t groups,
                          const prepared_input *x, size_t at, size_t stride)
{
    for (size_t octet = 0; octet * OCTET < groups; octet++, at += stride) {
        if (x->refined[at] == 0)
            continue;

        const piece *const residual = &x->residuals.pieces[at];
        UNROLLED
        for (size_t r = 0; r < rows_abreast(form); r++) {
            octet_scales of;

            read_scales(form, &rows[r], octet, cf_min(OCTET, groups - octet * OCTET), &of);
            READ_FROM_MEMORY(of.scales);
            for (unsigned left = x->refined[at]; left != 0; left &= left - 1) {
                const size_t k = (size_t)__builtin_ctz(left);

                add_to(&sums[r].chains[1], dot_group(form, &rows[r], octet * OCTET + k, residual->codes[k]),
                       splat(of.scales[k] * residual->scales[k]));
            }
        }
    }
}

/* Past the last row, it is repeated. */
INLINE void dot_rows(const layout *form, const row_range *rows_to_do)
{
    const row_range range = *rows_to_do;
    const cf_product product = *range.product;
    const cf_payload weights = *product.weights;
    const size_t groups = cf_ceil_div(weights.cols, CF_GROUP);
    float ladders[MOST_ABREAST][CF_RUNGS];

    for (size_t r = range.first; r < range.end; r += rows_abreast(form)) {
        row_view rows[MOST_ABREAST];

        UNROLLED
        for (size_t i = 0; i < rows_abreast(form); i++)
            rows[i] = open_row(form, &weights, cf_min(r + i, range.end - 1), ladders[i], false);
        for (size_t t = 0; t < product.tokens; t++) {
            const bool is_precise = t < product.precise_tokens;
            row_sum sums[MOST_ABREAST] = {0};

            for (int pass = 0; pass <= is_precise; pass++)
                sum_rows(form, sums, rows, groups, pass ? range.x.residuals : range.x.rounded, t,
                         product.tokens);
            if (!is_precise)
                add_residuals(form, sums, rows, groups, &range.x, t, product.tokens);
            UNROLLED
            for (size_t i = 0; i < rows_abreast(form); i++) {
                const octet_f32 total = to_octet(sums[i].chains[0] + sums[i].chains[1]);

                cf_floats(product.out)[t * weights.rows + cf_min(r + i, range.end - 1)] =
                    sum_of_octet(form->has_offsets ? total + sums[i].offsets : total);
            }
        }
    }
}

#endif
