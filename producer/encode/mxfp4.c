/* mxfp4. OCP's rule puts a group's peak between 4 and 8 times its scale, and so clips any over 6. Of that
 * scale and the next, a group takes the one that leaves less error. */
#include "producer/encode/encoder.h"

enum { SIGN = 8, PEAK_OCTAVE = 2, MOST_EXPONENT = 252 };

/* Gives the squared error, in units of the scale. */
static inline float choose_codes(uint8_t codes[CF_GROUP], const float *group, int exponent)
{
    const float inverse = cf_f32_from_bits((uint32_t)(254 - exponent) << 23);
    float misses[CF_GROUP];
    float sum = 0;

    for (int k = 0; k < CF_GROUP; k++) {
        const float size = fabsf(group[k]) * inverse;
        /* The levels are half apart up to 2, one apart up to 4, and then 6. */
        const float level = size < 2    ? cf_round(2 * size) / 2
                            : size <= 5 ? cf_round(cf_clamp(size, 2, 4))
                                        : 6;
        const int code = (int)(level < 2 ? 2 * level : level < 6 ? level + 2 : 7);

        codes[k] = (uint8_t)(code && group[k] < 0 ? code | SIGN : code);
        misses[k] = (size - level) * (size - level);
    }
    for (int k = 0; k < CF_GROUP; k++)
        sum += misses[k];
    return sum;
}

CF_WIDE static void encode(const cf_encode_job *job, const cf_band *band)
{
    uint8_t *const exponents = job->out + cf_blocks_size(&job->target);

    for (uint64_t i = 0; i < band->count; i += CF_GROUP) {
        const float *const group = band->values + i;
        const int exponent =
            (int)cf_max(cf_f32_bits(cf_peak(group, CF_GROUP)) >> 23, PEAK_OCTAVE) - PEAK_OCTAVE;
        uint8_t codes[2][CF_GROUP];
        const float error = choose_codes(codes[0], group, exponent);
        const bool takes_next =
            exponent < MOST_EXPONENT && 4 * choose_codes(codes[1], group, exponent + 1) < error;

        cf_pack_codes(job->out + (band->first + i) / 2, codes[takes_next], 4);
        exponents[(band->first + i) / CF_GROUP] = (uint8_t)(exponent + takes_next);
    }
}

const cf_encoder cf_mxfp4_encoder = {.limit = 0x1.8p127f, .encode = encode};
