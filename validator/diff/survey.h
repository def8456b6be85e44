/* Where a bound on each value is too wide or too narrow to decide, rows and groups are held to what encoders
 * do. docs/converters.md gives the rules. */
#ifndef CF_VALIDATOR_DIFF_SURVEY_H
#define CF_VALIDATOR_DIFF_SURVEY_H

#include "validator/diff/allowance.h"
#include "validator/diff/rows.h"

typedef struct {
    uint64_t rows[CF_LIKENESS_COUNT];
    uint64_t first[CF_LIKENESS_COUNT]; /* the element at which the first such row shows it */
    cf_moments sums;
} cf_survey;

/* bounds are those that the band's values were held to. */
void cf_survey_band(cf_survey *survey, const cf_tensor_pair *pair, const cf_band_pair *band,
                    const cf_bounds *bounds);
/* Adds the survey of later rows. */
void cf_survey_merge(cf_survey *survey, const cf_survey *later);
/* Gives a pair that has its errors its verdict, and its misfit. */
void cf_survey_conclude(const cf_survey *survey, cf_tensor_pair *pair);

#endif
