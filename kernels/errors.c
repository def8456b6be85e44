#include "kernels/errors.h"

#include <math.h>

#ifdef __x86_64__
#define FOR_EACH_CPU __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define FOR_EACH_CPU
#endif

static inline bool are_unequal(float a, float b)
{
    return (a != b) & !(isnan(a) & isnan(b));
}

/* A NaN or an infinity on one side only is beyond every bound. */
static inline bool is_beyond(float a, float b, float bound)
{
    return are_unequal(a, b) & !(fabsf(a - b) - bound <= 0);
}

FOR_EACH_CPU static cf_errors sum_errors(const float *a, const float *b, const float *bounds, uint64_t count)
{
    float squared_error = 0, squared_values = 0, max_error = 0, bound_used = 0;
    uint32_t unequal = 0, beyond = 0;

#pragma omp simd reduction(+ : squared_error, squared_values, unequal, beyond) reduction(max : max_error, bound_used)
    for (uint64_t i = 0; i < count; i++) {
        const float distance = fabsf(a[i] - b[i]), error = distance > 0 ? distance : 0,
                    ratio = error / bounds[i];

        squared_error += error * error;
        squared_values += a[i] * a[i];
        max_error = error > max_error ? error : max_error;
        bound_used = ratio > bound_used ? ratio : bound_used;
        unequal += are_unequal(a[i], b[i]);
        beyond += is_beyond(a[i], b[i], bounds[i]);
    }
    return (cf_errors){unequal, beyond, 0, 0, squared_error, squared_values, max_error, bound_used};
}

void cf_errors_add(cf_errors *errors, const float *a, const float *b, const float *bounds, uint64_t first,
                   uint64_t count)
{
    enum { LONGEST_SUM = 1 << 16 };

    for (uint64_t start = 0; start < count; start += LONGEST_SUM) {
        cf_errors part = sum_errors(a + start, b + start, bounds + start, cf_min(count - start, LONGEST_SUM));
        uint64_t i = start;

        while (part.unequal > 0 && !are_unequal(a[i], b[i]))
            i++;
        part.first_unequal = first + i;
        while (part.beyond > 0 && !is_beyond(a[i], b[i], bounds[i]))
            i++;
        part.first_beyond = first + i;
        cf_errors_merge(errors, &part);
    }
}

void cf_errors_merge(cf_errors *errors, const cf_errors *later)
{
    if (errors->unequal == 0)
        errors->first_unequal = later->first_unequal;
    if (errors->beyond == 0)
        errors->first_beyond = later->first_beyond;
    errors->unequal += later->unequal;
    errors->beyond += later->beyond;
    errors->squared_error += later->squared_error;
    errors->squared_values += later->squared_values;
    errors->max_error = fmaxf(errors->max_error, later->max_error);
    errors->bound_used = fmaxf(errors->bound_used, later->bound_used);
}

double cf_relative_error(const cf_errors *errors)
{
    return errors->squared_error == 0 ? 0 : sqrt(errors->squared_error / errors->squared_values);
}

FOR_EACH_CPU void cf_add_floats(float *sums, const float *terms, uint64_t count)
{
#pragma omp simd
    for (uint64_t i = 0; i < count; i++)
        sums[i] += terms[i];
}

FOR_EACH_CPU float cf_sign_agreement(const float *a, const float *b, uint64_t count)
{
    float sum = 0, magnitudes = 0;

#pragma omp simd reduction(+ : sum, magnitudes)
    for (uint64_t i = 0; i < count; i++) {
        sum += a[i] * b[i];
        magnitudes += fabsf(a[i] * b[i]);
    }
    return magnitudes > 0 ? sum / magnitudes : 1;
}
