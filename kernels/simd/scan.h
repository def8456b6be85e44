/* The loops that `check` runs over every byte. */
#ifndef CF_KERNELS_SIMD_SCAN_H
#define CF_KERNELS_SIMD_SCAN_H

#include "kernels/scans.h"
#include "kernels/simd/layer.h"

static uint64_t fold64(const uint8_t *data, size_t words)
{
    const size_t whole = words / 8 * 8;
    vu64 lanes = {0};
    uint64_t fold = 0;

    for (size_t i = 0; i < whole; i += 8) {
        read_ahead(data + 8 * i, CACHE_LINE);
        lanes = fold_line(lanes, data + 8 * i);
    }
    for (int i = 0; i < VECTOR_BYTES / 8; i++)
        fold ^= lanes[i];
    /* cf_fmix64's last step commutes with XOR, so it is taken once. */
    return fold ^ fold >> 33 ^ cf_scalar_scans.fold64(data + 8 * whole, words - whole);
}

/* Each load covers as many whole records as fit, and the lanes between them are masked out. */
static uint16_t peak16(const uint8_t *data, size_t count, size_t stride, size_t width)
{
    if (count < CODE_LANES || width > CODE_LANES)
        return cf_scalar_scans.peak16(data, count, stride, width);
    if (stride % 2)
        return (uint16_t)cf_max(peak16(data, count - count / 2, 2 * stride, width),
                                peak16(data + stride, count / 2, 2 * stride, width));

    const size_t per_load = (VECTOR_BYTES - 2 * width) / stride + 1, size = (count - 1) * stride + 2 * width;
    const size_t step = per_load * stride;
    const uint8_t *ahead = data + size;
    vu16 mask = {0}, peaks = {0};
    size_t done = 0;

    if (stride == 2)
        mask += 0x7fff;
    for (size_t record = 0; stride > 2 && record < per_load; record++)
        for (size_t i = 0; i < width; i++)
            mask[record * stride / 2 + i] = 0x7fff;
    /* As a rule these bytes were just summed and lie in cache, so memory is kept busy with the next ones. */
    for (; done * stride + 3 * step + VECTOR_BYTES <= size; done += 4 * per_load, ahead += VECTOR_BYTES) {
        const uint8_t *const at = data + done * stride;

        read_ahead(ahead, CACHE_LINE);
        peaks = greater_u16(
            peaks, greater_u16(greater_u16(load_u16(at) & mask, load_u16(at + step) & mask),
                               greater_u16(load_u16(at + 2 * step) & mask, load_u16(at + 3 * step) & mask)));
    }
    for (; done * stride + VECTOR_BYTES <= size; done += per_load)
        peaks = greater_u16(peaks, load_u16(data + done * stride) & mask);

    const uint32_t peak = greatest_lane(greater_u32(widen(peaks, 0), widen(peaks, 1)));
    return (uint16_t)cf_max(peak, cf_scalar_scans.peak16(data + done * stride, count - done, stride, width));
}

#endif
