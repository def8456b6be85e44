/* Random payloads: any codes, under scales of a modest size. */
#include "reference/codecs/codec.h"

uint8_t *cf_sample_extend(cf_scope *scope, cf_payload *payload, uint64_t more)
{
    uint8_t *const bytes = cf_alloc(scope, payload->size + more, 1);

    memcpy(bytes, payload->data, payload->size);
    payload->data = bytes;
    payload->size += more;
    return bytes;
}

unsigned cf_sample_outlier(uint64_t group, uint64_t groups, cf_random *random)
{
    if (group == 0)
        return 0;
    return group == groups - 1 ? CF_GROUP - 1 : (unsigned)cf_random_below(random, CF_GROUP);
}

static uint16_t random_half(cf_half_kind kind, cf_random *random)
{
    const float unit = cf_random_unit(random);

    switch (kind) {
    case CF_HALF_SCALE:
        return cf_f32_to_f16((unit + 1.5f) / 64);
    case CF_HALF_WEIGHT:
        return cf_f32_to_f16(unit);
    case CF_HALF_UPPER:
        return cf_f32_to_bf16(unit);
    case CF_HALF_LADDER_BASE:
        return cf_f32_to_f16(unit - 7);
    default:
        return cf_f32_to_f16((unit + 2) / 32);
    }
}

static void set_halves(const cf_payload *payload, cf_random *random)
{
    const cf_halves halves = payload->dtype->halves(payload, 0, cf_payload_elements(payload));
    uint8_t *const bytes = (uint8_t *)payload->data; /* our own */

    for (const cf_half_run *run = halves.runs; run < halves.runs + CF_COUNT(halves.runs); run++)
        for (uint64_t i = 0; i < run->count * run->width; i++)
            cf_store_u16(bytes + cf_half_at(run, i), random_half(run->kind, random));
}

cf_payload cf_payload_sample(cf_scope *scope, const cf_dtype *dtype, uint64_t rows, uint64_t cols,
                             cf_random *random)
{
    const uint64_t size = cf_dtype_size(dtype, rows, cols);
    uint8_t *const bytes = cf_alloc(scope, size, 1);
    cf_payload payload = {.dtype = dtype, .data = bytes, .size = size, .rows = rows, .cols = cols, .rank = 2};

    cf_random_fill(random, bytes, size);
    if (dtype->shape_sample)
        dtype->shape_sample(scope, &payload, bytes, random);
    cf_payload_index(scope, &payload);
    if (payload.is_decodable && dtype->halves && cf_payload_elements(&payload) > 0)
        set_halves(&payload, random);
    return payload;
}
