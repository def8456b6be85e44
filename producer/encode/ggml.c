/* GGML's blocks, and P64's Q4_K_SOA. The bytes are the same as GGML's, whose encoders choose codes against
 * the scale before it is rounded. */
#include "producer/encode/encoder.h"
#include "reference/codecs/ggml_256.h"

/* Stores d, and gives its inverse: 0 if it has none. */
static float store_d(uint8_t *block, float d)
{
    cf_store_u16(block, cf_f32_to_f16(d));
    return fabsf(d) > 0x1p-126f ? 1 / d : 0;
}

/* The first value of greatest magnitude gets code 0, so d has the opposite sign. */
CF_WIDE static void encode_symmetric(uint8_t *restrict block, const float *restrict group, unsigned bits)
{
    const float peak = cf_peak(group, CF_GROUP), zero = (float)(1 << (bits - 1));
    uint8_t codes[CF_GROUP], *const qs = block + (bits == 5 ? 6 : 2);
    int signs = 0, at = 0;

    for (int k = 0; k < CF_GROUP; k++)
        signs |= (group[k] == peak) | (group[k] == -peak) << 1;
    while (signs == 3 && fabsf(group[at]) != peak)
        at++;

    const float inverse = store_d(block, (signs == 3 ? group[at] : signs == 1 ? peak : -peak) / -zero);
    for (int k = 0; k < CF_GROUP; k++)
        codes[k] = (uint8_t)(int)cf_clamp(group[k] * inverse + (zero + 0.5f), 0, 2 * zero - 1);
    for (int k = 0; k < 16; k++)
        qs[k] = (uint8_t)((codes[k] & 0x0f) | codes[k + 16] << 4);
    if (bits == 5) {
        for (int k = 0; k < CF_GROUP; k++)
            codes[k] >>= 4;
        cf_pack_codes(block + 2, codes, 1);
    }
}

static void encode_q4_0(uint8_t *block, const float *group)
{
    encode_symmetric(block, group, 4);
}

static void encode_q5_0(uint8_t *block, const float *group)
{
    encode_symmetric(block, group, 5);
}

CF_WIDE static void encode_q8_0(uint8_t *restrict block, const float *restrict group)
{
    const float inverse = store_d(block, cf_peak(group, CF_GROUP) / 127);

    for (int k = 0; k < CF_GROUP; k++) {
        const float scaled = group[k] * inverse;
        block[2 + k] = (uint8_t)((int)(2 * scaled) - (int)scaled); /* halves round away from zero */
    }
}

/* Copies the nibbles of Q4_K, and multiplies out its two levels of scales. */
static void encode_soa(const cf_encode_job *job, const cf_band *band)
{
    for (uint64_t i = band->first / CF_K_BLOCK; i < (band->first + band->count) / CF_K_BLOCK; i++) {
        const uint8_t *const from = job->source->data + i * p64_q4_k.block_bytes;
        uint8_t *const to = job->out + i * p64_q4_k_soa.block_bytes;

        memcpy(to, from + CF_Q4_K_NIBBLES_AT, CF_K_NIBBLE_BYTES);
        for (unsigned group = 0; group < CF_K_GROUPS; group++) {
            const cf_k_group line = cf_packed_group(from, group);

            cf_store_u16(to + CF_SOA_SCALES_AT + 2 * group, cf_f32_to_f16(line.scale));
            cf_store_u16(to + CF_SOA_MINIMUMS_AT + 2 * group, cf_f32_to_f16(line.minimum));
        }
    }
}

const cf_encoder cf_q4_0_encoder = {.limit = 8 * CF_F16_MAX, .encode_tile = encode_q4_0};
const cf_encoder cf_q5_0_encoder = {.limit = 16 * CF_F16_MAX, .encode_tile = encode_q5_0};
const cf_encoder cf_q8_0_encoder = {.limit = 127 * CF_F16_MAX, .encode_tile = encode_q8_0};

const cf_encoder cf_soa_encoder = {.limit = CF_F16_MAX, .only_from = &p64_q4_k, .encode = encode_soa};
