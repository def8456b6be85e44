#include "conformance/suite/forward/tolerance.h"

#include <float.h>
#include <math.h>

const char *const cf_arithmetic_names[] = {"f32", "f16", "bf16", "int8"};

/* The relative error, as a standard deviation, that one rounding leaves in a vector of activations. */
static const double errors[CF_ARITHMETIC_COUNT] = {
    /* A sum of 256 terms in any order, or an exp that is good to 16 bits. */
    [CF_ARITHMETIC_F32] = 0x1p-16,
    /* Half a unit in the last of 11 places, and of 8. */
    [CF_ARITHMETIC_F16] = 0x1p-11,
    [CF_ARITHMETIC_BF16] = 0x1p-8,
    /* Steps of absmax / 127, with absmax at 3 times the RMS; an even spread has step / sqrt(12). */
    [CF_ARITHMETIC_INT8] = 3.0 / 127 / 3.4641,
};

/* Each layer rounds the inputs of four products. Their errors are independent, and so add in squares. */
enum { ROUNDINGS_PER_LAYER = 4 };
/* The worst of some 500 results lies within 4 deviations, and softmax and gating can triple an error. */
enum { DEVIATIONS = 4, GAIN = 3 };

double cf_rounding_error(cf_arithmetic arithmetic)
{
    return errors[arithmetic];
}

double cf_relative_tolerance(const cf_settings *s, cf_arithmetic arithmetic)
{
    const double roundings = (double)(ROUNDINGS_PER_LAYER * (s->layers * s->loops + s->mtp.layers) + 1);

    /* Where the model itself rounds to f16, the least error before that can tip a value either way. */
    const cf_arithmetic widest =
        s->rounds_rotated_inputs && arithmetic == CF_ARITHMETIC_F32 ? CF_ARITHMETIC_F16 : arithmetic;

    return DEVIATIONS * GAIN * sqrt(roundings) * errors[widest];
}

double cf_root_mean_square(const float *values, size_t count)
{
    double squares[4] = {0}; /* several sums, so that none waits for the last */
    size_t i = 0;

    for (; i + 4 <= count; i += 4)
        for (size_t k = 0; k < 4; k++)
            squares[k] += (double)values[i + k] * values[i + k];
    for (; i < count; i++)
        squares[0] += (double)values[i] * values[i];
    return sqrt((squares[0] + squares[1] + squares[2] + squares[3]) / (double)count);
}

double cf_greatest_gap(const float *a, const float *b, size_t count)
{
    double worst = 0;

    for (size_t i = 0; i < count; i++) {
        const double gap = fabs((double)a[i] - b[i]);

        if (!(gap <= worst))
            worst = isnan(gap) ? INFINITY : gap;
    }
    return worst;
}

void cf_export_tolerances(cJSON *entry, const double tolerances[CF_ARITHMETIC_COUNT])
{
    cf_json_put_number(entry, "tolerance", tolerances[CF_ARITHMETIC_F32]);
    cf_json_put_text(entry, "tolerance_kind", "absolute");

    cJSON *const each = cf_json_put_object(entry, "tolerance_by_arithmetic");
    for (size_t i = 0; i < CF_ARITHMETIC_COUNT; i++)
        cf_json_put_number(each, cf_arithmetic_names[i], fmin(tolerances[i], FLT_MAX));
}
