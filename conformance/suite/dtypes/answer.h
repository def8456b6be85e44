/* Holds decoded values against the right ones. */
#ifndef CF_CONFORMANCE_SUITE_DTYPES_ANSWER_H
#define CF_CONFORMANCE_SUITE_DTYPES_ANSWER_H

#include "reference/codecs/dtype.h"

/* By the reference decoder. */
float *cf_decode_all(cf_scope *scope, const cf_payload *payload);

/* Relative. Floats widen exactly. A code times its scales is rounded once, in whatever order it is worked
 * out; we allow that a second time. A ladder's rungs may come from the formula, or from 31 multiplications.
 */
float cf_decoding_tolerance(const cf_dtype *dtype);

/* How many values differ by more than that, and which is the first. Zeros are all equal, and so are NaNs. */
uint64_t cf_count_wrong(const cf_payload *payload, const float *expected, const float *given,
                        uint64_t *first);

#endif
