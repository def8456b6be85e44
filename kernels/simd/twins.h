/* One row for each dtype. The three loops below are compiled anew around each layout. */
#ifndef CF_KERNELS_SIMD_TWINS_H
#define CF_KERNELS_SIMD_TWINS_H

#include "kernels/simd/cmf_layouts.h"
#include "kernels/simd/input.h"
#include "kernels/simd/p64_layouts.h"

/* How much of a row a batched product unpacks at a time. */
enum { SLAB_PIECES = 4, SLAB_ITEMS = SLAB_PIECES * PIECE_ITEMS, SLAB_GROUPS = SLAB_PIECES * OCTET };

typedef struct {
    union {
        _Alignas(CACHE_LINE) float items[SLAB_ITEMS];
        vu16 codes[SLAB_GROUPS][PARTS];
    };
    octet_f32 scales[SLAB_PIECES], offsets[SLAB_PIECES];
} slab;

/* A product's rows, for the few tokens whose pieces lie side by side in `pieces`. */
typedef struct {
    const cf_product *product;
    const piece *pieces;
    size_t first, end;
} row_range;

/* Keeps the compiler from shuffling lanes out of a register when loading them costs nothing. */
#define READ_FROM_MEMORY(variable) __asm__("" : "+m"(variable))

INLINE row_view open_row(const layout *form, const cf_payload *payload, size_t index, float ladder[CF_RUNGS],
                         bool is_exact)
{
    row_view row = form->open(payload, index);

    if (form->has_ladder && is_exact)
        cf_ladder(ladder, payload->dtype, row.scales);
    else if (form->has_ladder)
        estimate_ladder(ladder, payload->dtype, row.scales);
    row.ladder = ladder;
    return row;
}

/* The number in an octet of the groups before `end`, and their scales. */
INLINE size_t open_octet(const layout *form, const row_view *row, size_t octet, size_t end,
                         octet_scales *scales)
{
    const size_t count = cf_min(OCTET, end - octet * OCTET);

    read_ahead(row->codes + octet * row->octet_bytes, row->octet_bytes);
    *scales = count == OCTET ? form->scales(row, octet, OCTET) : form->scales(row, octet, count);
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

INLINE vf32 dot_group(const layout *form, const row_view *row, size_t group, const vu16 x[PARTS])
{
    vu32 sums = pair_products(whole_codes(form, row, group, 0), x[0]);

    UNROLLED
    for (int part = 1; part < PARTS; part++)
        sums += pair_products(whole_codes(form, row, group, part), x[part]);
    return to_floats(sums);
}

/* Adds the bundle that starts at an octet's k-th group. Nibbles are taken where they lie, and x is arranged
 * to suit, which halves the work. The zero point is left to the caller. */
INLINE vf32 add_bundle(const layout *form, vf32 sum, const row_view *row, size_t octet, int k, const piece *x,
                       octet_f32 s)
{
    const bool is_paired = form->nibbles == NIBBLES_BY_GROUPS;
    const size_t stride = is_paired ? 16 : row->octet_bytes / OCTET;
    const vu16 nibbles = load_bundle(row->codes + octet * row->octet_bytes + (size_t)k * stride, stride);
    const vu16 *const partners = (const vu16 *)x->codes + (ptrdiff_t)k * PARTS;
    const vu32 low =
        add_pair_products(pair_products(nibbles & 15, partners[0]), nibbles >> 8 & 15, partners[2]);
    const vu32 high =
        add_pair_products(pair_products(nibbles >> 4 & 15, partners[1]), nibbles >> 12, partners[3]);

    if (!is_paired)
        return multiply_add(to_floats(low + high), spread_over_bundle(s, k), sum);

    const octet_f32 even = {s[0], s[0], s[2], s[2], s[4], s[4], s[6], s[6]};
    const octet_f32 odd = {s[1], s[1], s[3], s[3], s[5], s[5], s[7], s[7]};
    return sum + multiply_add(to_floats(low), spread_over_bundle(even, k),
                              to_floats(high) * spread_over_bundle(odd, k));
}

INLINE float dot_row(const layout *form, const row_view *row, size_t groups, const piece *x, size_t stride)
{
    vf32 sums[2] = {{0}};
    octet_f32 shifts = {0};

    for (size_t octet = 0; octet * OCTET < groups; octet++, x += stride) {
        octet_scales of;
        const size_t first = octet * OCTET, count = open_octet(form, row, octet, groups, &of);
        octet_f32 scales = of.scales * x->scales;

        if (form->has_offsets)
            shifts += of.offsets * x->sums;
        if (count == OCTET && form->nibbles) {
            if (form->zero_point != 0)
                shifts += of.scales * x->sums;
            UNROLLED
            for (int k = 0; k < OCTET; k += BUNDLE)
                sums[k / BUNDLE % 2] = add_bundle(form, sums[k / BUNDLE % 2], row, octet, k, x, scales);
            continue;
        }
        READ_FROM_MEMORY(scales);
        if (count == OCTET) {
            UNROLLED
            for (size_t k = 0; k < OCTET; k++)
                sums[k % 2] =
                    multiply_add(dot_group(form, row, first + k, x->codes[k]), splat(scales[k]), sums[k % 2]);
        } else {
            for (size_t k = 0; k < count; k++)
                sums[0] =
                    multiply_add(dot_group(form, row, first + k, x->codes[k]), splat(scales[k]), sums[0]);
        }
    }

    if (form->zero_point != 0)
        shifts *= -form->zero_point;
    return sum_of_octet(form->has_offsets || form->nibbles ? to_octet(sums[0] + sums[1]) + shifts
                                                           : to_octet(sums[0] + sums[1]));
}

INLINE void dot_rows(const layout *form, const row_range *range)
{
    const cf_product product = *range->product;
    const cf_payload weights = *product.weights;
    float ladder[CF_RUNGS];

    for (size_t r = range->first; r < range->end; r++) {
        const row_view row = open_row(form, &weights, r, ladder, false);

        for (size_t t = 0; t < product.tokens; t++)
            product.out[t * weights.rows + r] =
                dot_row(form, &row, cf_ceil_div(weights.cols, CF_GROUP), range->pieces + t, product.tokens);
    }
}

typedef struct {
    const layout *layout;
    void (*decode)(float *out, const cf_payload *payload, size_t row, size_t first, size_t end);
    void (*unpack)(slab *out, const cf_payload *payload, size_t row, size_t first_octet, size_t end);
    void (*dot)(const row_range *range);
} quantised_loops;

#define QUANTISED(name)                                                                                      \
    static void decode_##name(float *out, const cf_payload *payload, size_t row, size_t first, size_t end)   \
    {                                                                                                        \
        decode_groups(&(name), out, payload, row, first, end);                                               \
    }                                                                                                        \
    static void unpack_##name(slab *out, const cf_payload *payload, size_t row, size_t first, size_t end)    \
    {                                                                                                        \
        unpack_groups(&(name), out, payload, row, first, end);                                               \
    }                                                                                                        \
    static void dot_##name(const row_range *range)                                                           \
    {                                                                                                        \
        dot_rows(&(name), range);                                                                            \
    }                                                                                                        \
    static const quantised_loops name##_loops = {&(name), decode_##name, unpack_##name, dot_##name};

QUANTISED(q8_row)
QUANTISED(q8_2f)
QUANTISED(q4_block)
QUANTISED(q4_tiled)
QUANTISED(vbit)
QUANTISED(q1)
QUANTISED(q1t)
QUANTISED(q4tp)
QUANTISED(q2tp)
QUANTISED(q4_0)
QUANTISED(q4_1)
QUANTISED(q5_0)
QUANTISED(q5_1)
QUANTISED(q8_0)
QUANTISED(q4_k)
QUANTISED(q5_k)
QUANTISED(q6_k)
QUANTISED(q4_k_soa)
QUANTISED(ternary)

/* Dtypes that store each value by itself need only a loader. */
typedef struct {
    cf_decoder *decode;
    float (*dot)(const cf_payload *payload, size_t row, const float *x);
} plain_loops;

INLINE vf32 load_u8(const uint8_t *at)
{
    const vu8 bytes = LANES == 4 ? window_of_4(at) : LANES == 8 ? window_of_8(at) : window(at);

    return to_floats((vu32)pick(bytes, (vu16)(widen(elements_of(0), 0) | 0x80808000)));
}

INLINE void decode_plain(float_loader *loader, size_t item_size, float *out, const uint8_t *items,
                         size_t count)
{
    const size_t whole = count / CF_GROUP * CF_GROUP;

    for (size_t i = 0; i < whole; i += CF_GROUP) {
        read_ahead(items + i * item_size, CF_GROUP * item_size);
        UNROLLED
        for (size_t k = 0; k < CF_GROUP; k += LANES)
            store(out + i + k, loader(items + (i + k) * item_size));
    }
    for (size_t i = whole; i < count; i += LANES)
        store_some(out + i, load_some_as(loader, item_size, items + i * item_size, count - i), count - i);
}

#define PLAIN(name, size)                                                                                    \
    static void decode_##name(float *out, const cf_payload *payload, uint64_t first, uint64_t count)         \
    {                                                                                                        \
        decode_plain(load_##name, size, out, payload->data + first * (size), count);                         \
    }                                                                                                        \
    static float dot_##name(const cf_payload *payload, size_t row, const float *x)                           \
    {                                                                                                        \
        return dot_streamed(load_##name, size, payload->data + row * payload->cols * (size), x,              \
                            payload->cols);                                                                  \
    }                                                                                                        \
    static const plain_loops name##_loops = {decode_##name, dot_##name};

PLAIN(f32, 4)
PLAIN(f16, 2)
PLAIN(bf16, 2)
PLAIN(u8, 1)

typedef struct {
    const cf_dtype *dtype;
    const plain_loops *plain;
    const quantised_loops *quantised;
    cf_decoder *overlay; /* replaces a few of the decoded values */
} twin;

static const twin twins[] = {
    {&cmf_f32, .plain = &f32_loops},
    {&cmf_f16, .plain = &f16_loops},
    {&cmf_bf16, .plain = &bf16_loops},
    {&cmf_u8, .plain = &u8_loops},
    {&cmf_q8_row, .quantised = &q8_row_loops},
    {&cmf_q8_2f, .quantised = &q8_2f_loops},
    {&cmf_q4_block, .quantised = &q4_block_loops},
    {&cmf_q4_tiled, .quantised = &q4_tiled_loops},
    {&cmf_vbit, .quantised = &vbit_loops},
    {&cmf_vbit_ro, .quantised = &vbit_loops},
    {&cmf_q1, .quantised = &q1_loops},
    {&cmf_q1s, .quantised = &q1_loops, .overlay = cf_q1s_overlay},
    {&cmf_q1t, .quantised = &q1t_loops, .overlay = cf_q1t_overlay},
    {&cmf_q4tp, .quantised = &q4tp_loops},
    {&cmf_q2tp, .quantised = &q2tp_loops},
    {&p64_f32, .plain = &f32_loops},
    {&p64_f16, .plain = &f16_loops},
    {&p64_bf16, .plain = &bf16_loops},
    {&p64_q4_0, .quantised = &q4_0_loops},
    {&p64_q4_1, .quantised = &q4_1_loops},
    {&p64_q5_0, .quantised = &q5_0_loops},
    {&p64_q5_1, .quantised = &q5_1_loops},
    {&p64_q8_0, .quantised = &q8_0_loops},
    {&p64_q4_k, .quantised = &q4_k_loops},
    {&p64_q5_k, .quantised = &q5_k_loops},
    {&p64_q6_k, .quantised = &q6_k_loops},
    {&p64_q4_k_soa, .quantised = &q4_k_soa_loops},
    {&p64_ternary, .quantised = &ternary_loops},
};

/* A row with no loops if the dtype has none. */
static twin twin_of(const cf_dtype *dtype)
{
    for (size_t i = 0; i < CF_COUNT(twins); i++)
        if (twins[i].dtype == dtype)
            return twins[i];
    return (twin){.dtype = dtype};
}

static bool has_twin(const cf_dtype *dtype)
{
    const twin row = twin_of(dtype);

    return row.plain || row.quantised;
}

#endif
