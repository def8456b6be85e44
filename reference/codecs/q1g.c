/* q1g (C38): a sign bit for each element, then an f16 scale for each 128. A set bit is +scale. */
#include "reference/codecs/codec.h"

static void decode(float *out, const cf_payload *payload, uint64_t first, uint64_t count)
{
    const uint8_t *const scales = payload->data + cf_blocks_size(payload);

    for (uint64_t i = first; i < first + count; i++) {
        const float scale = cf_load_f16(scales + 2 * (i / CF_Q1G_GROUP));

        *out++ = cf_code(payload->data, i, 1) ? scale : -scale;
    }
}

const cf_dtype cmf_q1g = {
    .name = "q1g",
    .family = CF_DTYPES_CMF,
    .id = 20,
    .is_quantised = true,
    .shape = CF_SHAPE_GROUPS,
    .block_elements = CF_Q1G_GROUP,
    .block_bytes = CF_Q1G_GROUP / 8,
    .extra_size = &(const cf_extra_size){.bits_per_block = 16},
    .decode = decode,
    .halves = cf_trailing_halves,
};
