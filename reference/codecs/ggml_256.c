/* GGML's blocks of 256, and P64's own repacking of Q4_K (§7.2.1). d and dmin are f16. */
#include "reference/codecs/encoder.h"

enum { BLOCK = 256, GROUPS = BLOCK / CF_GROUP, NIBBLE_BYTES = BLOCK / 2, Q4_K_NIBBLES_AT = 16 };
enum { SOA_SCALES_AT = NIBBLE_BYTES, SOA_MINIMUMS_AT = SOA_SCALES_AT + 2 * GROUPS };

typedef struct {
    float scale, minimum;
} group_line;

/* d, dmin, s[12]: a six-bit scale and minimum for each group. The first four pairs have a byte each. The rest
 * have a nibble, and take their top two bits from the bytes of the first four. */
static inline group_line packed_line(const uint8_t *block, unsigned group)
{
    const uint8_t *const s = block + 4;
    const int scale = group < 4 ? s[group] & 63 : (s[group + 4] & 0x0f) | (s[group - 4] >> 6) << 4;
    const int minimum = group < 4 ? s[group + 4] & 63 : s[group + 4] >> 4 | (s[group] >> 6) << 4;

    return (group_line){cf_load_f16(block) * (float)scale, cf_load_f16(block + 2) * (float)minimum};
}

static group_line soa_line(const uint8_t *block, unsigned group)
{
    return (group_line){cf_load_f16(block + SOA_SCALES_AT + 2 * group),
                        cf_load_f16(block + SOA_MINIMUMS_AT + 2 * group)};
}

static float on_line(group_line line, int code)
{
    return line.scale * (float)code - line.minimum;
}

/* Each 32 bytes hold one group in their low halves, and the next in their high halves. */
static int nibble(const uint8_t *qs, unsigned k)
{
    return qs[k / 64 * 32 + k % 32] >> (k / 32 % 2 * 4) & 0x0f;
}

/* d, dmin, s[12], qs[128] */
static float q4_k(const uint8_t *block, unsigned k)
{
    return on_line(packed_line(block, k / CF_GROUP), nibble(block + Q4_K_NIBBLES_AT, k));
}

/* qs[128], f16 scale[8], f16 minimum[8] */
static float q4_k_soa(const uint8_t *block, unsigned k)
{
    return on_line(soa_line(block, k / CF_GROUP), nibble(block, k));
}

/* d, dmin, s[12], qh[32], qs[128]: bit g of qh[l] is the fifth bit of group g's element l. */
static float q5_k(const uint8_t *block, unsigned k)
{
    const int fifth = block[16 + k % CF_GROUP] >> (k / CF_GROUP) & 1;
    return on_line(packed_line(block, k / CF_GROUP), nibble(block + 48, k) | fifth << 4);
}

static float q6_k_scale(const uint8_t *block, unsigned k)
{
    return cf_load_f16(block + 208) * (float)(int8_t)block[192 + k / 16];
}

/* ql[128], qh[64], int8 scale[16], d: two halves of four groups. */
static float q6_k(const uint8_t *block, unsigned k)
{
    const unsigned half = k / 128, group = k % 128 / CF_GROUP, l = k % CF_GROUP;
    const int low = block[64 * half + 32 * (group % 2) + l] >> (group / 2 * 4) & 0x0f;
    const int high = block[128 + 32 * half + l] >> (2 * group) & 3;

    return q6_k_scale(block, k) * (float)((low | high << 4) - 32);
}

CF_BLOCK_DECODER(decode_q4_k, q4_k)
CF_BLOCK_DECODER(decode_q4_k_soa, q4_k_soa)
CF_BLOCK_DECODER(decode_q5_k, q5_k)
CF_BLOCK_DECODER(decode_q6_k, q6_k)

static void encode_soa(const cf_encode_job *job, const cf_band *band)
{
    for (uint64_t i = band->first / BLOCK; i < (band->first + band->count) / BLOCK; i++) {
        const uint8_t *const from = job->source->data + i * p64_q4_k.block_bytes;
        uint8_t *const to = job->out + i * p64_q4_k_soa.block_bytes;

        memcpy(to, from + Q4_K_NIBBLES_AT, NIBBLE_BYTES);
        for (unsigned group = 0; group < GROUPS; group++) {
            const group_line line = packed_line(from, group);

            cf_store_u16(to + SOA_SCALES_AT + 2 * group, cf_f32_to_f16(line.scale));
            cf_store_u16(to + SOA_MINIMUMS_AT + 2 * group, cf_f32_to_f16(line.minimum));
        }
    }
}

/* The levels open to a group of any dtype but Q6_K. */
static inline cf_levels group_levels(const cf_dtype *dtype, const uint8_t *block, unsigned group)
{
    const group_line line = dtype == &p64_q4_k_soa ? soa_line(block, group) : packed_line(block, group);

    return (cf_levels){on_line(line, 0), on_line(line, dtype == &p64_q5_k ? 31 : 15), line.scale};
}

/* What rounding a group's scale and minimum to f16 can add. */
static float soa_rounding(cf_levels levels)
{
    return (15 * cf_larger(fabsf(levels.step), CF_SCALE_FLOOR) +
            cf_larger(fabsf(levels.low), CF_SCALE_FLOOR)) *
           0x1.01p-11f;
}

/* GGML searches for its scales, and clips where that pays. Repacking Q4_K adds only rounding. */
CF_WIDE static void bound(float *bounds, const cf_payload *encoded, const cf_band *source)
{
    const cf_dtype *const dtype = encoded->dtype;
    const bool is_soa = dtype == &p64_q4_k_soa, is_repacked = is_soa && source->dtype == &p64_q4_k;

    for (uint64_t i = 0; i < source->count; i += BLOCK) {
        const uint8_t *const block = encoded->data + (source->first + i) / BLOCK * dtype->block_bytes;
        const float peak = cf_peak(source->values + i, BLOCK);

        for (unsigned k = 0; k < BLOCK; k += CF_GROUP) {
            const cf_levels levels = group_levels(dtype, block, k / CF_GROUP);
            float *const run = bounds + i + k;
            /* A quiet group's scale is rounded on the block's grid, but that cannot wipe out a louder one. */
            const float ceiling = fminf(peak / 3, peak / 24 + cf_peak(source->values + i + k, CF_GROUP) / 3);

            cf_bound_by_levels(run, source->values + i + k, CF_GROUP, levels, ceiling);
            for (int j = 0; is_soa && j < CF_GROUP; j++)
                run[j] = (is_repacked ? 0 : run[j]) + soa_rounding(levels) * (is_repacked ? 1.0f : 2.0f);
        }
    }
}

CF_WIDE static void bound_q6_k(float *bounds, const cf_payload *encoded, const cf_band *source)
{
    enum { RUN = 16 };

    for (uint64_t i = 0; i < source->count; i += BLOCK) {
        const uint8_t *const block = encoded->data + (source->first + i) / BLOCK * p64_q6_k.block_bytes;
        const float ceiling = cf_peak(source->values + i, BLOCK) / 8;

        for (unsigned k = 0; k < BLOCK; k += RUN) {
            const float step = q6_k_scale(block, k);

            cf_bound_by_levels(bounds + i + k, source->values + i + k, RUN,
                               (cf_levels){-32 * step, 31 * step, step}, ceiling);
        }
    }
}

static const cf_encoder soa_encoder = {.limit = CF_F16_MAX, .only_from = &p64_q4_k, .encode = encode_soa};

const cf_dtype p64_q4_k = {CF_GGML_BLOCKS("Q4_K", 12, BLOCK, 144), .scale_count = 2, .decode = decode_q4_k,
                           .bound = bound};
const cf_dtype p64_q5_k = {CF_GGML_BLOCKS("Q5_K", 13, BLOCK, 176), .scale_count = 2, .decode = decode_q5_k,
                           .bound = bound};
const cf_dtype p64_q6_k = {CF_GGML_BLOCKS("Q6_K", 14, BLOCK, 210), .scale_at = 208, .scale_count = 1,
                           .decode = decode_q6_k, .bound = bound_q6_k};
const cf_dtype p64_q4_k_soa = {CF_GGML_BLOCKS("Q4_K_SOA", 112, BLOCK, 160),
                               .scale_at = SOA_SCALES_AT,
                               .scale_count = 2 * GROUPS,
                               .decode = decode_q4_k_soa,
                               .bound = bound,
                               .encoder = &soa_encoder};
