/* How one row of a quantised tensor compares with its fellow. */
#ifndef CF_VALIDATOR_DIFF_ROWS_H
#define CF_VALIDATOR_DIFF_ROWS_H

#include "validator/diff/diff.h"
#include "validator/diff/groups.h"

/* From best to worst. A row is as bad as its worst group, or worse. */
typedef enum {
    CF_ROUNDED,   /* as an encoder that rounds each value leaves it */
    CF_DIFFUSED,  /* each value is rounded together with the error so far in its row */
    CF_REFITTED,  /* the values keep their order, but under an unusual scale */
    CF_SCATTERED, /* they do not, as after an encoder that makes up for one error with others */
    CF_UNRELATED, /* no encoder would leave it so */
    CF_LIKENESS_COUNT
} cf_likeness;

typedef enum {
    CF_FINE,      /* three bits a weight or more */
    CF_BINARY,    /* two levels in each group, against finer values */
    CF_LEVELED,   /* three or four */
    CF_ONE_SCALE, /* three in the whole tensor */
    CF_TWO_COARSE,
} cf_row_rule;

cf_row_rule cf_row_rule_for(const cf_tensor_pair *pair);

typedef struct {
    cf_row_rule rule;
    const cf_view *x_view, *y_view;
    cf_paired_values values;
    const float *bounds;   /* for CF_FINE: how far each x may lie from its y */
    uint64_t first, count; /* count is whole groups */

    /* What cf_examine_row finds. */
    uint64_t stored_first; /* where y starts in its stored tensor */
    cf_moments sums;
    cf_likeness likeness;
    uint64_t at; /* the element at which it first shows that */
} cf_row_pair;

void cf_examine_row(cf_row_pair *row);

/* Whether these count values are too small to judge: encoders disagree on scales below the least normal f16.
 */
bool cf_is_faint(const cf_moments *sums, uint64_t count);
/* How much larger y is than x, beyond what coarse dtypes usually do to the mean magnitude. */
double cf_size_ratio(const cf_view *x, const cf_view *y, const cf_moments *sums);

/* False for NaN. */
static inline bool cf_is_within(double ratio, double factor)
{
    return ratio <= factor && ratio * factor >= 1;
}

#endif
