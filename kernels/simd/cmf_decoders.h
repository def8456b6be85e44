/* CMF's dtypes whose values are not, to the bit, integers times a scale. */
#ifndef CF_KERNELS_SIMD_CMF_DECODERS_H
#define CF_KERNELS_SIMD_CMF_DECODERS_H

#include "kernels/simd/layout.h"

/* The codes of LANES elements. Codes from 2 up are an exponent and one bit of mantissa. */
INLINE vf32 mxfp4_values(const uint8_t *nibbles)
{
    const vu32 k = (vu32)widen(elements_of(0), 0);
    uint8_t bytes[8] = {0};

    memcpy(bytes, nibbles, LANES / 2);

    const vu32 codes = (vu32)pick(window_of_8(bytes), (vu16)(k / 2 | 0x80808000)) >> k % 2 * 4;
    const vu32 magnitude = codes & 7;
    return (vf32)(((vu32)(magnitude > 1) & (magnitude + 252) << 22) | ((vu32)(magnitude == 1) & 126U << 23) |
                  (codes & 8) << 28);
}

static void decode_cmf_mxfp4(float *out, const cf_payload *payload, uint64_t first, uint64_t count)
{
    const uint8_t *const exponents = payload->data + payload->rows * payload->cols / 2;
    const size_t end = first + count;
    size_t at = cf_min(end, cf_round_up(first, CF_GROUP));

    payload->dtype->decode(out, payload, first, at - first);
    for (; at + CF_GROUP <= end; at += CF_GROUP) {
        const float scale = cf_mxfp4_scale(exponents[at / CF_GROUP]);

        UNROLLED
        for (size_t k = 0; k < CF_GROUP; k += LANES)
            store(out + (at - first) + k, mxfp4_values(payload->data + (at + k) / 2) * scale);
    }
    payload->dtype->decode(out + (at - first), payload, at, end - at);
}

/* One path's part of eight elements of a row, from a column that is a multiple of eight. */
INLINE octet_f32 blr_path_values(const cf_blr_path *path, size_t cols, size_t row, size_t col)
{
    const octet_f32 g = octet_from_f16(load_octet_f16(path->g + 2 * col));
    const uint8_t *const u = path->u + row * (path->rank / 8);
    octet_f32 sum = {0};

    for (size_t k = 0; k < path->rank; k++) {
        const uint32_t v = path->v[(k * cols + col) / 8];
        const octet_u32 differs =
            ((u[k / 8] >> k % 8 & 1 ? ~v : v) + (octet_u32){0}) >> (octet_u32){0, 1, 2, 3, 4, 5, 6, 7};

        sum += (octet_f32)((octet_u32)(repeat_f16(path->l + 2 * k) * g) ^ differs << 31);
    }
    return repeat_f16(path->h + 2 * row) * sum;
}

static void decode_blr(float *out, const cf_payload *payload, uint64_t first, uint64_t count)
{
    cf_blr_path paths[CF_BLR_MOST_PATHS];
    const size_t path_count = cf_blr_paths(payload, paths);
    const size_t end = first + count;

    for (size_t at = first; at < end;) {
        const size_t skipped = at % OCTET;
        const size_t taken = cf_min(OCTET - skipped, end - at);
        octet_f32 values = {0};

        for (size_t p = 0; p < path_count; p++)
            values +=
                blr_path_values(&paths[p], payload->cols, at / payload->cols, at % payload->cols - skipped);
        for (size_t i = 0; i < taken; i++)
            out[at++ - first] = values[skipped + i];
    }
}

#endif
