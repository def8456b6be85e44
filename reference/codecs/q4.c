/* CMF §3.2: w = (nibble - 8) * scale, with an f16 scale for each 32 and element 2k in the low half of byte k.
 * q4_block has all the nibbles, then all the scales. q4_tiled has tiles of {scale, nibbles}. */
#include "reference/codecs/codec.h"

enum { NIBBLE_BYTES = CF_GROUP / 2 };

static float weight(const uint8_t *nibbles, uint64_t k, const uint8_t *scale)
{
    return (float)(cf_code(nibbles, k, 4) - 8) * cf_load_f16(scale);
}

static void decode_block(float *out, const cf_payload *payload, uint64_t first, uint64_t count)
{
    const uint8_t *const scales = payload->data + cf_blocks_size(payload);

    for (uint64_t i = first; i < first + count; i++)
        *out++ = weight(payload->data, i, scales + 2 * (i / CF_GROUP));
}

static float tile_weight(const uint8_t *tile, unsigned k)
{
    return weight(tile + 2, k, tile);
}

CF_BLOCK_DECODER(decode_tiled, tile_weight)

const cf_dtype cmf_q4_block = {
    .name = "q4_block",
    .family = CF_DTYPES_CMF,
    .id = 4,
    .is_quantised = true,
    .shape = CF_SHAPE_FLAT,
    .block_elements = CF_GROUP,
    .block_bytes = NIBBLE_BYTES,
    .extra_size = &(const cf_extra_size){.bits_per_block = 16},
    .decode = decode_block,
    .halves = cf_trailing_halves,
};
const cf_dtype cmf_q4_tiled = {CF_CMF_GROUPS("q4_tiled", 11, 2 + NIBBLE_BYTES), .scale_count = 1,
                               .decode = decode_tiled, .halves = cf_block_halves};
