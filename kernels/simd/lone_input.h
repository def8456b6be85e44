/* A lone token's activations: 24-bit integers, which is about what floats hold, in the order of the weights'
 * bytes. */
#ifndef CF_KERNELS_SIMD_LONE_INPUT_H
#define CF_KERNELS_SIMD_LONE_INPUT_H

#include "kernels/simd/input.h"

/* For codes that are too large for add_byte_products: each number over 2^24, by its place in its quad. */
typedef struct {
    vf32 places[4];
} wide_vector;

typedef struct {
    octet_f32 steps[2], sums[2]; /* of each span */
    union {
        _Alignas(CACHE_LINE) split_vector codes[LINE_VECTORS][LINES];
        wide_vector wide_codes[LINE_VECTORS][DIGIT_BYTES == 2 ? LINES : 1];
    };
    vu32 starts[LINES][LINE_VECTORS]; /* for each chain: what its zero points take away */
} arranged_octet;

/* How many lines' products are added as integers. */
INLINE size_t chain_of(const layout *form, const byte_order *order)
{
    return form->is_halved ? 1 : order->chain;
}

INLINE bool is_wide(const layout *form, size_t chain)
{
    return DIGIT_BYTES == 2 && chain * form->top >= 64;
}

/* Each code, less 128, goes to the top of its quad's lane and is multiplied as a float. */
INLINE vf32 wide_products(vu8 codes, const wide_vector *x)
{
    const vu8 bytes = codes ^ 0x80;
    vf32 sums = to_floats((vu32)bytes & 0xff000000) * x->places[3];

    UNROLLED
    for (size_t i = 0; i < 3; i++) {
        const vu16 code = pick(bytes, (vu16)EACH_PLACE(vu32, 0, (place % 16 + i) << 24 | 0x808080));

        sums = multiply_add(to_floats((vu32)code), x->places[i], sums);
    }
    return sums;
}

INLINE wide_vector widen_numbers(const uint32_t *at)
{
    wide_vector x;

    UNROLLED
    for (size_t i = 0; i < 4; i++)
        x.places[i] = to_floats(EACH_PLACE(vu32, 0, at[place + i])) * 0x1p-24f;
    return x;
}

/* What a product must still take from each byte. */
INLINE int zero_point_left(const layout *form, size_t chain)
{
    return form->zero_point - (is_wide(form, chain) ? 128 : 0);
}

/* One byte of each number in four vectors. */
INLINE vu8 low_bytes(const vu32 numbers[4], int shift)
{
    vu8 bytes;

    UNROLLED
    for (size_t i = 0; i < 4; i++) {
        typedef uint8_t lane_bytes __attribute__((vector_size(LANES)));
        const lane_bytes part = __builtin_convertvector(numbers[i] >> shift, lane_bytes);

        memcpy((uint8_t *)&bytes + i * LANES, &part, LANES);
    }
    return bytes;
}

/* With 128 added to each byte they are unsigned, and so borrow nothing from one another. */
INLINE split_vector split_numbers(const uint32_t *at)
{
    vu32 numbers[4];

    UNROLLED
    for (size_t i = 0; i < 4; i++)
        numbers[i] = ((vu32)load(at + i * LANES) + 0x808080) ^ 0x808080;
    return (split_vector){low_bytes(numbers, 16), low_bytes(numbers, 8), low_bytes(numbers, 0)};
}

static void arrange_octet(arranged_octet *restrict out, const layout *form, const input_row *row,
                          size_t octet)
{
    const byte_order *const order =
        order_of(form, cf_min(OCTET, groups_of(form, row->cols) - octet * OCTET), false);
    const size_t chain = chain_of(form, order), spans = spans_in_group(form);
    /* No chain's sum may pass 31 bits, even after this is rounded. */
    const float largest =
        0.999f *
        (float)cf_min(LARGEST_SPLIT,
                      INT32_MAX / (4 * chain * cf_max(form->zero_point, form->top - form->zero_point)));
    _Alignas(CACHE_LINE) uint32_t natural[OCTET_COLUMNS], line_codes[LINES][CACHE_LINE];

    for (size_t k = 0; k < OCTET; k++) {
        const input_group x = load_group(row, octet * OCTET + k);
        vu32 codes[GROUP_VECTORS];
        float *const steps = (float *)out->steps + k * spans;

        steps[0] = steps[spans - 1] =
            round_group(codes, x, peak_of(x), largest) * (form->doubles_codes ? 0.5f : 1);
        memcpy(natural + k * CF_GROUP, codes, sizeof codes);
        if (form->has_offsets)
            sum_spans((float *)out->sums + k * spans, x, spans);
    }
    for (size_t line = 0; line < LINES; line++) {
        for (size_t quad = 0; quad < LINE_QUADS; quad++) {
            const uint32_t *const from = natural + order->firsts[line][quad];
            const size_t s = order->stride;

            memcpy(line_codes[line] + 4 * quad,
                   s == 1 ? from : (uint32_t[]){from[0], from[s], from[2 * s], from[3 * s]}, 16);
        }
    }

    const vu8 ones = 1 + (vu8){0};
    for (size_t v = 0; v < LINE_VECTORS; v++) {
        for (size_t line = 0, i = 0; line < LINES; i++) {
            vu32 sum = {0};

            for (const size_t end = line + chain; line < end; line++) {
                const uint32_t *const numbers = line_codes[line] + v * VECTOR_BYTES;
                const split_vector split = split_numbers(numbers);

                if (is_wide(form, chain))
                    out->wide_codes[v][line] = widen_numbers(numbers);
                else
                    out->codes[v][line] = split;
                sum = add_byte_products(sum, &ones, &split, 1);
            }
            out->starts[i][v] = -sum * (uint32_t)zero_point_left(form, chain);
        }
    }
}

#endif
