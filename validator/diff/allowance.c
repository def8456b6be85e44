#include "validator/diff/allowance.h"

#include "base/wide.h"
#include "validator/diff/bounds.h"
#include "validator/diff/values.h"

#include <math.h>

/* Encoders disagree on what to do with a scale below the least normal f16. */
static const float disputed_step = 0x1.1p-14f;
/* A dtype's bound depends on the source's values. If neither tensor is the source, we have only estimates. */
static const float unseen_source_margin = 1.25f;

/* Under three bits a weight, values say little about the source's, and a bound on each says little too.
 * GGML's blocks are the exception: they are rounded to the nearest level, so their bounds are tight. */
static bool is_coarse(const cf_view *view)
{
    const cf_dtype *const dtype = cf_view_dtype(view);
    return dtype->shape != CF_SHAPE_ROWS && dtype->block_bytes > 0 &&
           8 * dtype->block_bytes < 3 * dtype->block_elements;
}

bool cf_counts_as_quantised(const cf_tensor_pair *pair, size_t side)
{
    return cf_view_dtype(side == 0 ? pair->a : pair->b)->is_quantised &&
           (pair->kinship == CF_ANY_KIN || pair->kinship == (side == 0 ? CF_A_FROM_B : CF_B_FROM_A));
}

bool cf_is_rough(const cf_tensor_pair *pair, size_t side)
{
    return is_coarse(side == 0 ? pair->a : pair->b) && cf_counts_as_quantised(pair, side);
}

bool cf_has_ternary(const cf_tensor_pair *pair)
{
    return cf_view_dtype(pair->a) == &p64_ternary || cf_view_dtype(pair->b) == &p64_ternary;
}

static double bytes_per_value(const cf_view *view)
{
    return (double)view->stored->payload.size / (double)cf_tensor_elements(view->stored);
}

size_t cf_coarser_side(const cf_tensor_pair *pair)
{
    if (cf_counts_as_quantised(pair, 0) != cf_counts_as_quantised(pair, 1))
        return cf_counts_as_quantised(pair, 1);
    if (is_coarse(pair->a) != is_coarse(pair->b))
        return is_coarse(pair->b);
    return bytes_per_value(pair->b) <= bytes_per_value(pair->a);
}

/* A float's bound is a share of its magnitude, but no less than its finest step. */
static void allow_rounding(const cf_ops *ops, const cf_view *view, float *share, float *least)
{
    float bounds[2];

    if (cf_view_dtype(view)->is_quantised ||
        !cf_error_bounds(ops, bounds, &view->stored->payload, (const float[]){1, 0}, 0, 2, &p64_f32))
        return;
    *share += bounds[0];
    *least += bounds[1];
}

static float margin_for_unseen_source(const cf_tensor_pair *pair)
{
    const bool are_both_quantised = cf_counts_as_quantised(pair, 0) && cf_counts_as_quantised(pair, 1);

    /* P64 makes ternary weights from a GGUF that is, as a rule, quantised already. */
    if (pair->kinship != CF_ANY_KIN || !(are_both_quantised || cf_has_ternary(pair)))
        return 1;
    return is_coarse(pair->a) || is_coarse(pair->b) ? 4 : unseen_source_margin;
}

cf_bounds cf_pair_allowance(const cf_ops *ops, const cf_tensor_pair *pair)
{
    cf_bounds bounds = {0};

    if (pair->kinship == CF_ONE_ENCODER)
        return (cf_bounds){.least = disputed_step};
    allow_rounding(ops, pair->a, &bounds.share, &bounds.least);
    allow_rounding(ops, pair->b, &bounds.share, &bounds.least);
    if (cf_same_encoding(pair->a, pair->b)) /* one value rounds one way, but for cortiq's subnormal ties */
        bounds.share = 0;
    bounds.factor = margin_for_unseen_source(pair) + bounds.share;
    if (pair->a->factor != pair->b->factor) {
        bounds.share += 0x1p-21f; /* the factor and the product are each rounded to f32 */
    } else if (pair->a->values != pair->b->values) {
        /* llama.cpp's converter takes the sum or exponential in f16 if the source is that, and else in f32.
         */
        const cf_view *const plain = pair->a->values == CF_AS_STORED ? pair->a : pair->b;
        const float rounding = cf_view_dtype(plain)->decode == p64_f16.decode ? 0x1.01p-11f : 0x1p-21f;

        bounds.share += rounding;
        bounds.least += rounding;
    }
    return bounds;
}

/* What view's dtype may do to these source values. A dtype knows its elements in stored order only. */
static bool find_bounds(float *bounds, const cf_view *view, const float *source, const cf_dtype *source_dtype,
                        const cf_band_pair *band)
{
    const uint64_t *const map = view->col_map;
    const uint64_t run = view->row_map || map ? view->cols : band->count;
    float *const stored_source = band->spare + 2 * band->room;
    float *const stored_bounds = stored_source + band->room;

    for (uint64_t done = 0; done < band->count; done += run) {
        const uint64_t start = cf_view_stored_index(view, band->first + done) - (map ? map[0] : 0);

        for (uint64_t i = 0; map && i < run; i++)
            stored_source[map[i]] = source[done + i];
        if (!cf_error_bounds(band->ops, map ? stored_bounds : bounds + done, &view->stored->payload,
                             map ? stored_source : source + done, start, run, source_dtype))
            return false;
        for (uint64_t i = 0; map && i < run; i++)
            bounds[done + i] = stored_bounds[map[i]];
    }
    return true;
}

CF_WIDE static void add_bounds(float *restrict sums, const float *restrict terms, uint64_t count)
{
    for (uint64_t i = 0; i < count; i++)
        sums[i] += terms[i];
}

const float *cf_band_allowance(const cf_tensor_pair *pair, cf_band_pair *band)
{
    const cf_view *const views[] = {pair->a, pair->b};
    const size_t coarser = cf_coarser_side(pair);

    for (size_t side = 0; side < 2; side++) {
        /* The finer values are the better estimate of the source. */
        const size_t source = cf_is_rough(pair, !side) && !cf_is_rough(pair, side) ? side : !side;
        float *const bounds = band->spare + side * band->room;

        band->own_bounds[side] =
            cf_counts_as_quantised(pair, side) &&
                    find_bounds(bounds, views[side], band->values[source], cf_view_dtype(views[!side]), band)
                ? bounds
                : NULL;
    }
    if (!band->own_bounds[0] || !band->own_bounds[1])
        return band->own_bounds[!band->own_bounds[0]];

    float *const sums = band->spare + coarser * band->room;
    add_bounds(sums, band->own_bounds[!coarser], band->count);
    return sums;
}

/* out = factor * each + share * |values| + least, and zeros to the end of a group. */
CF_WIDE static void spell(float *restrict out, const float *restrict values, cf_bounds bounds, uint64_t count)
{
    const float *const restrict each = bounds.each ? bounds.each : values;
    const float factor = bounds.each ? bounds.factor : 0;

    for (uint64_t i = 0; i < count; i++)
        out[i] = factor * each[i] + (bounds.share * fabsf(values[i]) + bounds.least);
    for (uint64_t i = count; i % CF_GROUP != 0; i++)
        out[i] = 0;
}

cf_spelt_bounds cf_spell_bounds(const cf_tensor_pair *pair, const cf_band_pair *band, const cf_bounds *bounds)
{
    const size_t finer = !cf_coarser_side(pair);
    float *const slack = band->spare + 2 * band->room;
    float *const whole = slack + band->room;
    cf_bounds own = *bounds;

    own.each = band->own_bounds[finer];
    own.factor = unseen_source_margin;
    if (pair->kinship != CF_ANY_KIN) /* the finer is the very source */
        own = (cf_bounds){.share = 0x1p-20f};
    spell(slack, band->values[finer], own, band->count);
    if (!cf_is_rough(pair, !finer))
        spell(whole, band->values[0], *bounds, band->count);
    for (uint64_t i = band->count; i % CF_GROUP != 0; i++)
        band->values[0][i] = band->values[1][i] = 0;
    return (cf_spelt_bounds){slack, whole};
}
