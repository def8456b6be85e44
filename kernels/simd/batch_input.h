/* A batch's activations. Against quantised weights they are rounded to 16 bits, and one rule says where that
 * is not enough. Against others they stay floats. */
#ifndef CF_KERNELS_SIMD_BATCH_INPUT_H
#define CF_KERNELS_SIMD_BATCH_INPUT_H

#include "kernels/simd/input.h"

/* An item is four bytes: one float, or as many digits as fit. Sixteen bits make DIGITS digits. */
enum { PIECE_ITEMS = OCTET_COLUMNS / 2, DIGITS = 2 / DIGIT_BYTES, GROUP_ITEMS = CF_GROUP * DIGIT_BYTES / 4 };

/* Where additions have pipes of their own, the top digits of each two items are multiplied by Winograd's
 * identity: a * v + b * w = (a + w) * (b + v) - a * b - v * w The last two terms are known beforehand. The
 * sums must fit in bytes, and 128 is added to make a + w unsigned. */
static bool pairs_digits(const layout *form)
{
    return DIGITS == 2 && form->top < 32 && has_spare_adders();
}

/* A stretch of one token's activations: an octet, if they are integers. */
typedef struct {
    union {
        _Alignas(CACHE_LINE) float items[PIECE_ITEMS];
        /* Each four codes are two items: their low bytes and their high ones, or else the even codes and the
         * odd. */
        vu16 codes[OCTET][PARTS];
    };
    float steps[OCTET];
    uint32_t starts[2 * OCTET]; /* for each span: what the weights' zero points, and pairing, take away */
    float sums[2 * OCTET];      /* and the sum of its values, for weights that have offsets */
} piece;

enum { PIECE_STRIDE = sizeof(piece) / sizeof(float) };

/* A bit for each group of a piece. */
typedef uint8_t group_set;

/* The rule: a group's rounding step must be at most this share of what sets its token apart from each of the
 * CF_SMALL_BATCH before it. Where it is more, what rounding took away is multiplied too, as one more digit.
 *
 * A model reads in a token how it differs from the others, so that is what errors must be small against. The
 * rule is broken by a group with an outlier, and by every group of a token that repeats another or that has
 * too few before it. Those are the tokens that become sinks for attention, and magnify errors a hundredfold.
 */
#define COARSEST_STEP (24.0f / INT16_MAX)

/* How much an activation usually differs from the nearest of those tokens': the geometric mean, which a few
 * outliers do not move. The mean of floats' bits is that of their logarithms. Zeros, as masks leave, do not
 * count. */
static float least_change(const input_row *row)
{
    vf32 bits[CF_SMALL_BATCH] = {0}, count = {0};
    float least = INFINITY;

    for (size_t group = 0; group * CF_GROUP < row->cols; group++) {
        const input_group x = load_group(row, group);

        UNROLLED
        for (size_t back = 0; back < CF_SMALL_BATCH; back++) {
            const input_group before = load_group(
                &(input_row){row->values - (back + 1) * row->cols, row->cols, row->column_factors}, group);

            UNROLLED
            for (size_t i = 0; i < GROUP_VECTORS; i++) {
                const vu32 is_zero = (vu32)(x.vectors[i] == 0);

                bits[back] +=
                    zero_where(is_zero, to_floats((vu32)magnitude(x.vectors[i] - before.vectors[i])));
                if (back == 0)
                    count += zero_where(is_zero, splat(1));
            }
        }
    }
    for (size_t back = 0; back < CF_SMALL_BATCH; back++)
        least = fminf(least, sum_of_lanes(bits[back]));
    return cf_f32_from_bits((uint32_t)(least / fmaxf(sum_of_lanes(count), 1)));
}

/* The items of a vector of codes. */
INLINE vu32 to_items(vu16 codes)
{
    if (DIGITS == 1)
        return (vu32)pick((vu8)codes,
                          (vu16)EACH_PLACE(vu8, 0, (place & 9) + (place & 2) * 2 + (place & 4) / 2));
    /* A low byte that reads as negative has borrowed from the high one. */
    return (vu32)pick((vu8)((codes + 0x80) ^ 0x80),
                      (vu16)EACH_PLACE(vu8, 0, (place & 8) + place % 4 * 2 + place / 4 % 2));
}

/* Makes a group's top digits ready for pairing, and takes their products from the starts of its spans. */
INLINE vu32 pair_items(vu32 items, uint32_t *starts, size_t spans, size_t top_digit)
{
    const vu32 lifted = items ^ EACH_PLACE(vu32, 0, place / 4 % 4 == top_digit ? 0x80808080 : 0);
    const vu16 partners =
        pick((vu8)items, (vu16)EACH_PLACE(vu8, 0, place / 4 % 4 == top_digit ? place % 16 + 8 : 0x80));
    const vf32 products = to_floats(add_item_products((vu32){0}, lifted, (vu32)partners));

    for (size_t i = 0; i < spans; i++)
        starts[i] -= (uint32_t)(int32_t)sum_of_lanes(zero_where(
                         EACH_PLACE(vu32, 0, place / 32 == i || spans == 1 ? 0 : UINT32_MAX), products))
                     << 8 * top_digit;
    return lifted;
}

typedef struct {
    size_t spans; /* in a group */
    int zero_point;
    int room; /* that the top digit leaves for a weight's code; 0 unless they are paired */
} rounding;

/* Rounds group k to so many digits, adds to the sums of its spans, and gives what is left of it. */
INLINE input_group store_group(piece *out, float *sums, size_t k, rounding how, input_group x, float peak,
                               size_t digits)
{
    const int top_digit = DIGITS == 1 ? INT16_MAX : INT8_MAX - how.room;
    const size_t spans = how.spans;
    vu32 codes[GROUP_VECTORS];
    input_group whole;
    float totals[2] = {0};
    uint32_t starts[2];

    const float step = out->steps[k] =
        round_group(codes, x, peak, (float)(digits == 2 ? top_digit * 256 + INT8_MAX : top_digit));
    UNROLLED
    for (size_t i = 0; i < GROUP_VECTORS; i++) {
        whole.vectors[i] = to_floats(codes[i]);
        add_to(&x.vectors[i], whole.vectors[i], splat(-step));
    }
    sum_spans(totals, whole, spans);
    for (size_t i = 0; i < spans; i++) {
        starts[i] = to_integers(splat(-totals[i]))[0] * (uint32_t)how.zero_point; /* a NaN overflows a cast */
        sums[k * spans + i] += totals[i] * step;
    }
    UNROLLED
    for (int part = 0; part < PARTS; part++) {
        const vu32 items = to_items(narrow(codes[2 * part], codes[2 * part + 1]));

        out->codes[k][part] =
            (vu16)(DIGITS == 2 && how.room ? pair_items(items, starts, spans, digits - 1) : items);
    }
    for (size_t i = 0; i < spans; i++)
        out->starts[k * spans + i] = starts[i];
    return x;
}

/* Rounds an octet, and then the residual of each group whose step is over a limit. Gives those groups. */
INLINE group_set round_spans(piece *restrict rounded, piece *restrict residual, rounding how,
                             const input_row *row, size_t octet, float limit)
{
    const size_t count = cf_min(OCTET, cf_ceil_div(row->cols, CF_GROUP) - octet * OCTET);
    input_group rest[OCTET];
    group_set refined = 0;
    float peaks[OCTET], sums[2 * OCTET] = {0};

    for (size_t k = 0; k < count; k++) /* apart, so that no group waits for its own */
        peaks[k] = peak_of(load_group(row, octet * OCTET + k));
    for (size_t k = 0; k < count; k++) {
        rest[k] = store_group(rounded, sums, k, how, load_group(row, octet * OCTET + k), peaks[k], DIGITS);
        refined |= (group_set)((rounded->steps[k] > limit) << k);
    }
    for (unsigned left = refined; left != 0; left &= left - 1) {
        const size_t k = (size_t)__builtin_ctz(left);

        store_group(residual, sums, k, how, rest[k], peak_of(rest[k]), 1);
    }
    memcpy(rounded->sums, sums, sizeof sums);
    return refined;
}

static group_set round_octet(piece *rounded, piece *residual, const layout *form, const input_row *row,
                             size_t octet, float limit)
{
    rounding how = {1, form->zero_point, pairs_digits(form) ? form->top : 0};

    if (!form->is_halved)
        return round_spans(rounded, residual, how, row, octet, limit);
    how.spans = 2;
    return round_spans(rounded, residual, how, row, octet, limit);
}

#endif
