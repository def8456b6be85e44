/* q4_block and q4_tiled: a group's scale is its peak over 7. */
#include "producer/encode/encoder.h"

CF_WIDE static void encode_group(uint8_t *nibbles, uint8_t *scale, const float *group)
{
    uint8_t codes[CF_GROUP];

    cf_quantise(codes, group, CF_GROUP, cf_store_scale(scale, cf_peak(group, CF_GROUP) / 7), 7, 8);
    cf_pack_codes(nibbles, codes, 4);
}

static void encode_block(const cf_encode_job *job, const cf_band *band)
{
    uint8_t *const scales = job->out + cf_blocks_size(&job->target);

    for (uint64_t i = 0; i < band->count; i += CF_GROUP) {
        const uint64_t group = (band->first + i) / CF_GROUP;
        encode_group(job->out + group * (CF_GROUP / 2), scales + 2 * group, band->values + i);
    }
}

static void encode_tile(uint8_t *tile, const float *group)
{
    encode_group(tile + 2, tile, group);
}

const cf_encoder cf_q4_block_encoder = {.limit = 7 * CF_F16_MAX, .encode = encode_block};
const cf_encoder cf_q4_tiled_encoder = {.limit = 7 * CF_F16_MAX, .encode_tile = encode_tile};
