/* The two 16-bit float types. Narrowing rounds to nearest, ties to even. */
#ifndef CF_BASE_HALF_H
#define CF_BASE_HALF_H

#include "base/bytes.h"

static inline float cf_f32_from_bits(uint32_t bits)
{
    return cf_load_f32(&bits);
}

static inline uint32_t cf_f32_bits(float value)
{
    return cf_load_u32(&value);
}

/* A NaN keeps its sign and payload, and becomes quiet. */
static inline float cf_f16_to_f32(uint16_t half)
{
    const uint32_t sign = (uint32_t)(half & 0x8000) << 16;
    const uint32_t exponent = half >> 10 & 0x1f, fraction = half & 0x3ff;

    if (exponent == 0)
        return cf_f32_from_bits(sign | cf_f32_bits((float)fraction * 0x1p-24f));
    if (exponent == 31)
        return cf_f32_from_bits(sign | 0x7f800000 | fraction << 13 | (fraction ? 0x400000 : 0));
    return cf_f32_from_bits(sign | (exponent + 112) << 23 | fraction << 13);
}

static inline uint16_t cf_f32_to_f16(float value)
{
    const uint32_t sign = cf_f32_bits(value) >> 16 & 0x8000, magnitude = cf_f32_bits(value) & 0x7fffffff;

    if (magnitude > 0x7f800000)
        return (uint16_t)(sign | 0x7e00 | (magnitude >> 13 & 0x3ff));
    if (magnitude >= 0x477ff000) /* 65520 and up round to infinity */
        return (uint16_t)(sign | 0x7c00);
    if (magnitude < 0x38800000) /* subnormal: adding 0.5 rounds to a multiple of 2^-24 */
        return (uint16_t)(sign | (cf_f32_bits(cf_f32_from_bits(magnitude) + 0.5f) - 0x3f000000));
    return (uint16_t)(sign | (magnitude - (112u << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13);
}

static inline float cf_bf16_to_f32(uint16_t half)
{
    return cf_f32_from_bits((uint32_t)half << 16);
}

static inline uint16_t cf_f32_to_bf16(float value)
{
    const uint32_t bits = cf_f32_bits(value);

    if ((bits & 0x7fffffff) > 0x7f800000)
        return (uint16_t)(bits >> 16 | 0x40);
    return (uint16_t)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

static inline float cf_load_f16(const void *at)
{
    return cf_f16_to_f32(cf_load_u16(at));
}

#endif
