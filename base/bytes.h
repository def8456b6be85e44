/* Byte spans, little-endian fields at any alignment, and size arithmetic that cannot wrap. */
#ifndef CF_BASE_BYTES_H
#define CF_BASE_BYTES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && sizeof(size_t) == 8,
               "conform needs a little-endian 64-bit machine");

#define CF_COUNT(array) (sizeof(array) / sizeof((array)[0]))

typedef struct {
    const uint8_t *data;
    size_t size;
} cf_span;

/* A place in a file, which need not lie inside it. */
typedef struct {
    uint64_t offset, size;
} cf_range;

static inline cf_span cf_span_of(const char *text)
{
    return (cf_span){(const uint8_t *)text, strlen(text)};
}

/* The caller has checked the bounds. */
static inline cf_span cf_slice(cf_span whole, uint64_t offset, uint64_t size)
{
    return (cf_span){offset ? whole.data + offset : whole.data, size}; /* an empty span may be NULL */
}

static inline bool cf_span_equal(cf_span a, cf_span b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool cf_has_prefix(cf_span bytes, const void *prefix, size_t size)
{
    return bytes.size >= size && memcmp(bytes.data, prefix, size) == 0;
}

/* The index of the first byte that is not zero, or the span's size. */
static inline size_t cf_first_nonzero(cf_span bytes)
{
    static const uint8_t zeros[1024];
    size_t i = 0;

    while (bytes.size - i >= sizeof zeros && memcmp(bytes.data + i, zeros, sizeof zeros) == 0)
        i += sizeof zeros;
    while (i < bytes.size && bytes.data[i] == 0)
        i++;
    return i;
}

static inline bool cf_all_zero(cf_span bytes)
{
    return cf_first_nonzero(bytes) == bytes.size;
}

#define CF_FIELD_ACCESSORS(name, type)                                                                       \
    static inline type cf_load_##name(const void *at)                                                        \
    {                                                                                                        \
        type value;                                                                                          \
        memcpy(&value, at, sizeof value);                                                                    \
        return value;                                                                                        \
    }                                                                                                        \
    static inline void cf_store_##name(void *at, type value)                                                 \
    {                                                                                                        \
        memcpy(at, &value, sizeof value);                                                                    \
    }
CF_FIELD_ACCESSORS(u16, uint16_t) /* cf_load_u16, cf_store_u16, and so on */
CF_FIELD_ACCESSORS(u32, uint32_t)
CF_FIELD_ACCESSORS(u64, uint64_t)
CF_FIELD_ACCESSORS(f32, float)

/* Sums and products stick at UINT64_MAX, which exceeds every file's length. */
static inline uint64_t cf_add(uint64_t a, uint64_t b)
{
    uint64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? UINT64_MAX : sum;
}

static inline uint64_t cf_mul(uint64_t a, uint64_t b)
{
    uint64_t product;
    return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

static inline uint64_t cf_ceil_div(uint64_t a, uint64_t b)
{
    return a / b + (a % b != 0);
}

static inline uint64_t cf_round_up(uint64_t a, uint64_t multiple)
{
    return cf_mul(cf_ceil_div(a, multiple), multiple);
}

static inline uint64_t cf_min(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t cf_max(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline uint64_t cf_range_end(cf_range range)
{
    return cf_add(range.offset, range.size);
}

static inline bool cf_ranges_overlap(cf_range a, cf_range b)
{
    return cf_max(a.offset, b.offset) < cf_min(cf_range_end(a), cf_range_end(b));
}

#endif
