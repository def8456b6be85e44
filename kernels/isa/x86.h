/* The part of the vector layer that AVX2 and AVX-512 share. */
#ifndef CF_KERNELS_ISA_X86_H
#define CF_KERNELS_ISA_X86_H

#include "kernels/simd/layer.h"

#include <immintrin.h>

INLINE bool has_spare_adders(void)
{
    return __builtin_cpu_is("amd");
}

INLINE octet_f32 octet_from_f16(octet_f16 halves)
{
    return _mm256_cvtph_ps((__m128i)halves);
}

INLINE octet_f32 octet_from_bytes(uint64_t bytes)
{
    return _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_cvtsi64_si128((int64_t)bytes)));
}

INLINE octet_f32 look_up(octet_f32 octet, octet_u32 indices)
{
    return _mm256_permutevar8x32_ps(octet, (__m256i)indices);
}

INLINE float sum_of_octet(octet_f32 x)
{
    const __m128 four = _mm256_castps256_ps128(x) + _mm256_extractf128_ps(x, 1);
    const __m128 two = four + _mm_movehl_ps(four, four);

    return two[0] + two[1];
}

INLINE uint32_t greatest_of_eight(__m256i x)
{
    const __m128i four = _mm_max_epu32(_mm256_castsi256_si128(x), _mm256_extracti128_si256(x, 1));
    const __m128i two = _mm_max_epu32(four, _mm_unpackhi_epi64(four, four));

    return (uint32_t)_mm_cvtsi128_si32(_mm_max_epu32(two, _mm_srli_epi64(two, 32)));
}

INLINE __m128i load_128(const void *at)
{
    return _mm_loadu_si128(at);
}

INLINE __m256i load_256(const void *at)
{
    return _mm256_loadu_si256(at);
}

#endif
