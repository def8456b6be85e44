#include "conformance/suite/dtypes/mistakes.h"

#include "conformance/suite/dtypes/answer.h"
#include "producer/sample_payload.h"
#include "reference/codecs/codec.h"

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

/* The bytes of each block that hold its codes, or their low bits. */
static cf_range codes_in_block(const cf_dtype *dtype)
{
    if (dtype == &p64_q6_k || dtype == &p64_q4_k_soa)
        return (cf_range){0, 128};
    if (dtype->family == CF_DTYPES_P64 && dtype != &p64_ternary) /* the nibbles come last */
        return (cf_range){dtype->block_bytes - dtype->block_elements / 2, dtype->block_elements / 2};
    return (cf_range){2 * dtype->scale_count, dtype->block_bytes - 2 * dtype->scale_count};
}

static cf_range high_bits_in_block(const cf_dtype *dtype)
{
    if (dtype == &p64_q6_k)
        return (cf_range){128, 64};
    return dtype == &p64_q5_k ? (cf_range){16, 32} : (cf_range){2 * dtype->scale_count, 4};
}

static void change_fields(const cf_mistaken_decoding *a, cf_range field, cf_field_change *change)
{
    const cf_dtype *const dtype = a->payload.dtype;
    uint8_t *const blocks = a->bytes + (dtype == &p64_ternary ? CF_TERNARY_DIGITS_AT : 0);

    for (uint64_t at = 0; at < cf_blocks_size(&a->payload); at += dtype->block_bytes)
        change(blocks + at + field.offset, field.size, a->argument);
}

float *cf_decode_mistakenly(cf_scope *scope, const cf_mistake *mistake, const cf_payload *payload)
{
    cf_mistaken_decoding attempt = {.scope = scope, .payload = *payload, .argument = mistake->argument};

    attempt.bytes = cf_sample_extend(scope, &attempt.payload, 0);
    cf_payload_index(scope, &attempt.payload);
    if (mistake->payload)
        mistake->payload(&attempt);
    if (mistake->codes)
        change_fields(&attempt, codes_in_block(payload->dtype), mistake->codes);
    if (mistake->high_bits)
        change_fields(&attempt, high_bits_in_block(payload->dtype), mistake->high_bits);
    if (!attempt.values)
        attempt.values = cf_decode_all(scope, &attempt.payload);
    if (!mistake->value)
        return attempt.values;

    float *const wrong = CF_NEW(scope, float, cf_payload_elements(payload));
    for (uint64_t i = 0; i < cf_payload_elements(payload); i++)
        wrong[i] = mistake->value(&attempt, i);
    return wrong;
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
