#include "validator/diff/survey.h"

#include <math.h>

static const cf_view *view_of(const cf_tensor_pair *pair, size_t side)
{
    return side ? pair->b : pair->a;
}

static void add_rows(cf_survey *survey, cf_likeness likeness, uint64_t count, uint64_t first)
{
    if (survey->rows[likeness] == 0)
        survey->first[likeness] = first;
    survey->rows[likeness] += count;
}

void cf_survey_band(cf_survey *survey, const cf_tensor_pair *pair, const cf_band_pair *band,
                    const cf_bounds *bounds)
{
    const size_t side = cf_coarser_side(pair);
    const cf_row_rule rule = cf_row_rule_for(pair);
    const uint64_t padded = cf_round_up(band->count, CF_GROUP);
    /* Where groups run on across rows, the band stands in for a row. */
    const uint64_t width = pair->a->cols % CF_GROUP == 0 ? pair->a->cols : padded;
    const cf_spelt_bounds spelt = cf_spell_bounds(pair, band, bounds);

    for (uint64_t i = 0; i < padded; i += width) {
        cf_row_pair row = {.rule = rule,
                           .x_view = view_of(pair, !side),
                           .y_view = view_of(pair, side),
                           .values = {band->values[!side] + i, band->values[side] + i, spelt.slack + i},
                           .bounds = spelt.whole + i,
                           .first = band->first + i,
                           .count = cf_min(width, padded - i)};

        cf_examine_row(&row);
        add_rows(survey, row.likeness, 1, row.at);
        cf_moments_add(&survey->sums, &row.sums);
    }
}

void cf_survey_merge(cf_survey *survey, const cf_survey *later)
{
    for (cf_likeness likeness = CF_ROUNDED; likeness < CF_LIKENESS_COUNT; likeness++)
        add_rows(survey, likeness, later->rows[likeness], later->first[likeness]);
    cf_moments_add(&survey->sums, &later->sums);
}

static uint64_t rows_from(const cf_survey *s, cf_likeness least)
{
    uint64_t rows = 0;

    for (cf_likeness likeness = least; likeness < CF_LIKENESS_COUNT; likeness++)
        rows += s->rows[likeness];
    return rows;
}

/* An encoder's habit shows all over a tensor. What shows in a few rows alone was done to them. */
static bool is_habit(const cf_survey *s, cf_likeness least)
{
    return 4 * rows_from(s, least) >= rows_from(s, CF_ROUNDED);
}

/* Whether encoders are known to search for this side's scales, rather than take them from the peak. */
static bool has_searched_scales(const cf_tensor_pair *pair, size_t side)
{
    const cf_dtype *const dtype = cf_view_dtype(view_of(pair, side));

    return cf_counts_as_quantised(pair, side) &&
           (dtype == &cmf_q4tp ||
            (dtype->family == CF_DTYPES_P64 && dtype != &p64_q8_0 && dtype != &p64_ternary &&
             dtype != &p64_q8_k && dtype != &p64_tq1_0 && dtype != &p64_tq2_0 && dtype != &p64_mxfp4));
}

/* q2tp has no level at zero. So of pruned weights it leaves values far larger than other coarse dtypes do,
 * with whichever sign its encoder chose. */
static bool has_q2tp(const cf_tensor_pair *pair)
{
    return cf_view_dtype(pair->a) == &cmf_q2tp || cf_view_dtype(pair->b) == &cmf_q2tp;
}

static cf_bearing either(bool is_usual, bool is_possible)
{
    return is_usual ? CF_EXPLAINED : is_possible ? CF_UNDECIDED : CF_DIFFERENT;
}

/* What the size of the whole tensor says. fit is 1 under scales of least error, and slope is 1 under scales
 * that keep the size; encoders that do not round to the nearest level stay between the two. */
static cf_bearing judge_size(const cf_survey *s, const cf_tensor_pair *pair)
{
    const size_t side = cf_coarser_side(pair);
    const cf_moments *const m = &s->sums;
    const double count = (double)cf_view_elements(pair->a), fit = m->xy / m->yy, slope = m->xy / m->xx;
    const double size = cf_size_ratio(view_of(pair, !side), view_of(pair, side), m);
    const double top_to_mean = m->yy / m->y_size / (m->x_size / count);
    const bool is_rounded = rows_from(s, CF_REFITTED) == 0,
               has_exact_x = !cf_counts_as_quantised(pair, !side);

    if (cf_is_faint(m, cf_view_elements(pair->a)))
        return CF_EXPLAINED;
    switch (cf_row_rule_for(pair)) {
    case CF_FINE:
        return either(cf_is_within(slope, 1.05), cf_is_within(slope, 1.05) || cf_is_within(fit, 1.05));
    case CF_BINARY:
        return either(cf_is_within(size, 1.15), cf_is_within(size, 1.3));
    case CF_LEVELED:
        return either(is_rounded && has_exact_x
                          ? fit > 0.55
                          : fit > 0.78 && fit < 1.2 && slope<1.08, fit> 0.55 &&
                                (!is_habit(s, CF_REFITTED) || (fit < 1.2 && slope < 1.08)));
    case CF_ONE_SCALE: /* the mean magnitude as the scale may raise fit to any height */
        return either(cf_is_within(top_to_mean, 1.1) ||
                          (pair->kinship != CF_ANY_KIN && cf_is_within(fit, 1.15)),
                      fit > 0.55 && (fit < 1.7 || top_to_mean > 0.9));
    default:
        return either(cf_is_within(size, 1.12),
                      cf_is_within(size, has_q2tp(pair) ? 4 : 2) || cf_has_ternary(pair));
    }
}

/* Whether the errors are of a size that an encoder which trades one for another may leave. */
static bool has_modest_errors(const cf_survey *s, const cf_tensor_pair *pair)
{
    const cf_moments *const m = &s->sums;

    if (cf_row_rule_for(pair) == CF_FINE)
        return pair->errors.squared_error <= 3 * m->allowed;
    if (cf_row_rule_for(pair) == CF_TWO_COARSE)
        return has_q2tp(pair) || m->xy >= 0.15 * sqrt(m->xx * m->yy);
    return m->xy >= 0.4 * sqrt(m->xx * m->yy);
}

static cf_bearing judge_fine_rows(const cf_survey *s, const cf_tensor_pair *pair)
{
    const bool is_weighted = (pair->is_weighted[0] && has_searched_scales(pair, 0)) ||
                             (pair->is_weighted[1] && has_searched_scales(pair, 1));

    /* Weighing the columns moves errors about, but adds little to them. */
    if (s->rows[CF_SCATTERED] == 0 && is_weighted && pair->errors.squared_error <= 0.6 * s->sums.allowed)
        return CF_EXPLAINED;
    if (s->rows[CF_SCATTERED] == 0 &&
        (has_searched_scales(pair, 0) || has_searched_scales(pair, 1) || pair->errors.bound_used < 1.25f))
        return CF_UNDECIDED;
    return either(false, is_habit(s, CF_REFITTED));
}

static cf_bearing judge_coarse_rows(const cf_survey *s, const cf_tensor_pair *pair)
{
    const size_t side = cf_coarser_side(pair);
    const bool has_few_flips = s->rows[CF_DIFFUSED] > 0 && !is_habit(s, CF_DIFFUSED);

    /* The specs fix q1's scale, and the bounds hold ternary values to their nearest level. */
    if (pair->errors.beyond > 0 && cf_row_rule_for(pair) != CF_TWO_COARSE &&
        (cf_row_rule_for(pair) == CF_ONE_SCALE || cf_view_dtype(view_of(pair, side)) == &cmf_q1 ||
         cf_view_dtype(view_of(pair, side)) == &cmf_q1g))
        return CF_DIFFERENT;
    return either(rows_from(s, CF_REFITTED) == 0 && !has_few_flips,
                  s->rows[CF_SCATTERED] == 0 || is_habit(s, CF_REFITTED) ||
                      has_searched_scales(pair, !side) || cf_row_rule_for(pair) >= CF_ONE_SCALE);
}

static cf_bearing judge_rows(const cf_survey *s, const cf_tensor_pair *pair)
{
    if (s->rows[CF_UNRELATED] > 0 || (is_habit(s, CF_SCATTERED) && !has_modest_errors(s, pair)))
        return CF_DIFFERENT;
    return cf_row_rule_for(pair) == CF_FINE ? judge_fine_rows(s, pair) : judge_coarse_rows(s, pair);
}

void cf_survey_conclude(const cf_survey *s, cf_tensor_pair *pair)
{
    const cf_bearing size = judge_size(s, pair), rows = judge_rows(s, pair);
    cf_likeness worst = CF_UNRELATED;

    while (worst > CF_ROUNDED && s->rows[worst] == 0)
        worst--;
    pair->verdict = size == CF_DIFFERENT || rows == CF_DIFFERENT   ? CF_OTHER_VALUES
                    : size == CF_UNDECIDED || rows == CF_UNDECIDED ? CF_IN_DOUBT
                                                                   : CF_WITHIN_BOUND;
    if (cf_row_rule_for(pair) != CF_FINE)
        pair->misfit = (cf_misfit){
            .is_of_size = size == CF_DIFFERENT || (size == CF_UNDECIDED && rows == CF_EXPLAINED),
            .rows = worst == CF_ROUNDED ? 0 : rows_from(s, worst > CF_REFITTED ? CF_REFITTED : worst),
            .first = s->first[worst]};
}
