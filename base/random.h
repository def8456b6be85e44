/* A seeded generator (SplitMix64) that gives the same values on every machine. */
#ifndef CF_BASE_RANDOM_H
#define CF_BASE_RANDOM_H

#include "base/bytes.h"

typedef struct {
    uint64_t state; /* the seed */
} cf_random;

static inline uint64_t cf_random_next(cf_random *random)
{
    uint64_t z = random->state += 0x9e3779b97f4a7c15;

    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

static inline uint64_t cf_random_below(cf_random *random, uint64_t bound)
{
    return cf_random_next(random) % bound;
}

/* Uniform in [-1, 1), and exact in f32. */
static inline float cf_random_unit(cf_random *random)
{
    return (float)((int32_t)(cf_random_next(random) >> 40) - 0x800000) * 0x1p-23f;
}

static inline void cf_random_fill(cf_random *random, uint8_t *bytes, size_t size)
{
    for (; size >= 8; bytes += 8, size -= 8)
        cf_store_u64(bytes, cf_random_next(random));
    if (size > 0)
        memcpy(bytes, &(uint64_t){cf_random_next(random)}, size);
}

#endif
