/* Arithmetic on vectors and runs of floats, and the sharing of work. */
#ifndef CF_KERNELS_SIMD_FLOATS_H
#define CF_KERNELS_SIMD_FLOATS_H

#include "base/half.h"
#include "kernels/simd/layer.h"

#include <math.h>

/* Work is counted in multiply-adds or the like. Less than this is done before another thread could join. */
enum { WORTH_SHARING = 1 << 16 };

static void share(const cf_ops *ops, size_t work, size_t count, cf_loop_body *body, void *arg)
{
    (work < WORTH_SHARING ? cf_reference_ops().for_each : ops->for_each)(ops, count, body, arg);
}

typedef vf32 float_loader(const uint8_t *at);

INLINE vf32 load_f32(const uint8_t *at)
{
    return load(at);
}

/* Up to LANES of the floats that are left. Other lanes are zero. */
INLINE vf32 load_some(const float *at, size_t left)
{
    return __builtin_expect(left >= LANES, 1) ? load(at) : load_few(at, left);
}

/* Likewise for items of any type. */
INLINE vf32 load_some_as(float_loader *loader, size_t item_size, const uint8_t *at, size_t left)
{
    if (__builtin_expect(left >= LANES, 1))
        return loader(at);

    _Alignas(float) uint8_t padded[LANES * sizeof(double)] = {0};
    const size_t size = left * item_size;

    /* A load has to wait for memcpy's several stores, but not for a vector's one. */
    if (item_size < sizeof(float) && size % sizeof(float) == 0)
        store((float *)padded, load_few((const float *)at, size / sizeof(float)));
    else
        memcpy(padded, at, size);
    return loader(padded);
}

INLINE void store_some(float *at, vf32 x, size_t left)
{
    if (__builtin_expect(left >= LANES, 1))
        store(at, x);
    else
        store_few(at, x, left);
}

INLINE void add_to(vf32 *sum, vf32 a, vf32 b)
{
    *sum = multiply_add(a, b, *sum);
}

INLINE float sum_of_lanes(vf32 x)
{
    return sum_of_octet(to_octet(x));
}

INLINE vf32 magnitude(vf32 x)
{
    return (vf32)((vu32)x & 0x7fffffff);
}

/* These two are for lanes that are not negative, and so sort as their bits do. A NaN wins. */
INLINE float greatest_of(vf32 x)
{
    return cf_f32_from_bits(greatest_lane((vu32)x));
}

INLINE vf32 greater(vf32 a, vf32 b)
{
    return (vf32)greater_u32((vu32)a, (vu32)b);
}

INLINE vf32 zero_where(vu32 mask, vf32 x)
{
    return (vf32)(~mask & (vu32)x);
}

/* e^x within 2^-21 of itself; zero below e^-80, so that no subnormal comes of it, and at most e^88. */
INLINE vf32 exponential(vf32 x)
{
    static const float taylor[] = {1 / 120.0f, 1 / 24.0f, 1 / 6.0f, 1 / 2.0f, 1, 1};
    const float ln2_high = 0x1.62e4p-1f, ln2_low = (float)(M_LN2 - ln2_high);
    const vf32 bounded = -at_least(-x, splat(-88));
    const vu32 power = to_integers(bounded * (float)M_LOG2E);
    const vf32 n = to_floats(power);
    const vf32 rest = multiply_add(n, splat(-ln2_low), multiply_add(n, splat(-ln2_high), bounded));
    vf32 series = splat(1 / 720.0f);

    UNROLLED
    for (size_t i = 0; i < CF_COUNT(taylor); i++)
        series = multiply_add(series, rest, splat(taylor[i]));
    return zero_where((vu32)(x < -80), series * (vf32)((power + 127) << 23));
}

/* 2^x within 2^-22 of itself, for x between -126 and 127. */
INLINE vf32 two_to_the_power(vf32 x)
{
    static const float minimax[] = {0.0096755415f, 0.0555071328f, 0.240221197f, 0.693146967f, 1.00000007f};
    const vu32 power = to_integers(x);
    const vf32 rest = x - to_floats(power);
    vf32 series = splat(0.0013276472f);

    UNROLLED
    for (size_t i = 0; i < CF_COUNT(minimax); i++)
        series = multiply_add(series, rest, splat(minimax[i]));
    return (vf32)((vu32)series + (power << 23));
}

INLINE vf32 over_one_plus_exponential(vf32 numerator, vf32 x)
{
    return numerator / (1 + exponential(x));
}

/* The normal distribution's mass below x, within 2^-21: Abramowitz and Stegun, 26.2.17. */
INLINE vf32 normal_mass(vf32 x)
{
    static const float terms[] = {-1.821255978f, 1.781477937f, -0.356563782f, 0.319381530f, 0};
    const vf32 t = 1 / (1 + 0.2316419f * magnitude(x));
    vf32 series = splat(1.330274429f);

    UNROLLED
    for (size_t i = 0; i < CF_COUNT(terms); i++)
        series = multiply_add(series, t, splat(terms[i]));

    const vf32 tail = series * exponential(-0.5f * x * x) / sqrtf(2 * (float)M_PI);
    return zero_where((vu32)(x > 0), tail) + zero_where((vu32)(x <= 0), 1 - tail);
}

INLINE vf32 activate(cf_activation activation, vf32 x)
{
    if (activation == CF_IDENTITY)
        return x;
    if (activation == CF_GELU)
        return x * normal_mass(x);
    /* (1 + tanh(u)) / 2 is the sigmoid of 2u. */
    if (activation == CF_GELU_TANH)
        return over_one_plus_exponential(x, -2 * sqrtf(2 / (float)M_PI) * (x + 0.044715f * x * x * x));
    return over_one_plus_exponential(activation == CF_SILU ? x : splat(1), -x);
}

/* cap * tanh(x / cap) */
INLINE vf32 capped(vf32 x, float cap)
{
    return cap - over_one_plus_exponential(splat(2 * cap), x * (2 / cap));
}

/* Four chains of sums over as much as fills them, and how many items that was. */
INLINE size_t dot_bulk(vf32 *sum, float_loader *loader, size_t item_size, bool is_streamed,
                       const uint8_t *items, const float *x, size_t count)
{
    enum { CHAINS = 4, STEP = CHAINS * LANES };
    vf32 sums[CHAINS] = {{0}};
    size_t i = 0;

    for (; i + STEP <= count; i += STEP) {
        if (is_streamed)
            read_ahead(items + i * item_size, STEP * item_size);
        UNROLLED
        for (size_t k = 0; k < CHAINS; k++)
            sums[k] =
                multiply_add(loader(items + (i + k * LANES) * item_size), load(x + i + k * LANES), sums[k]);
    }
    *sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    return i;
}

/* For items that come from main memory, at any alignment. */
INLINE float dot_streamed(float_loader *loader, size_t item_size, const uint8_t *items, const float *x,
                          size_t count)
{
    vf32 sum;

    for (size_t i = dot_bulk(&sum, loader, item_size, true, items, x, count); i < count; i += LANES)
        sum = multiply_add(load_some_as(loader, item_size, items + i * item_size, count - i),
                           load_some(x + i, count - i), sum);
    return sum_of_lanes(sum);
}

INLINE float dot(const float *a, const float *b, size_t count)
{
    vf32 sum;

    for (size_t i = dot_bulk(&sum, load_f32, sizeof *a, false, (const uint8_t *)a, b, count); i < count;
         i += LANES)
        sum = multiply_add(load_some(a + i, count - i), load_some(b + i, count - i), sum);
    return sum_of_lanes(sum);
}

/* Lane i is the product of x and row i, of LANES rows that lie end to end. */
INLINE vf32 dot_each(const float *rows, const float *x, size_t count)
{
    vf32 sums[LANES] = {{0}};
    size_t i = 0;

    for (; i + LANES <= count; i += LANES) {
        UNROLLED
        for (size_t r = 0; r < LANES; r++)
            add_to(&sums[r], load(rows + r * count + i), load(x + i));
    }
    if (i < count) {
        UNROLLED
        for (size_t r = 0; r < LANES; r++)
            add_to(&sums[r], load_few(rows + r * count + i, count - i), load_few(x + i, count - i));
    }
    transpose(sums);
    UNROLLED
    for (size_t r = LANES - 1; r > 0; r--)
        sums[(r - 1) / 2] += sums[r];
    return sums[0];
}

/* sum += factor * x */
INLINE void add_multiple(float *sum, const float *x, float factor, size_t count)
{
    for (size_t i = 0; i < count; i += LANES)
        store_some(sum + i,
                   multiply_add(load_some(x + i, count - i), splat(factor), load_some(sum + i, count - i)),
                   count - i);
}

#endif
