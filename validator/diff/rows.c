#include "validator/diff/rows.h"

#include "reference/codecs/layout.h"
#include "validator/diff/allowance.h"
#include "validator/diff/coarse_group.h"

/* No encoder makes a row, or a group, this many times larger or smaller. */
static const double wild_row = 3, wild_group = 24;
/* Unrelated rows agree by about 0. Encoders that flip signs on purpose, to cancel errors, stay above this. */
static const double least_agreement = 0.3;

cf_row_rule cf_row_rule_for(const cf_tensor_pair *pair)
{
    const size_t side = cf_coarser_side(pair);
    const cf_dtype *const dtype = cf_view_dtype(side ? pair->b : pair->a);

    if (!cf_is_rough(pair, side))
        return CF_FINE;
    if (cf_is_rough(pair, !side))
        return CF_TWO_COARSE;
    return dtype == &p64_ternary                                        ? CF_ONE_SCALE
           : dtype == &cmf_q1 || dtype == &cmf_q1s || dtype == &cmf_q1g ? CF_BINARY
                                                                        : CF_LEVELED;
}

bool cf_is_faint(const cf_moments *sums, uint64_t count)
{
    return sums->x_size + sums->y_size <= 4 * CF_SCALE_FLOOR * (double)count;
}

/* Of bell-shaped weights, under a scale of least error. */
static double usual_size(const cf_view *view)
{
    const cf_dtype *const dtype = cf_view_dtype(view);

    return dtype == &cmf_q2tp ? 1.07 : dtype == &cmf_q1t ? 0.82 : dtype == &p64_ternary ? 0.69 : 1;
}

double cf_size_ratio(const cf_view *x, const cf_view *y, const cf_moments *sums)
{
    return sums->y_size / usual_size(y) / (sums->x_size / usual_size(x));
}

CF_WIDE static float peak_of(const float *values, uint64_t count)
{
    return cf_peak(values, count);
}

static void note(cf_row_pair *r, cf_likeness likeness, uint64_t offset)
{
    if (likeness > r->likeness) {
        r->likeness = likeness;
        r->at = r->first + offset;
    }
}

static cf_paired_values group_at(const cf_row_pair *r, uint64_t offset)
{
    return (cf_paired_values){r->values.x + offset, r->values.y + offset, r->values.slack + offset};
}

/* A group may be so quiet that the scales that it shares with its row cannot serve it. */
static bool is_negligible(const cf_row_pair *r, const cf_moments *group)
{
    return cf_is_faint(group, CF_GROUP) || 16 * fmax(group->x_size, group->y_size) / CF_GROUP <=
                                               fmin(r->sums.x_size, r->sums.y_size) / (double)r->count;
}

/* Notes a group that is not plainly rounded. One that is wiped out, or that towers over its row, is worse. */
static void note_misfit(cf_row_pair *r, cf_likeness likeness, uint64_t offset)
{
    const cf_paired_values group = group_at(r, offset);
    const cf_moments m = cf_moments_of(group, CF_GROUP);
    double slack = 0;

    if (is_negligible(r, &m)) {
        note(r, r->rule == CF_FINE ? likeness : CF_ROUNDED, offset);
        return;
    }
    for (int k = 0; k < CF_GROUP; k++)
        slack += group.slack[k];

    const float y_peak = peak_of(group.y, CF_GROUP);
    const bool is_wild =
        m.x_size - slack > wild_group * m.y_size || (y_peak > wild_row * peak_of(group.x, CF_GROUP) &&
                                                     y_peak > wild_row * peak_of(r->values.x, r->count));
    /* Calibration moves a quiet group a long way, but not one that is as loud as its row. */
    const bool is_loud = 2 * fmax(m.x_size, m.y_size) / CF_GROUP > r->sums.x_size / (double)r->count;
    const double limit = r->rule == CF_FINE ? wild_row : wild_group;
    const bool is_out_of_scale = m.x_size - slack > limit * m.y_size || m.y_size > limit * (m.x_size + slack);

    note(r, is_wild || (is_loud && is_out_of_scale) ? CF_UNRELATED : likeness, offset);
}

CF_WIDE static bool is_beyond(cf_paired_values group, const float *bounds)
{
    int beyond = 0;

#pragma GCC unroll 1
    for (int k = 0; k < CF_GROUP; k++)
        beyond |= fabsf(group.x[k] - group.y[k]) > bounds[k];
    return beyond;
}

/* Whether each half of a group has a scale of its own. */
static bool is_halved(const cf_dtype *dtype)
{
    return dtype == &p64_q2_k || dtype == &p64_q3_k || dtype == &p64_q6_k;
}

/* An encoder that weighs some columns more may choose the codes under one scale and then store another. */
static void examine_fine(cf_row_pair *r)
{
    const bool has_halves = is_halved(cf_view_dtype(r->x_view)) || is_halved(cf_view_dtype(r->y_view));

    r->sums.allowed = cf_moments_of((cf_paired_values){r->bounds, r->bounds, NULL}, r->count).xx;
    for (uint64_t i = 0; i < r->count; i += CF_GROUP) {
        if (!is_beyond(group_at(r, i), r->bounds + i))
            continue;

        const cf_moments m = cf_moments_of(group_at(r, i), CF_GROUP);
        const bool is_refitted = cf_keeps_order(group_at(r, i), has_halves) &&
                                 (is_negligible(r, &m) || cf_is_within(m.xy / m.yy, 2.5));
        note_misfit(r, is_refitted ? CF_REFITTED : CF_SCATTERED, i);
    }
    if (r->likeness == CF_REFITTED && !cf_is_faint(&r->sums, r->count) &&
        !cf_is_within(r->sums.xy / r->sums.xx, 1.25))
        note(r, CF_SCATTERED, r->at - r->first);
}

/* The magnitude of a group's highest level. */
CF_ALWAYS_INLINE float top_level(const cf_row_pair *r, uint64_t offset)
{
    const cf_payload *const payload = &r->y_view->stored->payload;

    if (r->rule == CF_ONE_SCALE)
        return fabsf(cf_load_f32(payload->data));
    if (payload->dtype->scale_count == 0)
        return cf_peak(r->values.y + offset, CF_GROUP);

    const uint64_t group = (r->stored_first + offset) / CF_GROUP;
    return fabsf(cf_load_f16(payload->data + group * payload->dtype->block_bytes + payload->dtype->scale_at));
}

/* Coarse files are often made from files of eight bits, whose rounding is nothing beside their own. */
static float unseen_rounding(const cf_row_pair *r)
{
    return peak_of(r->values.x, r->count) / 128;
}

/* q1g's scale serves four groups. Over so many values, most of the finer side's errors cancel. */
static bool has_wide_mean_as_top(const cf_row_pair *r, const cf_coarse_group *g, uint64_t offset)
{
    const uint64_t start = offset / CF_Q1G_GROUP * CF_Q1G_GROUP;
    const uint64_t count = cf_min(CF_Q1G_GROUP, r->count - start);
    const cf_paired_values wide = group_at(r, start);
    const double leeway = g->top / 100 + g->blur / 8 + CF_SCALE_FLOOR;
    double least = 0;
    double most = 0;

    for (uint64_t k = 0; k < count; k++) {
        least += cf_larger(fabsf(wide.x[k]) - wide.slack[k] / 4, 0);
        most += fabsf(wide.x[k]) + wide.slack[k] / 2;
    }
    return least <= (g->top + leeway) * (double)count && most >= (g->top - leeway) * (double)count;
}

/* The scale is the mean magnitude, and the signs are the source's or follow the error so far. */
CF_WIDE static void examine_binary(cf_row_pair *r)
{
    const float blur = unseen_rounding(r);
    uint64_t first_flip = r->count;
    cf_carry carry = {0};

    for (uint64_t i = 0; i < r->count; i += CF_GROUP) {
        const cf_coarse_group g = {group_at(r, i), top_level(r, i), 0, blur};
        const int flaws = cf_group_flaws(&g);

        if (flaws & CF_FALSE_OUTLIER)
            note_misfit(r, CF_SCATTERED, i);
        else if (!(cf_view_dtype(r->y_view) == &cmf_q1g ? has_wide_mean_as_top(r, &g, i)
                                                        : cf_has_mean_as_top(&g)))
            note_misfit(r, CF_REFITTED, i);
        if (flaws & CF_WRONG_SIGN && first_flip == r->count)
            first_flip = i;
    }
    if (first_flip == r->count)
        return;
    note(r, CF_DIFFUSED, first_flip);
    for (uint64_t i = 0; i < r->count && r->likeness < CF_SCATTERED; i += CF_GROUP)
        if (!cf_follows_carry(&(cf_coarse_group){group_at(r, i), top_level(r, i), 0, 0}, &carry))
            note(r, CF_SCATTERED, i);
    /* Against values that are quantised themselves, the running error soon cannot be known. */
    if (sqrtf(carry.variance) > r->sums.y_size / (double)r->count && !cf_is_faint(&r->sums, r->count))
        note(r, CF_REFITTED, first_flip);
}

/* Each value takes its nearest level. Or the encoder rescales afterwards, to something between the scale of
 * least error and that which leaves the row as large as it was. */
CF_WIDE static void examine_leveled(cf_row_pair *r)
{
    static const float most_rescaled = 1.28f, close = 1.04f;
    const float blur = unseen_rounding(r), low_share = cf_view_dtype(r->y_view) == &cmf_q2tp ? 1.0f / 3 : 0;
    const cf_moments *const m = &r->sums;
    int row_flaws = 0;

    for (uint64_t i = 0; i < r->count; i += CF_GROUP) {
        const float top = top_level(r, i);
        const cf_coarse_group g = {group_at(r, i), top, top * low_share, blur};
        const int flaws = cf_group_flaws(&g);
        const float fit = cf_group_fit(&g);

        row_flaws |= flaws;
        if (flaws == 0 && fit * wild_row >= 1 && fit <= 4)
            continue;

        const cf_threshold_range range = cf_group_threshold(&g);
        if (flaws & (CF_FALSE_OUTLIER | CF_WRONG_SIGN) || range.least > range.most || fit * wild_row < 1)
            note_misfit(r, CF_SCATTERED, i);
        else if ((flaws & CF_FAR_CLIPPED ||
                  !cf_is_within(fit, cf_is_nearest_within(&g, range, most_rescaled) ? 4 : most_rescaled)) &&
                 (flaws & CF_NOT_NEAREST || !cf_has_mean_as_top(&g)))
            note_misfit(r, CF_REFITTED, i);
    }
    if (cf_is_faint(m, r->count))
        return;
    if (row_flaws & CF_NOT_NEAREST && (m->xy > close * m->yy || m->xy > close * m->xx))
        note(r, cf_is_within(m->y_size / m->x_size, 1.6) ? CF_REFITTED : CF_SCATTERED, 0);
    /* Against values that are quantised themselves, nearly any level may have been the nearest. */
    if (cf_view_dtype(r->x_view)->is_quantised && m->xy > 1.6 * m->yy)
        note(r, CF_REFITTED, 0);
}

/* P64 makes ternary weights from a GGUF that is, as a rule, of four bits already. */
CF_WIDE static void examine_one_scale(cf_row_pair *r)
{
    for (uint64_t i = 0; i < r->count; i += CF_GROUP) {
        const cf_coarse_group g = {group_at(r, i), top_level(r, i), 0,
                                   cf_peak(r->values.x + i, CF_GROUP) / 6};

        if (cf_group_flaws(&g) & (CF_WRONG_SIGN | CF_NOT_NEAREST))
            note(r, cf_is_nearest_within(&g, cf_group_threshold(&g), 2) ? CF_SCATTERED : CF_UNRELATED, i);
    }
}

/* Dtypes differ in how they treat an outlier, but each leaves enough of it to show in its group's sum. */
static bool have_like_peaks(cf_paired_values group, const cf_moments *sums, bool is_one_dtype)
{
    const double x_peak = peak_of(group.x, CF_GROUP), y_peak = peak_of(group.y, CF_GROUP);

    return is_one_dtype ? cf_is_within(x_peak / y_peak, 1.6)
                        : x_peak <= sums->y_size && y_peak <= sums->x_size;
}

/* Neither tells the source's values, but both tell their signs, and roughly their size. */
static void examine_two_coarse(cf_row_pair *r)
{
    const cf_dtype *const x = cf_view_dtype(r->x_view);
    const cf_dtype *const y = cf_view_dtype(r->y_view);
    /* Under one scale for the whole tensor, a quiet row does become zeros, and a loud one is clipped.
     * Under q1g's, so do quiet and loud groups. */
    const bool has_sizes = x != &p64_ternary && y != &p64_ternary && (x == &cmf_q1g) == (y == &cmf_q1g);
    const double row_ratio = cf_size_ratio(r->x_view, r->y_view, &r->sums);

    for (uint64_t i = 0; i < r->count; i += CF_GROUP) {
        const cf_paired_values group = group_at(r, i);
        const cf_moments m = cf_moments_of(group, CF_GROUP);
        const double ratio = cf_size_ratio(r->x_view, r->y_view, &m);

        if (is_negligible(r, &m))
            continue;
        if (has_sizes && !cf_is_within(ratio, wild_group))
            note(r, CF_UNRELATED, i);
        else if (!cf_keeps_signs(group))
            note(r, CF_SCATTERED, i);
        else if (!has_sizes || !cf_is_within(ratio, x == y ? 1.3 : 2) || !have_like_peaks(group, &m, x == y))
            note(r, CF_REFITTED, i);
    }
    if (has_sizes && !cf_is_faint(&r->sums, r->count) && !cf_is_within(row_ratio, 1.3))
        note(r, cf_is_within(row_ratio, 2 * wild_row) ? CF_REFITTED : CF_UNRELATED, 0);
}

void cf_examine_row(cf_row_pair *r)
{
    static void (*const examine[])(cf_row_pair *) = {[CF_FINE] = examine_fine,
                                                     [CF_BINARY] = examine_binary,
                                                     [CF_LEVELED] = examine_leveled,
                                                     [CF_ONE_SCALE] = examine_one_scale,
                                                     [CF_TWO_COARSE] = examine_two_coarse};
    const cf_moments *const m = &r->sums;

    r->stored_first = cf_view_stored_index(r->y_view, r->first);
    r->sums = cf_moments_of(r->values, r->count);
    examine[r->rule](r);
    if (r->rule < CF_ONE_SCALE && r->likeness >= CF_REFITTED && !cf_is_faint(m, r->count) &&
        (m->xy * (double)r->count < least_agreement * m->x_size * m->y_size ||
         !(cf_is_within(m->y_size / m->x_size, wild_row) || cf_is_within(sqrt(m->yy / m->xx), wild_row))))
        note(r, CF_UNRELATED, r->at - r->first);
}
