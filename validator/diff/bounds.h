/* How far each dtype may leave a value from its source. */
#ifndef CF_VALIDATOR_DIFF_BOUNDS_H
#define CF_VALIDATOR_DIFF_BOUNDS_H

#include "reference/ops.h"

/* Half a step, and the most that rounding the scale to f16 and the product to f32 can add. */
#define CF_HALF_STEP 0.501f

/* For each of the elements [first, first + count), the largest |decoded - source| that a sound encoder
 * leaves. They are whole rows or blocks that share no scale with other elements. source holds
 * just their values, decoded from source_dtype. False if the dtype has no bound. Bounds of under two bits a
 * weight are too wide to show codes out of order: compare directions as well. */
bool cf_error_bounds(const cf_ops *ops, float *bounds, const cf_payload *encoded, const float *source,
                     uint64_t first, uint64_t count, const cf_dtype *source_dtype);

bool cf_has_error_bound(const cf_dtype *dtype);

#endif
