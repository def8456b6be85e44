/* Reading a quantised row through its layout: as floats, or as integers for a batch. */
#ifndef CF_KERNELS_SIMD_ROWS_H
#define CF_KERNELS_SIMD_ROWS_H

#include "kernels/simd/input.h"

/* How much of a row a batched product unpacks at a time. */
enum { SLAB_PIECES = 4, SLAB_ITEMS = SLAB_PIECES * PIECE_ITEMS, SLAB_GROUPS = SLAB_PIECES * OCTET };

typedef struct {
    union {
        _Alignas(CACHE_LINE) float items[SLAB_ITEMS];
        vu16 codes[SLAB_GROUPS][PARTS];
    };
    octet_f32 scales[SLAB_PIECES], offsets[SLAB_PIECES];
} slab;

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

/* A whole octet gets code of its own. Returned by value, the two halves would be copied as one, and stall. */
INLINE void read_scales(const layout *form, const row_view *row, size_t octet, size_t count,
                        octet_scales *scales)
{
    *scales = count == OCTET ? form->scales(row, octet, OCTET) : form->scales(row, octet, count);
}

/* The number in an octet of the groups before `end`, and their scales. */
INLINE size_t open_octet(const layout *form, const row_view *row, size_t octet, size_t end,
                         octet_scales *scales)
{
    const size_t count = cf_min(OCTET, end - octet * OCTET);

    read_ahead(row->codes + octet * row->octet_bytes, row->octet_bytes);
    read_scales(form, row, octet, count, scales);
    return count;
}

INLINE vu16 whole_codes(const layout *form, const row_view *row, size_t group, int part)
{
    const vu16 codes = form->codes(row, group, part);

    return form->factors ? codes * form->factors(row, group, part) : codes;
}

INLINE void decode_group(const layout *form, const row_view *row, size_t group, float scale, float offset,
                         float *out)
{
    vu16 codes[PARTS], factors[PARTS];

    UNROLLED
    for (int part = 0; part < PARTS; part++) {
        codes[part] = form->codes(row, group, part);
        factors[part] = form->factors ? form->factors(row, group, part) : (vu16){0};
    }
    UNROLLED
    for (int i = 0; i < GROUP_VECTORS; i++) {
        const vf32 code = to_floats(widen(codes[i / 2], i % 2));
        const vf32 step = form->factors ? scale * to_floats(widen(factors[i / 2], i % 2)) : splat(scale);
        const vf32 value =
            form->value ? form->value(row, group * CF_GROUP + (size_t)i * LANES, code, step) : code * step;

        store(out + i * LANES, form->has_offsets ? value + offset : value);
    }
}

/* Groups [first, end) of a row, bit for bit. */
INLINE void decode_groups(const layout *form, float *restrict out, const cf_payload *payload, size_t index,
                          size_t first, size_t end)
{
    float ladder[CF_RUNGS];
    const row_view row = open_row(form, payload, index, ladder, true);

    for (size_t group = first; group < end;) {
        const size_t octet = group / OCTET;
        octet_scales of;
        const size_t count = open_octet(form, &row, octet, end, &of);

        for (size_t k = group % OCTET; k < count; k++, group++, out += CF_GROUP)
            decode_group(form, &row, group, of.scales[k], of.offsets[k], out);
    }
}

/* The integers and scales of a row's groups from an octet's first up to `end`. */
INLINE void unpack_groups(const layout *form, slab *restrict out, const cf_payload *payload, size_t index,
                          size_t first_octet, size_t end)
{
    float ladder[CF_RUNGS];
    const row_view row = open_row(form, payload, index, ladder, false);

    for (size_t i = 0; (first_octet + i) * OCTET < end; i++) {
        octet_scales of;
        const size_t count = open_octet(form, &row, first_octet + i, end, &of);

        out->scales[i] = of.scales;
        out->offsets[i] = of.offsets;
        for (size_t k = 0; k < count; k++) {
            UNROLLED
            for (int part = 0; part < PARTS; part++)
                out->codes[i * OCTET + k][part] =
                    whole_codes(form, &row, (first_octet + i) * OCTET + k, part);
        }
    }
}

#endif
