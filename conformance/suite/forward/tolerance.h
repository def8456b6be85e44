/* How far a correct implementation's results may lie from the reference's. See docs/model-cases.md. */
#ifndef CF_CONFORMANCE_SUITE_FORWARD_TOLERANCE_H
#define CF_CONFORMANCE_SUITE_FORWARD_TOLERANCE_H

#include "conformance/suite/reply.h"
#include "reference/model/settings.h"

/* The relative error of one rounding. */
double cf_rounding_error(cf_arithmetic arithmetic);
/* As a fraction of the results' root mean square. */
double cf_relative_tolerance(const cf_settings *settings, cf_arithmetic arithmetic);
double cf_root_mean_square(const float *values, size_t count);
/* Infinite if there is a NaN. */
double cf_greatest_gap(const float *a, const float *b, size_t count);
/* The manifest's "tolerance", which is for f32, and "tolerance_by_arithmetic". */
void cf_export_tolerances(cJSON *entry, const double tolerances[CF_ARITHMETIC_COUNT]);

#endif
