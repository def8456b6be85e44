/* Measures how far a correct runtime's rounding may move one model's logits. */
#ifndef CF_CONFORMANCE_SUITE_FORWARD_ROUNDING_H
#define CF_CONFORMANCE_SUITE_FORWARD_ROUNDING_H

#include "conformance/suite/forward/logit_table.h"

/* The greatest change in the table's rows from first_row on, when each step is given four times the error
 * that the arithmetic leaves. Infinite if a value is past the arithmetic's range. */
double cf_rounding_reach(const cf_logit_table *right, size_t first_row, cf_arithmetic arithmetic);

#endif
