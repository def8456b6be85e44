#include "conformance/suite/dtypes/mistakes.h"

#include "conformance/suite/dtypes/answer.h"
#include "producer/sample_payload.h"

const cf_mistake *cf_mistake_at(size_t index)
{
    static const cf_mistake *const parts[] = {cf_code_mistakes, cf_value_mistakes};

    for (size_t part = 0; part < CF_COUNT(parts); part++)
        for (const cf_mistake *mistake = parts[part]; mistake->phrase; mistake++)
            if (index-- == 0)
                return mistake;
    return NULL;
}

bool cf_mistake_applies(const cf_mistake *mistake, const cf_dtype *dtype)
{
    for (size_t i = 0; i < CF_MISTAKE_DTYPES; i++)
        if (mistake->dtypes[i] == dtype)
            return true;
    return !mistake->dtypes[0];
}

float *cf_decode_mistakenly(cf_scope *scope, const cf_mistake *mistake, const cf_payload *payload)
{
    cf_mistaken_decoding attempt = {.scope = scope, .payload = *payload, .argument = mistake->argument};

    attempt.bytes = cf_sample_extend(scope, &attempt.payload, 0);
    cf_payload_index(scope, &attempt.payload);
    if (mistake->before)
        mistake->before(&attempt);
    attempt.values = cf_decode_all(scope, &attempt.payload);
    if (mistake->after)
        mistake->after(&attempt);
    return attempt.values;
}

const cf_mistake *cf_find_mistake(cf_scope *scope, const cf_payload *payload, const float *given)
{
    const cf_mistake *mistake;
    bool is_match = false;

    for (size_t i = 0; !is_match && (mistake = cf_mistake_at(i)); i++) {
        CF_SCRATCH(scratch, scope);
        uint64_t first;

        is_match =
            cf_mistake_applies(mistake, payload->dtype) &&
            cf_count_wrong(payload, cf_decode_mistakenly(scratch, mistake, payload), given, &first) == 0;
    }
    return mistake;
}
