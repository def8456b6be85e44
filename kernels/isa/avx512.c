/* The vector layer for AVX-512 with BW, DQ, VL and VNNI. simd/layer.h says what each function does. */
#ifdef __x86_64__

#define VECTOR_BYTES 64
#define PANEL_VECTORS 4
#define TILE_ROWS 4
#define DIGIT_BYTES 1
#define KERNELS cf_avx512_kernels

#include "kernels/isa/x86.h"
#include "kernels/simd/kernels.h"

INLINE vf32 multiply_add(vf32 a, vf32 b, vf32 c)
{
    return _mm512_fmadd_ps(a, b, c);
}

INLINE vf32 at_least(vf32 x, vf32 floor)
{
    return _mm512_max_ps(floor, x);
}

INLINE vu16 greater_u16(vu16 a, vu16 b)
{
    return (vu16)_mm512_max_epu16((__m512i)a, (__m512i)b);
}

INLINE vu32 greater_u32(vu32 a, vu32 b)
{
    return (vu32)_mm512_max_epu32((__m512i)a, (__m512i)b);
}

INLINE octet_f32 to_octet(vf32 x)
{
    return _mm512_castps512_ps256(x) + _mm512_extractf32x8_ps(x, 1);
}

INLINE uint32_t greatest_lane(vu32 x)
{
    return greatest_of_eight(
        _mm256_max_epu32(_mm512_castsi512_si256((__m512i)x), _mm512_extracti32x8_epi32((__m512i)x, 1)));
}

/* With the intrinsic, GCC copies and spills the sums of a tile. */
INLINE vu32 add_item_products(vu32 sums, vu32 codes, vu32 x)
{
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(codes), "v"(x));
    return sums;
}

INLINE vu32 add_byte_products(vu32 sums, const vu8 *codes, const split_vector *x, int count)
{
    vu32 high = {0}, middle = {0};

    UNROLLED
    for (int i = 0; i < count; i++) {
        high = add_item_products(high, (vu32)codes[i], (vu32)x[i].high);
        middle = add_item_products(middle, (vu32)codes[i], (vu32)x[i].middle);
        sums = add_item_products(sums, (vu32)codes[i], (vu32)x[i].low);
    }
    return (sums + (high << 16)) + (middle << 8);
}

INLINE vu16 high_product(vu16 a, vu16 b)
{
    return (vu16)_mm512_mulhi_epu16((__m512i)a, (__m512i)b);
}

INLINE vf32 to_floats(vu32 integers)
{
    return _mm512_cvtepi32_ps((__m512i)integers);
}

INLINE vu32 to_integers(vf32 x)
{
    return (vu32)_mm512_cvtps_epi32(x);
}

INLINE vu32 widen(vu16 codes, int half)
{
    return (vu32)_mm512_cvtepi16_epi32(half ? _mm512_extracti32x8_epi32((__m512i)codes, 1)
                                            : _mm512_castsi512_si256((__m512i)codes));
}

INLINE vu16 narrow(vu32 first, vu32 second)
{
    return (vu16)_mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7),
                                          _mm512_packs_epi32((__m512i)first, (__m512i)second));
}

INLINE vu8 pack_by_eights(vu16 a, vu16 b)
{
    return (vu8)_mm512_packus_epi16((__m512i)a, (__m512i)b);
}

INLINE vu16 load_bytes(const uint8_t *at)
{
    return (vu16)_mm512_cvtepu8_epi16(load_256(at));
}

INLINE vu16 load_signed_bytes(const uint8_t *at)
{
    return (vu16)_mm512_cvtepi8_epi16(load_256(at));
}

INLINE vf32 load_f16(const uint8_t *at)
{
    return _mm512_cvtph_ps(load_256(at));
}

INLINE vf32 load_bf16(const uint8_t *at)
{
    return (vf32)((vu32)_mm512_cvtepu16_epi32(load_256(at)) << 16);
}

INLINE vf32 load_few(const float *at, size_t count)
{
    return _mm512_maskz_loadu_ps((__mmask16)((1u << count) - 1), at);
}

INLINE void store_few(float *at, vf32 x, size_t count)
{
    _mm512_mask_storeu_ps(at, (__mmask16)((1u << count) - 1), x);
}

INLINE vu8 window(const uint8_t *at)
{
    return (vu8)_mm512_broadcast_i32x4(load_128(at));
}

INLINE vu8 two_windows(const uint8_t *first, const uint8_t *second, int part)
{
    (void)part;
    return (vu8)_mm512_mask_broadcast_i32x4((__m512i)window(first), 0xff00, load_128(second));
}

INLINE vu16 pick(vu8 bytes, vu16 indices)
{
    return (vu16)_mm512_shuffle_epi8((__m512i)bytes, (__m512i)indices);
}

/* GCC would rather load a vector again than copy it. */
INLINE __m512i load_once(const uint8_t *at)
{
    __m512i vector = _mm512_loadu_si512(at);

    __asm__("" : "+v"(vector));
    return vector;
}

/* Which 16-bit lane of two vectors, loaded from these places in the block, holds a byte of the line. */
INLINE size_t lane_of_pair(runs from, size_t byte, size_t first, size_t second)
{
    const size_t at = from.start + byte / from.length * from.stride + byte % from.length;

    return (at < first + VECTOR_BYTES ? at - first : VECTOR_BYTES + at - second) / 2;
}

/* One permutation of two vectors. They lie at fixed places in the block, so that its lines share their loads:
 * the fewer loads wait for memory, the further ahead the CPU can ask for it. */
INLINE vu8 gather_runs(runs from, size_t count)
{
    const uint8_t *const block = from.block.data;
    const size_t first = from.start / VECTOR_BYTES * VECTOR_BYTES,
                 second = cf_min(first + VECTOR_BYTES, from.block.size - VECTOR_BYTES);
    const vu16 places = EACH_PLACE(vu16, 0, lane_of_pair(from, place % (count * from.length), first, second));

    if (from.block.size < VECTOR_BYTES)
        return (vu8)_mm512_permutexvar_epi16(
            (__m512i)places, _mm512_maskz_loadu_epi8(((uint64_t)1 << from.block.size) - 1, block));
    return (vu8)_mm512_permutex2var_epi16(load_once(block + first), (__m512i)places,
                                          load_once(block + second));
}

INLINE vu8 load_runs(runs line, size_t offset)
{
    const uint8_t *const at = line.block.data + line.start;

    (void)offset;
    if (line.stride % 2) /* which a permutation of 16-bit lanes cannot follow */
        return (vu8)_mm512_mask_blend_epi64(0xcc, (__m512i)two_windows(at, at + 2 * line.stride, 0),
                                            (__m512i)two_windows(at + line.stride, at + 3 * line.stride, 0));
    return line.stride == line.length ? load_u8s(at) : gather_runs(line, CACHE_LINE / line.length);
}

INLINE octet_f16 load_tile_scales(const uint8_t *at, size_t stride)
{
    return (octet_f16)_mm512_castsi512_si128(
        (__m512i)gather_runs((runs){{at, OCTET * stride}, 0, 2, stride}, OCTET));
}

INLINE vf32 spread(octet_f32 octet, vu32 indices)
{
    return _mm512_permutexvar_ps((__m512i)(indices % OCTET), _mm512_castps256_ps512(octet));
}

/* Single lanes are interleaved, then pairs, and then twice over the vectors' quarters. */
INLINE void transpose(vf32 rows[LANES])
{
    vf32 mixed[LANES];

    UNROLLED
    for (int i = 0; i < LANES; i += 2) {
        mixed[i] = _mm512_unpacklo_ps(rows[i], rows[i + 1]);
        mixed[i + 1] = _mm512_unpackhi_ps(rows[i], rows[i + 1]);
    }
    UNROLLED
    for (int i = 0; i < LANES; i += 2) {
        const int from = i / 4 * 4 + i % 4 / 2;

        rows[i] = _mm512_shuffle_ps(mixed[from], mixed[from + 2], _MM_SHUFFLE(1, 0, 1, 0));
        rows[i + 1] = _mm512_shuffle_ps(mixed[from], mixed[from + 2], _MM_SHUFFLE(3, 2, 3, 2));
    }
    UNROLLED
    for (int apart = 4; apart < LANES; apart *= 2) {
        UNROLLED
        for (int i = 0; i < LANES; i++)
            mixed[i] = i & apart ? _mm512_shuffle_f32x4(rows[i & ~apart], rows[i], _MM_SHUFFLE(3, 1, 3, 1))
                                 : _mm512_shuffle_f32x4(rows[i], rows[i | apart], _MM_SHUFFLE(2, 0, 2, 0));
        UNROLLED
        for (int i = 0; i < LANES; i++)
            rows[i] = mixed[i];
    }
}

INLINE vu64 fold_line(vu64 fold, const uint8_t *line)
{
    const vu64 x = (vu64)load_once(line), y = (x ^ x >> 33) * CF_FMIX_FIRST;

    return fold ^ (y ^ y >> 33) * CF_FMIX_SECOND;
}

#endif
