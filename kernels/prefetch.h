/* Asking for memory before it is needed. What is asked for need not exist. */
#ifndef CF_KERNELS_PREFETCH_H
#define CF_KERNELS_PREFETCH_H

#include <stddef.h>
#include <stdint.h>

enum {
    CACHE_LINE = 64,
    READ_AHEAD = 8192, /* bytes; a loop that also computes loses a tenth at half this distance */
};

static inline __attribute__((always_inline)) void prefetch(const void *at, size_t size)
{
#pragma GCC unroll 8
    for (size_t i = 0; i < size; i += CACHE_LINE)
        __builtin_prefetch((const uint8_t *)at + i);
}

static inline __attribute__((always_inline)) void read_ahead(const uint8_t *at, size_t size)
{
    prefetch(at + READ_AHEAD, size);
}

#endif
