/* Vectors of VECTOR_BYTES, which the including file defines. C's operators work on them lane by lane. */
#ifndef CF_KERNELS_SIMD_TYPES_H
#define CF_KERNELS_SIMD_TYPES_H

#include "kernels/isa.h"
#include "kernels/prefetch.h"

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 64")
/* Keeps the compiler from shuffling lanes out of a register when loading them costs nothing. */
#define READ_FROM_MEMORY(variable) __asm__("" : "+m"(variable))

typedef float vf32 __attribute__((vector_size(VECTOR_BYTES)));
typedef uint8_t vu8 __attribute__((vector_size(VECTOR_BYTES)));
typedef uint16_t vu16 __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t vu32 __attribute__((vector_size(VECTOR_BYTES)));
typedef uint64_t vu64 __attribute__((vector_size(VECTOR_BYTES)));

/* An octet is eight groups of 32 weights. These hold one number for each of its groups. */
typedef float octet_f32 __attribute__((vector_size(32)));
typedef uint32_t octet_u32 __attribute__((vector_size(32)));
typedef uint16_t octet_f16 __attribute__((vector_size(16)));

/* Numbers of 16 bits, each as 256 * high + low, both signed. */
typedef struct {
    vu8 high, low;
} split_vector;

/* A line of 64 bytes that lies in runs: each of `length`, 16 or 32, and an even `stride` after the last. */
typedef struct {
    cf_span block; /* all of it may be read */
    size_t start, length, stride;
} runs;

enum {
    LANES = VECTOR_BYTES / 4,
    CODE_LANES = VECTOR_BYTES / 2,
    PARTS = CF_GROUP / CODE_LANES, /* the vectors that a group's 16-bit codes fill */
    LARGEST_SPLIT = 127 * 256 + 127,
    OCTET = 8,
};

#define VECTOR_LOADER(name, type)                                                                            \
    INLINE type name(const void *at)                                                                         \
    {                                                                                                        \
        type vector;                                                                                         \
        memcpy(&vector, at, sizeof vector);                                                                  \
        return vector;                                                                                       \
    }
VECTOR_LOADER(load, vf32)
VECTOR_LOADER(load_u8s, vu8)
VECTOR_LOADER(load_u16, vu16)
VECTOR_LOADER(load_octet_f16, octet_f16)

INLINE void store(float *at, vf32 vector)
{
    memcpy(at, &vector, sizeof vector);
}

INLINE vf32 splat(float x)
{
    return x - (vf32){0};
}

#endif
