/* P64 §7.4: one f32 scale, then base-3 digits that run on across rows. w = scale * (digit - 1). */
#include "reference/codecs/codec.h"

static void decode(float *out, const cf_payload *payload, uint64_t first, uint64_t count)
{
    const float scale = cf_load_f32(payload->data);

    for (uint64_t i = 0; i < count; i++)
        out[i] = scale * (float)(cf_trit(payload->data + CF_TERNARY_DIGITS_AT, first + i) - 1);
}

static cf_halves halves(const cf_payload *payload, uint64_t first, uint64_t count)
{
    (void)payload, (void)first, (void)count;
    return (cf_halves){{{CF_HALF_UPPER, 2, 1, 4, 1}}};
}

const cf_dtype p64_ternary = {
    .name = "ternary",
    .family = CF_DTYPES_P64,
    .id = 1158,
    .is_quantised = true,
    .shape = CF_SHAPE_FLAT,
    .block_elements = 5,
    .block_bytes = 1,
    .extra_size = &(const cf_extra_size){.once = CF_TERNARY_DIGITS_AT},
    .decode = decode,
    .halves = halves,
};
