#include "validator/diff/allowance.h"

#include "base/wide.h"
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

static bool is_rough(const cf_tensor_pair *pair, size_t side)
{
    return is_coarse(side == 0 ? pair->a : pair->b) && counts_as_quantised(pair, side);
}

static bool has_ternary(const cf_tensor_pair *pair)
{
    return cf_view_dtype(pair->a) == &p64_ternary || cf_view_dtype(pair->b) == &p64_ternary;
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

/* A dtype's bound depends on the source's values. If neither tensor is the source, we have only estimates. */
static float margin_for_unseen_source(const cf_tensor_pair *pair)
{
    const bool are_both_quantised = counts_as_quantised(pair, 0) && counts_as_quantised(pair, 1);

    /* P64 makes ternary weights from a GGUF that is, as a rule, quantised already. */
    if (pair->kinship != CF_ANY_KIN || !(are_both_quantised || has_ternary(pair)))
        return 1;
    return is_coarse(pair->a) || is_coarse(pair->b) ? 4 : 1.25f;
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
    if (pair->a->values != pair->b->values) {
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
    float *const stored_source = band->spare + 2 * band->room, *const stored_bounds =
                                                                   stored_source + band->room;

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

/* The sum of a[i] * b[i] over the sum of their magnitudes: 1 if the signs agree wherever neither is 0, about
 * 0 for values that have nothing to do with each other, and NaN if every product is 0. */
CF_WIDE static float sign_agreement(const float *a, const float *b, uint64_t count)
{
    enum { LANES = 32 }; /* sums that do not wait for each other */
    float sums[LANES] = {0}, sizes[LANES] = {0}, sum = 0, size = 0;
    uint64_t i = 0;

    for (; i + LANES <= count; i += LANES)
        for (size_t lane = 0; lane < LANES; lane++) {
            sums[lane] += a[i + lane] * b[i + lane];
            sizes[lane] += fabsf(a[i + lane] * b[i + lane]);
        }
    for (; i < count; i++) {
        sum += a[i] * b[i];
        size += fabsf(a[i] * b[i]);
    }
    for (size_t lane = 0; lane < LANES; lane++) {
        sum += sums[lane];
        size += sizes[lane];
    }
    return size > 0 ? sum / size : NAN;
}

/* A stretch whose signs are not the other's is allowed no more than zeros would be. So is one that is all
 * zero, unless it is ternary: under one scale for the whole tensor, a quiet row does become zeros. */
static void narrow_where_signs_disagree(float *bounds, const cf_tensor_pair *pair, const cf_band_pair *band)
{
    const uint64_t stretch = is_rough(pair, 0) && is_rough(pair, 1) ? band->count : pair->a->cols;

    for (uint64_t i = 0; stretch >= CF_GROUP && i + stretch <= band->count; i += stretch) {
        const float agreement = sign_agreement(band->values[0] + i, band->values[1] + i, stretch);

        if (isnan(agreement) ? !has_ternary(pair) : agreement < least_agreement)
            for (uint64_t k = i; k < i + stretch; k++)
                bounds[k] = fminf(bounds[k], 2 * disputed_step);
    }
}

const float *cf_band_allowance(const cf_tensor_pair *pair, const cf_band_pair *band)
{
    const cf_view *const views[] = {pair->a, pair->b};
    float *const bounds = band->spare;
    size_t terms = 0;

    for (size_t side = 0; side < 2; side++) {
        /* The finer values are the better estimate of the source. */
        const size_t source = is_rough(pair, !side) && !is_rough(pair, side) ? side : !side;

        if (counts_as_quantised(pair, side))
            terms += find_bounds(bounds + terms * band->room, views[side], band->values[source],
                                 cf_view_dtype(views[!side]), band);
    }
    if (terms == 2)
        add_bounds(bounds, bounds + band->room, band->count);
    if (terms > 0 && (is_rough(pair, 0) || is_rough(pair, 1)))
        narrow_where_signs_disagree(bounds, pair, band);
    return terms > 0 ? bounds : NULL;
}

typedef struct {
    double count, fine, rough, rough_squared, product; /* the magnitudes' sums, and so on */
} moments;

static moments sample_moments(const cf_ops *ops, const cf_view *fine, const cf_view *rough)
{
    enum { RUNS = 128, RUN = 8 * CF_GROUP };
    const uint64_t elements = cf_view_elements(fine), stride = cf_round_up(cf_ceil_div(elements, RUNS), RUN);
    moments sums = {0};

    for (uint64_t first = 0; first < elements; first += stride) {
        const uint64_t count = cf_min(RUN, elements - first);
        float x[RUN], y[RUN];

        cf_view_read(ops, x, fine, first, count);
        cf_view_read(ops, y, rough, first, count);
        sums.count += (double)count;
        for (uint64_t i = 0; i < count; i++) {
            sums.fine += fabsf(x[i]);
            sums.rough += fabsf(y[i]);
            sums.rough_squared += (double)y[i] * y[i];
            sums.product += (double)x[i] * y[i];
        }
    }
    return sums;
}

/* Encoders choose a coarse dtype's scale by least squares, which makes `fit` 1; or from the peak, which
 * leaves it above a half; or as the mean magnitude, which may raise it to any height. */
bool cf_is_out_of_scale(const cf_ops *ops, const cf_tensor_pair *pair)
{
    if (is_rough(pair, 0) == is_rough(pair, 1))
        return false;

    const moments sums =
        is_rough(pair, 0) ? sample_moments(ops, pair->b, pair->a) : sample_moments(ops, pair->a, pair->b);
    const double mean = sums.fine / sums.count;

    if (mean < 2 * disputed_step)
        return false;
    if (sums.rough == 0)
        return true;

    const double fit = sums.product / sums.rough_squared, scale = sums.rough_squared / sums.rough;
    return fit < 0.55 || (fit > 1.7 && scale < 0.9 * mean);
}
