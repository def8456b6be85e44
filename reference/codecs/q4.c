/* CMF §3.2: w = (nibble - 8) * scale, with an f16 scale for each 32 and element 2k in the low half of byte k.
 * q4_block has all the nibbles, then all the scales. q4_tiled has tiles of {scale, nibbles}. */
#include "reference/codecs/encoder.h"

enum { NIBBLE_BYTES = CF_GROUP / 2 };

static float weight(const uint8_t *nibbles, uint64_t k, const uint8_t *scale)
{
    return (float)(cf_code(nibbles, k, 4) - 8) * cf_load_f16(scale);
}

static uint64_t block_extra_size(uint64_t rows, uint64_t cols)
{
    return 2 * cf_ceil_div(cf_mul(rows, cols), CF_GROUP);
}

static void decode_block(float *out, const cf_payload *payload, uint64_t first, uint64_t count)
{
    const uint8_t *const scales = payload->data + cf_blocks_size(payload);

    for (uint64_t i = first; i < first + count; i++)
        *out++ = weight(payload->data, i, scales + 2 * (i / CF_GROUP));
}

static cf_halves block_halves(const cf_payload *payload, uint64_t first, uint64_t count)
{
    return (cf_halves){{cf_scale_run(cf_blocks_size(payload), CF_GROUP, first, count)}};
}

/* The last group is padded with weights of zero. */
static void pad_sample(cf_scope *scope, cf_payload *payload, uint8_t *bytes, cf_random *random)
{
    (void)scope, (void)random;
    for (uint64_t i = cf_payload_elements(payload); i % CF_GROUP != 0; i++)
        bytes[i / 2] = (uint8_t)(i % 2 ? 0x80 | (bytes[i / 2] & 0x0f) : 8);
}

static float tile_weight(const uint8_t *tile, unsigned k)
{
    return weight(tile + 2, k, tile);
}

CF_BLOCK_DECODER(decode_tiled, tile_weight)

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
        encode_group(job->out + group * NIBBLE_BYTES, scales + 2 * group, band->values + i);
    }
}

static void encode_tile(uint8_t *tile, const float *group)
{
    encode_group(tile + 2, tile, group);
}

static void bound(float *bounds, const cf_payload *encoded, const cf_band *source)
{
    (void)encoded;
    cf_bound_by_peak(bounds, source, CF_GROUP, 7, CF_HALF_STEP);
}

static const cf_encoder block_encoder = {.limit = 7 * CF_F16_MAX, .encode = encode_block};
static const cf_encoder tile_encoder = {
    .limit = 7 * CF_F16_MAX, .encode = cf_encode_tiles, .encode_tile = encode_tile};

const cf_dtype cmf_q4_block = {
    .name = "q4_block",
    .family = CF_DTYPES_CMF,
    .id = 4,
    .is_quantised = true,
    .shape = CF_SHAPE_FLAT,
    .block_elements = CF_GROUP,
    .block_bytes = NIBBLE_BYTES,
    .extra_size = block_extra_size,
    .decode = decode_block,
    .halves = block_halves,
    .shape_sample = pad_sample,
    .bound = bound,
    .encoder = &block_encoder,
};
const cf_dtype cmf_q4_tiled = {CF_CMF_GROUPS("q4_tiled", 11, 2 + NIBBLE_BYTES),
                               .scale_count = 1,
                               .decode = decode_tiled,
                               .halves = cf_block_halves,
                               .bound = bound,
                               .encoder = &tile_encoder};
