#include "kernels/scans.h"

#include "kernels/magnitudes.h"

static uint64_t fold64(const uint8_t *data, size_t words)
{
    uint64_t fold = 0;

    for (size_t i = 0; i < words; i++)
        fold ^= cf_fmix64(cf_load_u64(data + 8 * i));
    return fold;
}

static uint16_t peak16(const uint8_t *data, size_t count, size_t stride, size_t width)
{
    uint64_t peak = 0;

    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < width; j++)
            peak = cf_max(peak, cf_load_u16(data + i * stride + 2 * j) & 0x7fff);
    return (uint16_t)peak;
}

static void run_peaks(float *out, const float *values, size_t count, size_t run)
{
    for (size_t first = 0; first < count; first += run)
        *out++ = cf_peak(values + first, cf_min(run, count - first));
}

const cf_scans cf_scalar_scans = {fold64, peak16, run_peaks, NULL};
