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
#pragma GCC unroll 16
    for (size_t i = 0; i < size; i += CACHE_LINE)
        __builtin_prefetch((const uint8_t *)at + i);
}

/* Stores retire in order, so one that misses the cache holds up the rest. */
static inline __attribute__((always_inline)) void prefetch_to_write(const void *at, size_t size)
{
#pragma GCC unroll 16
    for (size_t i = 0; i < size; i += CACHE_LINE)
        __builtin_prefetch((const uint8_t *)at + i, 1);
}

static inline __attribute__((always_inline)) void read_ahead(const uint8_t *at, size_t size)
{
    prefetch(at + READ_AHEAD, size);
}

/* Bytes that are asked for a few lines at a time, into the second cache, while other work goes on. */
typedef struct {
    const uint8_t *at, *end;
    size_t lines; /* at each asking */
} upcoming;

static inline __attribute__((always_inline)) void ask_for(upcoming *bytes)
{
    if (!bytes || bytes->at >= bytes->end)
        return;
    for (size_t i = 0; i < bytes->lines; i++)
        __builtin_prefetch(bytes->at + i * CACHE_LINE, 0, 2);
    bytes->at += bytes->lines * CACHE_LINE;
}

#endif
