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
/* For shifts that keep the sign. */
typedef int16_t vi16 __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t vi32 __attribute__((vector_size(VECTOR_BYTES)));

/* An octet is eight groups of 32 weights. These hold one number for each of its groups. */
typedef float octet_f32 __attribute__((vector_size(32)));
typedef uint32_t octet_u32 __attribute__((vector_size(32)));
typedef uint16_t octet_f16 __attribute__((vector_size(16)));

/* Numbers of 24 bits, each as 65536 * high + 256 * middle + low, all signed. */
typedef struct {
    vu8 high, middle, low;
} split_vector;

/* A line of 64 bytes that lies in runs: each of `length`, 16 or 32, and `stride` after the last. */
typedef struct {
    cf_span block; /* all of it may be read */
    size_t start, length, stride;
} runs;

enum {
    LANES = VECTOR_BYTES / 4,
    CODE_LANES = VECTOR_BYTES / 2,
    PARTS = CF_GROUP / CODE_LANES, /* the vectors that a group's 16-bit codes fill */
    LARGEST_SPLIT = 0x7f7f7f,
    OCTET = 8,
};

/* A vector whose lanes are an expression of `place`: the offset of each, from `offset` on. Filled in by a
 * loop, it would not fold to a constant. */
#define AT_PLACE(type, at, value)                                                                            \
    ({                                                                                                       \
        const size_t place = (at);                                                                           \
        (type)(value);                                                                                       \
    })
#define FOUR_PLACES(type, at, value)                                                                         \
    AT_PLACE(type, at, value), AT_PLACE(type, (at) + sizeof(type), value),                                   \
        AT_PLACE(type, (at) + 2 * sizeof(type), value), AT_PLACE(type, (at) + 3 * sizeof(type), value)
#define SIXTEEN_vu32(at, value) FOUR_PLACES(uint32_t, at, value)
#define SIXTEEN_vu16(at, value) FOUR_PLACES(uint16_t, at, value), FOUR_PLACES(uint16_t, (at) + 8, value)
#define SIXTEEN_vu8(at, value)                                                                               \
    FOUR_PLACES(uint8_t, at, value), FOUR_PLACES(uint8_t, (at) + 4, value),                                  \
        FOUR_PLACES(uint8_t, (at) + 8, value), FOUR_PLACES(uint8_t, (at) + 12, value)
#if VECTOR_BYTES == 16
#define EACH_PLACE(type, offset, value) ((type){SIXTEEN_##type((offset), value)})
#elif VECTOR_BYTES == 32
#define EACH_PLACE(type, offset, value)                                                                      \
    ((type){SIXTEEN_##type((offset), value), SIXTEEN_##type((offset) + 16, value)})
#else
#define EACH_PLACE(type, offset, value)                                                                      \
    ((type){SIXTEEN_##type((offset), value), SIXTEEN_##type((offset) + 16, value),                           \
            SIXTEEN_##type((offset) + 32, value), SIXTEEN_##type((offset) + 48, value)})
#endif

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
