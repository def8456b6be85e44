#include "kernels/errors.h"

#include "base/half.h"
#include "base/wide.h"

#include <math.h>

static inline float bound_of(float a, float own, const cf_bounds *bounds)
{
    return bounds->factor * own + (bounds->share * fabsf(a) + bounds->least);
}

/* Sound only if the squared error comes out finite. Magnitudes sort as their bits do, and a maximum of
 * integers can be vectorised. */
CF_WIDE static cf_errors sum_errors(const float *a, const float *b, cf_bounds bounds, uint64_t count)
{
    float squared_error = 0, squared_values = 0;
    int32_t max_error = 0, bound_used = 0;

    for (uint64_t i = 0; i < count; i++) {
        const float error = fabsf(a[i] - b[i]);
        const int32_t error_bits = (int32_t)cf_f32_bits(error);
        const int32_t ratio_bits =
            (int32_t)cf_f32_bits(error > 0 ? error / bound_of(a[i], bounds.each[i], &bounds) : 0);

        squared_error += error * error;
        squared_values += a[i] * a[i];
        max_error = error_bits > max_error ? error_bits : max_error;
        bound_used = ratio_bits > bound_used ? ratio_bits : bound_used;
    }
    return (cf_errors){.squared_error = squared_error,
                       .squared_values = squared_values,
                       .max_error = cf_f32_from_bits((uint32_t)max_error),
                       .bound_used = cf_f32_from_bits((uint32_t)bound_used)};
}

/* One at a time, for the few arrays that hold a fault, an infinity or a NaN. */
static cf_errors count_errors(const float *a, const float *b, cf_bounds bounds, uint64_t count)
{
    cf_errors errors = {0};

    for (uint64_t i = 0; i < count; i++) {
        const bool is_finite = isfinite(a[i]) && isfinite(b[i]);
        const bool is_equal = a[i] == b[i] || (isnan(a[i]) && isnan(b[i]));
        const double error = is_equal ? 0 : is_finite ? fabs((double)a[i] - b[i]) : INFINITY;
        const double ratio = is_equal    ? 0
                             : is_finite ? error / bound_of(a[i], bounds.each[i], &bounds)
                                         : INFINITY;

        cf_errors_merge(&errors,
                        &(cf_errors){ratio > 1, i, error * error, is_finite ? (double)a[i] * a[i] : 0,
                                     (float)error, (float)ratio});
    }
    return errors;
}

void cf_errors_add(cf_errors *errors, const float *a, const float *b, cf_bounds bounds, uint64_t first,
                   uint64_t count)
{
    if (!bounds.each) /* any finite values will do, times 0 */
        bounds = (cf_bounds){a, 0, bounds.share, bounds.least};

    cf_errors part = sum_errors(a, b, bounds, count);
    if (!isfinite(part.squared_error + part.squared_values) || part.bound_used > 1)
        part = count_errors(a, b, bounds, count);
    part.first_beyond += first;
    cf_errors_merge(errors, &part);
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

CF_WIDE static void add_floats(float *sums, const float *terms, uint64_t count)
{
    for (uint64_t i = 0; i < count; i++)
        sums[i] += terms[i];
}

CF_WIDE static float sign_agreement(const float *a, const float *b, uint64_t count)
{
    float sum = 0, magnitudes = 0;

    for (uint64_t i = 0; i < count; i++) {
        sum += a[i] * b[i];
        magnitudes += fabsf(a[i] * b[i]);
    }
    return magnitudes > 0 ? sum / magnitudes : NAN;
}

void cf_add_floats(float *sums, const float *terms, uint64_t count)
{
    add_floats(sums, terms, count);
}

float cf_sign_agreement(const float *a, const float *b, uint64_t count)
{
    return sign_agreement(a, b, count);
}
