/* Reading a quantised row through its layout: as floats, or as bytes for a product. */
#ifndef CF_KERNELS_SIMD_ROWS_H
#define CF_KERNELS_SIMD_ROWS_H

#include "kernels/simd/layout.h"

enum { GROUP_VECTORS = CF_GROUP / LANES };

/* A ladder's scales from their closed form, 2^(lo + rung * step). They differ from cf_ladder's by rounding,
 * which a product can bear, and spare it 31 multiplications that each wait for the last. */
INLINE void estimate_ladder(row_view *row, float lo, float step)
{
    /* The near rungs, then the far ones. */
    static const float rungs[2 * OCTET] = {0, 1, 2, 3, 4, 5, 6, 7, 0, 8, 16, 24},
                                 is_near[2 * OCTET] = {1, 1, 1, 1, 1, 1, 1, 1};
    float powers[2 * OCTET];

    UNROLLED
    for (size_t i = 0; i < CF_COUNT(powers); i += LANES)
        store(powers + i,
              two_to_the_power(multiply_add(load(rungs + i), splat(step), load(is_near + i) * lo)));
    memcpy(&row->near_rungs, powers, sizeof row->near_rungs);
    memcpy(&row->far_rungs, powers + OCTET, sizeof row->far_rungs);
}

INLINE row_view open_row(const layout *form, const cf_payload *payload, size_t index, float ladder[CF_RUNGS],
                         bool is_exact)
{
    row_view row = form->open(payload, index);

    if (!form->has_ladder)
        return row;

    const octet_f32 parameters = gather_f16(row.scales, 2, 2);
    const float lo = parameters[0], step = parameters[1];

    /* Within these bounds no factor of an estimate leaves the range of f32. */
    if (is_exact || __builtin_expect(!(fabsf(lo) < 60 && fabsf(step) < 2), 0)) {
        cf_ladder(ladder, payload->dtype, row.scales);
        row.ladder = ladder;
    } else {
        estimate_ladder(&row, lo - (float)form->first_rung * step, step);
    }
    return row;
}

/* The scales of an octet's spans, then any offsets. */
INLINE void read_numbers(const layout *form, octet_f32 numbers[4], const row_view *row, size_t octet,
                         size_t count)
{
    const octet_scales of = form->scales(row, octet, count);

    UNROLLED
    for (size_t i = 0; i < spans_in_group(form); i++) {
        numbers[i] = of.scales[i];
        if (form->has_offsets)
            numbers[spans_in_group(form) + i] = of.offsets[i];
    }
}

INLINE vu16 signed_codes(const layout *form, const row_view *row, size_t group, int part)
{
    const vu16 codes = form->codes(row, group, part);

    /* A level is picked into the high byte, so that the shift keeps its sign. */
    return form->levels ? (vu16)((vi16)pick(window((const uint8_t *)form->levels), codes << 8) >> 8) : codes;
}

INLINE void decode_group(const layout *form, const row_view *row, size_t group, const float *numbers,
                         float *out)
{
    vu16 codes[PARTS];

    UNROLLED
    for (int part = 0; part < PARTS; part++)
        codes[part] = signed_codes(form, row, group, part);
    UNROLLED
    for (int i = 0; i < GROUP_VECTORS; i++) {
        const size_t span =
            (group % OCTET * GROUP_VECTORS + (size_t)i) * spans_in_group(form) / GROUP_VECTORS;
        const vf32 code = to_floats(widen(codes[i / 2], i % 2)), step = splat(numbers[span]);
        const vf32 value =
            form->value ? form->value(row, group * CF_GROUP + (size_t)i * LANES, code, step) : code * step;

        store(out + i * LANES,
              form->has_offsets ? value + numbers[OCTET * spans_in_group(form) + span] : value);
    }
}

/* Groups [first, end) of a row, bit for bit. */
INLINE void decode_groups(const layout *form, float *restrict out, const cf_payload *payload, size_t index,
                          size_t first, size_t end)
{
    float ladder[CF_RUNGS];
    const row_view row = open_row(form, payload, index, ladder, true);

    for (size_t group = first; group < end;) {
        const size_t octet = group / OCTET, count = cf_min(OCTET, end - octet * OCTET);
        octet_f32 numbers[4];

        read_ahead(row.codes + octet * row.octet_bytes, row.octet_bytes);
        if (count == OCTET && group % OCTET == 0) { /* in which every shift and place is a constant */
            read_numbers(form, numbers, &row, octet, OCTET);
            READ_FROM_MEMORY(numbers);
            UNROLLED
            for (size_t k = 0; k < OCTET; k++)
                decode_group(form, &row, octet * OCTET + k, (const float *)numbers, out + k * CF_GROUP);
            group += OCTET;
            out += OCTET * CF_GROUP;
            continue;
        }
        read_numbers(form, numbers, &row, octet, count);
        for (; group < octet * OCTET + count; group++, out += CF_GROUP)
            decode_group(form, &row, group, (const float *)numbers, out);
    }
}

/* How many groups a product reads of each row. */
INLINE size_t groups_of(const layout *form, size_t cols)
{
    return form->has_whole_octets ? cf_ceil_div(cols, OCTET * CF_GROUP) * OCTET : cf_ceil_div(cols, CF_GROUP);
}

/* The order of an octet of so many groups. A batch needs each quad to be four neighbours. */
INLINE const byte_order *order_of(const layout *form, size_t count, bool is_for_batch)
{
    return form->order && count == OCTET && (form->order->stride == 1 || !is_for_batch) ? form->order
                                                                                        : &by_eights;
}

/* Vector v of a line: the codes plus their zero point. Past the last of `count` groups, that one is repeated.
 */
INLINE vu8 line_bytes(const layout *form, const byte_order *order, const row_view *row, size_t octet,
                      size_t count, size_t line, size_t v)
{
    const size_t first = octet * OCTET + 2 * line, second = first + (2 * line + 1 < count);

    if (order != form->order)
        return pack_by_eights(signed_codes(form, row, first, (int)v) + form->zero_point,
                              signed_codes(form, row, second, (int)v) + form->zero_point);

    const vu8 bytes =
        form->bytes(row->codes + octet * row->octet_bytes, row->octet_bytes, line, v * VECTOR_BYTES);
    return form->levels ? (vu8)pick(window((const uint8_t *)form->levels) + form->zero_point, (vu16)bytes)
                        : bytes;
}

/* An octet of a row, for a batch. */
typedef struct {
    _Alignas(CACHE_LINE) vu8 lines[LINES][LINE_VECTORS];
    octet_f32 numbers[4]; /* as read_numbers gives them */
} unpacked_octet;

INLINE void unpack_octet(const layout *form, const byte_order *order, unpacked_octet *restrict out,
                         const row_view *row, size_t octet, size_t count)
{
    vu8 bytes[LINES * LINE_VECTORS];
    octet_f32 numbers[4];

    /* All is read first, since the lines share loads that a store would part. */
    read_numbers(form, numbers, row, octet, count);
    UNROLLED
    for (size_t i = 0; i < CF_COUNT(bytes); i++)
        bytes[i] = 2 * (i / LINE_VECTORS) < count
                       ? line_bytes(form, order, row, octet, count, i / LINE_VECTORS, i % LINE_VECTORS)
                       : (vu8){0};
    UNROLLED
    for (size_t i = 0; i < CF_COUNT(bytes); i++)
        out->lines[i / LINE_VECTORS][i % LINE_VECTORS] = bytes[i];
    UNROLLED
    for (size_t i = 0; i < spans_in_group(form) << form->has_offsets; i++)
        out->numbers[i] = form->doubles_codes ? numbers[i] / 2 : numbers[i];
    prefetch(row->codes + (octet + 1) * row->octet_bytes + CACHE_LINE, row->octet_bytes);
}

/* One octet of LANES rows. Past the row before `end`, that one is repeated. */
INLINE void unpack_rows(const layout *form, unpacked_octet *restrict out, const cf_payload *payload,
                        size_t first, size_t end, size_t octet)
{
    const cf_payload weights = *payload;
    const size_t left = groups_of(form, weights.cols) - octet * OCTET;
    float ladder[CF_RUNGS];

    for (size_t i = 0; i < LANES; i++) {
        const row_view row = open_row(form, &weights, cf_min(first + i, end - 1), ladder, false);

        if (form->has_whole_octets || left >= OCTET)
            unpack_octet(form, order_of(form, OCTET, true), out + i, &row, octet, OCTET);
        else
            unpack_octet(form, &by_eights, out + i, &row, octet, left);
    }
}

#endif
