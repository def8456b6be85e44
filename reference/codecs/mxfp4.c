/* mxfp4 (C38): a 4-bit float for each element, with element 2k in the low half of byte k; then a byte e for
 * each 32, which scales them by 2^(e - 127). GGML's MXFP4 has another order. */
#include "reference/codecs/codec.h"

#include <math.h>

float cf_mxfp4_scale(uint8_t exponent)
{
    return exponent == UINT8_MAX ? NAN : ldexpf(1, exponent - 127);
}

static void decode(float *out, const cf_payload *payload, uint64_t first, uint64_t count)
{
    static const float values[16] = {0, 0.5f, 1, 1.5f, 2, 3, 4, 6, -0.0f, -0.5f, -1, -1.5f, -2, -3, -4, -6};
    const uint8_t *const exponents = payload->data + cf_blocks_size(payload);

    for (uint64_t i = first; i < first + count; i++)
        *out++ = values[cf_code(payload->data, i, 4)] * cf_mxfp4_scale(exponents[i / CF_GROUP]);
}

static cf_occurrences find_wild_scales(const cf_payload *payload, uint64_t first, uint64_t count)
{
    const uint64_t exponents = cf_blocks_size(payload),
                   end = exponents + cf_ceil_div(first + count, CF_GROUP);
    cf_occurrences found = {0};

    for (uint64_t at = exponents + first / CF_GROUP; at < end; at++)
        if (payload->data[at] > CF_MXFP4_LAST_SAFE_EXPONENT)
            cf_occurs(&found, at);
    return found;
}

/* It has no 16-bit floats: the empty run only says where the first element's scale lies. */
static cf_halves halves(const cf_payload *payload, uint64_t first, uint64_t count)
{
    (void)count;
    return (cf_halves){{{CF_HALF_SCALE, cf_blocks_size(payload) + first / CF_GROUP, 0, 1, 1}}};
}

const cf_dtype cmf_mxfp4 = {CF_CMF_GROUPS("mxfp4", 21, CF_GROUP / 2),
                            .extra_size = &(const cf_extra_size){.bits_per_block = 8}, .decode = decode,
                            .halves = halves, .find_wild_scales = find_wild_scales};
