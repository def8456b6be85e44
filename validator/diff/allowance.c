#include "validator/diff/allowance.h"

#include "reference/codecs/encode.h"
#include "validator/diff/values.h"

#include <math.h>

/* Encoders disagree on what to do with a scale below the least normal f16. */
static const float disputed_step = 0x1.1p-14f;
/* Unrelated rows agree by about 0. Encoders that flip signs on purpose, to cancel errors, stay above this. */
static const float least_agreement = 0.3f;

/* Under three bits a weight, values say little about the source's, and a bound on each says little too. */
static bool is_coarse(const cf_view *view)
{
    const cf_dtype *const dtype = cf_view_dtype(view);
    return dtype->block_bytes > 0 && 8 * dtype->block_bytes < 3 * dtype->block_elements;
}

static bool counts_as_quantised(const cf_tensor_pair *pair, size_t side)
{
    return cf_view_dtype(side == 0 ? pair->a : pair->b)->is_quantised &&
           (pair->kinship == CF_ANY_KIN || pair->kinship == (side == 0 ? CF_A_FROM_B : CF_B_FROM_A));
}

/* A float's bound is a share of its magnitude, but no less than its finest step. */
static void allow_rounding(const cf_view *view, float *share, float *least)
{
    float bounds[2];

    if (cf_view_dtype(view)->is_quantised ||
        !cf_error_bounds(bounds, &view->stored->payload, (const float[]){1, 0}, 0, 2, &p64_f32))
        return;
    *share += bounds[0];
    *least += bounds[1];
}

/* A dtype's bound depends on the source's values. If neither tensor is the source, we have only estimates. */
static float margin_for_unseen_source(const cf_tensor_pair *pair)
{
    const bool are_both_quantised = counts_as_quantised(pair, 0) && counts_as_quantised(pair, 1);
    /* P64 makes ternary weights from a GGUF that is, as a rule, quantised already. */
    const bool has_ternary = cf_view_dtype(pair->a) == &p64_ternary || cf_view_dtype(pair->b) == &p64_ternary;

    if (pair->kinship != CF_ANY_KIN || !(are_both_quantised || has_ternary))
        return 1;
    return is_coarse(pair->a) || is_coarse(pair->b) ? 4 : 1.25f;
}

cf_bounds cf_pair_allowance(const cf_tensor_pair *pair)
{
    cf_bounds bounds = {0};

    if (pair->kinship == CF_ONE_ENCODER)
        return (cf_bounds){.least = disputed_step};
    allow_rounding(pair->a, &bounds.of_a, &bounds.least);
    allow_rounding(pair->b, &bounds.of_b, &bounds.least);
    if (cf_same_encoding(pair->a, pair->b)) /* one value rounds one way, but for cortiq's subnormal ties */
        bounds.of_a = bounds.of_b = 0;
    bounds.factor = margin_for_unseen_source(pair) + bounds.of_a + bounds.of_b;
    if (pair->a->values != pair->b->values) { /* GGUF's sum or exponential, done in f32 */
        bounds.of_a += 0x1p-21f;
        bounds.least += 0x1p-21f;
    }
    return bounds;
}

/* What view's dtype may do to these source values. A dtype knows its elements in stored order only. */
static bool find_bounds(float *bounds, const cf_view *view, const float *source, const cf_dtype *source_dtype,
                        const cf_band_pair *band)
{
    const uint64_t *const map = view->col_map;
    const uint64_t run = view->row_map || map ? view->cols : band->count;
    float *const stored_source = band->spare + 2 * band->room, *const stored_bounds =
                                                                   stored_source + band->room;

    for (uint64_t done = 0; done < band->count; done += run) {
        const uint64_t start = cf_view_stored_index(view, band->first + done) - (map ? map[0] : 0);

        for (uint64_t i = 0; map && i < run; i++)
            stored_source[map[i]] = source[done + i];
        if (!cf_error_bounds(map ? stored_bounds : bounds + done, &view->stored->payload,
                             map ? stored_source : source + done, start, run, source_dtype))
            return false;
        for (uint64_t i = 0; map && i < run; i++)
            bounds[done + i] = stored_bounds[map[i]];
    }
    return true;
}

/* A stretch whose signs are not the other's is allowed no more than zeros would be. */
static void narrow_where_signs_disagree(float *bounds, const cf_band_pair *band, uint64_t stretch)
{
    for (uint64_t i = 0; stretch >= CF_GROUP && i + stretch <= band->count; i += stretch)
        if (cf_sign_agreement(band->values[0] + i, band->values[1] + i, stretch) < least_agreement)
            for (uint64_t k = i; k < i + stretch; k++)
                bounds[k] = fminf(bounds[k], 2 * disputed_step);
}

const float *cf_band_allowance(const cf_tensor_pair *pair, const cf_band_pair *band)
{
    const cf_view *const views[] = {pair->a, pair->b};
    const bool is_rough[] = {is_coarse(pair->a) && counts_as_quantised(pair, 0),
                             is_coarse(pair->b) && counts_as_quantised(pair, 1)};
    float *const bounds = band->spare;
    size_t terms = 0;

    for (size_t side = 0; side < 2; side++) {
        const size_t source = is_rough[!side] && !is_rough[side] ? side : !side; /* the better estimate */

        if (counts_as_quantised(pair, side))
            terms += find_bounds(bounds + terms * band->room, views[side], band->values[source],
                                 cf_view_dtype(views[!side]), band);
    }
    if (terms == 2)
        cf_add_floats(bounds, bounds + band->room, band->count);
    if (terms > 0 && (is_rough[0] || is_rough[1]))
        narrow_where_signs_disagree(bounds, band, is_rough[0] && is_rough[1] ? band->count : pair->a->cols);
    return terms > 0 ? bounds : NULL;
}
