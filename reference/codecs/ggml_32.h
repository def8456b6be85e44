/* The values that GGML's nibbles stand for, where they are not evenly spaced. */
#ifndef CF_REFERENCE_CODECS_GGML_32_H
#define CF_REFERENCE_CODECS_GGML_32_H

#include "base/half.h"

/* Of IQ4_NL and IQ4_XS. */
static const int8_t cf_iq4_levels[16] = {-127, -104, -83, -65, -49, -35, -22, -10,
                                         1,    13,   25,  38,  53,  69,  89,  113};

/* Of MXFP4: twice each 4-bit float (E2M1). There is no negative zero. */
static const int8_t cf_e2m1_levels[16] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

/* 2^(e - 128), which undoes that doubling. GGML takes 255 as a number too, where the MX spec has NaN. */
static inline float cf_e2m1_scale(uint8_t e)
{
    return cf_f32_from_bits(e < 2 ? UINT32_C(0x200000) << e : (uint32_t)(e - 1) << 23);
}

#endif
