/* Outliers that replace a few of a row's weights. A lone token is multiplied by the tiles, and then
 * corrected. */
#ifndef CF_KERNELS_SIMD_OVERLAYS_H
#define CF_KERNELS_SIMD_OVERLAYS_H

#include "kernels/simd/layout.h"

/* Adds what outliers change in the products of rows [first, end) with x; or NaN, in a row whose outliers are
 * repeated or out of order. */
typedef void overlay_corrector(float *out, const cf_payload *weights, const float *x, size_t first,
                               size_t end);

INLINE float one_f16(const uint8_t *at)
{
    return octet_from_f16((octet_f16){cf_load_u16(at)})[0];
}

static void correct_q1s(float *out, const cf_payload *weights, const float *x, size_t first, size_t end)
{
    static const float codes[] = {-1, 1};
    const size_t cols = weights->cols;
    const uint8_t *entry = weights->outliers + cf_q1s_outliers_before(weights, first * cols) * CF_Q1S_ENTRY;
    const uint8_t *const last =
        weights->outliers + cf_q1s_outliers_before(weights, end * cols) * CF_Q1S_ENTRY;

    for (size_t row = first, next = 0; row < end; row++) {
        bool is_sorted = true;
        float sum = 0;

        for (; entry < last && cf_load_u32(entry) < (row + 1) * cols; entry += CF_Q1S_ENTRY) {
            const size_t i = cf_load_u32(entry);
            const uint8_t *const tile = weights->data + i / CF_GROUP * CF_Q1_TILE;
            const float code = codes[cf_load_u32(tile + 2) >> i % CF_GROUP & 1];

            sum += x[i - row * cols] * (one_f16(entry + CF_Q1S_VALUE_AT) - code * one_f16(tile));
            is_sorted &= i >= next;
            next = i + 1;
        }
        out[row] += is_sorted ? sum : NAN;
    }
}

static void correct_q1t(float *out, const cf_payload *weights, const float *x, size_t first, size_t end)
{
    static const uint16_t reciprocals[] = {FIVE_PLACES}; /* see ternary_digits */
    static const float codes[] = {0, 1, -1};
    const uint8_t *const pointers = weights->data + cf_blocks_size(weights);
    const uint8_t *const entries = pointers + 4 * (weights->rows + 1);

    for (size_t row = first; row < end; row++) {
        const uint8_t *const tiles = weights->data + row * (weights->cols / CF_GROUP) * CF_Q1T_TILE;
        const size_t last = cf_load_u32(pointers + 4 * (row + 1));
        bool is_sorted = true;
        float sum = 0;

        for (size_t i = cf_load_u32(pointers + 4 * row), next = 0; i < last; i++) {
            const uint8_t *const entry = entries + i * CF_Q1T_ENTRY;
            const unsigned col = cf_load_u16(entry), k = col % CF_GROUP;
            const uint8_t *const tile = tiles + col / CF_GROUP * CF_Q1T_TILE;
            const float code = codes[(uint16_t)(tile[2 + k / 5] * reciprocals[k % 5]) * 3 >> 16];

            sum += x[col] * (one_f16(entry + CF_Q1T_VALUE_AT) - code * one_f16(tile));
            is_sorted &= col >= next;
            next = col + 1;
        }
        out[row] += is_sorted ? sum : NAN;
    }
}

#endif
