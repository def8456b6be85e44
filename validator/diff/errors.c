#include "validator/diff/errors.h"

#include <math.h>

void cf_errors_add(const cf_ops *ops, cf_errors *errors, const float *a, const float *b,
                   const cf_bounds *bounds, uint64_t first, uint64_t count, upcoming *later)
{
    const cf_scans *const scans = cf_scans_of(ops);
    cf_errors part;

    if (scans->try_errors && scans->try_errors(&part, errors, a, b, bounds, count, later)) {
        cf_errors_merge(errors, &part);
        return;
    }
    for (uint64_t i = 0; i < count; i++) {
        const bool is_finite = isfinite(a[i]) && isfinite(b[i]);
        const bool is_equal = a[i] == b[i] || (isnan(a[i]) && isnan(b[i]));
        const double error = is_equal ? 0 : is_finite ? fabs((double)a[i] - b[i]) : INFINITY;
        const float own = bounds->each ? bounds->factor * bounds->each[i] : 0;
        const float bound = own + (bounds->share * fabsf(a[i]) + bounds->least);
        const float ratio = is_equal ? 0 : is_finite ? (float)error / bound : INFINITY;

        cf_errors_merge(errors, &(cf_errors){ratio > 1, first + i, error * error,
                                             is_finite ? (double)a[i] * a[i] : 0, (float)error, ratio});
    }
}

void cf_errors_merge(cf_errors *errors, const cf_errors *later)
{
    if (errors->beyond == 0)
        errors->first_beyond = later->first_beyond;
    errors->beyond += later->beyond;
    errors->squared_error += later->squared_error;
    errors->squared_values += later->squared_values;
    errors->max_error = later->max_error > errors->max_error ? later->max_error : errors->max_error;
    errors->bound_used = later->bound_used > errors->bound_used ? later->bound_used : errors->bound_used;
}

double cf_relative_error(const cf_errors *errors)
{
    return errors->squared_error == 0 ? 0 : sqrt(errors->squared_error / errors->squared_values);
}
