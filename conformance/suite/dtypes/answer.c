#include "conformance/suite/dtypes/answer.h"

#include "reference/codecs/layout.h"

#include <math.h>

float *cf_decode_all(cf_scope *scope, const cf_payload *payload)
{
    float *const values = CF_NEW(scope, float, cf_payload_elements(payload));

    payload->dtype->decode(values, payload, 0, cf_payload_elements(payload));
    return values;
}

float cf_decoding_tolerance(const cf_dtype *dtype)
{
    if (dtype == &cmf_q4tp || dtype == &cmf_q2tp)
        return 1e-5f;
    return dtype->is_quantised ? 0x1p-22f : 0;
}

static bool agree(float expected, float given, float tolerance)
{
    if (!isfinite(expected))
        return isnan(expected) ? isnan(given) : given == expected;
    return fabs((double)given - expected) <= tolerance * fabs((double)expected);
}

uint64_t cf_count_wrong(const cf_payload *payload, const float *expected, const float *given, uint64_t *first)
{
    const float tolerance = cf_decoding_tolerance(payload->dtype);
    uint64_t count = 0;

    if (memcmp(expected, given, cf_payload_elements(payload) * sizeof *given) == 0)
        return 0;
    for (uint64_t i = 0; i < cf_payload_elements(payload); i++)
        if (!agree(expected[i], given[i], tolerance) && count++ == 0)
            *first = i;
    return count;
}
