/* The vector layer for AVX2 with FMA and F16C. simd/layer.h says what each function does. */
#ifdef __x86_64__

#define VECTOR_BYTES 32
#define PANEL_VECTORS 4
#define TILE_ROWS 3
#define DIGIT_BYTES 2
#define KERNELS cf_avx2_kernels

#include "kernels/isa/x86.h"
#include "kernels/simd/kernels.h"

INLINE vf32 multiply_add(vf32 a, vf32 b, vf32 c)
{
    return _mm256_fmadd_ps(a, b, c);
}

INLINE vf32 at_least(vf32 x, vf32 floor)
{
    return _mm256_max_ps(floor, x);
}

INLINE vu16 greater_u16(vu16 a, vu16 b)
{
    return (vu16)_mm256_max_epu16((__m256i)a, (__m256i)b);
}

INLINE vu32 greater_u32(vu32 a, vu32 b)
{
    return (vu32)_mm256_max_epu32((__m256i)a, (__m256i)b);
}

INLINE octet_f32 to_octet(vf32 x)
{
    return x;
}

INLINE uint32_t greatest_lane(vu32 x)
{
    return greatest_of_eight((__m256i)x);
}

/* Lane i is a[2i] * b[2i] + a[2i + 1] * b[2i + 1], signed. */
INLINE vu32 pair_products(vu16 a, vu16 b)
{
    return (vu32)_mm256_madd_epi16((__m256i)a, (__m256i)b);
}

/* A tile takes most of the registers, so each product is added before the next is made. */
INLINE vu32 add_item_products(vu32 sums, vu32 codes, vu32 x)
{
    vu32 products;

    __asm__("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0" : "+x"(sums), "=&x"(products) : "x"(x), "xm"(codes));
    return sums;
}

INLINE vu32 add_byte_products(vu32 sums, const vu8 *codes, const split_vector *x, int count)
{
    vu16 high = {0}, middle = {0}, low = {0};

    UNROLLED
    for (int i = 0; i < count; i++) {
        high += (vu16)_mm256_maddubs_epi16((__m256i)codes[i], (__m256i)x[i].high);
        middle += (vu16)_mm256_maddubs_epi16((__m256i)codes[i], (__m256i)x[i].middle);
        low += (vu16)_mm256_maddubs_epi16((__m256i)codes[i], (__m256i)x[i].low);
    }
    return sums + (pair_products(high, 1 + (vu16){0}) << 16) + pair_products(middle, 256 + (vu16){0}) +
           pair_products(low, 1 + (vu16){0});
}

INLINE vu16 high_product(vu16 a, vu16 b)
{
    return (vu16)_mm256_mulhi_epu16((__m256i)a, (__m256i)b);
}

INLINE vf32 to_floats(vu32 integers)
{
    return _mm256_cvtepi32_ps((__m256i)integers);
}

INLINE vu32 to_integers(vf32 x)
{
    return (vu32)_mm256_cvtps_epi32(x);
}

INLINE vu32 widen(vu16 codes, int half)
{
    return (vu32)_mm256_cvtepi16_epi32(half ? _mm256_extracti128_si256((__m256i)codes, 1)
                                            : _mm256_castsi256_si128((__m256i)codes));
}

INLINE vu16 narrow(vu32 first, vu32 second)
{
    return (vu16)_mm256_permute4x64_epi64(_mm256_packs_epi32((__m256i)first, (__m256i)second),
                                          _MM_SHUFFLE(3, 1, 2, 0));
}

INLINE vu8 pack_by_eights(vu16 a, vu16 b)
{
    return (vu8)_mm256_packus_epi16((__m256i)a, (__m256i)b);
}

INLINE vu16 load_bytes(const uint8_t *at)
{
    return (vu16)_mm256_cvtepu8_epi16(load_128(at));
}

INLINE vu16 load_signed_bytes(const uint8_t *at)
{
    return (vu16)_mm256_cvtepi8_epi16(load_128(at));
}

INLINE vf32 load_f16(const uint8_t *at)
{
    return _mm256_cvtph_ps(load_128(at));
}

INLINE vf32 load_bf16(const uint8_t *at)
{
    return (vf32)((vu32)_mm256_cvtepu16_epi32(load_128(at)) << 16);
}

INLINE __m256i first_lanes(size_t count)
{
    return _mm256_cmpgt_epi32(_mm256_set1_epi32((int)count), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

INLINE vf32 load_few(const float *at, size_t count)
{
    return _mm256_maskload_ps(at, first_lanes(count));
}

INLINE void store_few(float *at, vf32 x, size_t count)
{
    _mm256_maskstore_ps(at, first_lanes(count), x);
}

INLINE vu8 window(const uint8_t *at)
{
    return (vu8)_mm256_broadcastsi128_si256(load_128(at));
}

INLINE vu8 two_windows(const uint8_t *first, const uint8_t *second, int part)
{
    return window(part == 0 ? first : second);
}

INLINE vu16 pick(vu8 bytes, vu16 indices)
{
    return (vu16)_mm256_shuffle_epi8((__m256i)bytes, (__m256i)indices);
}

INLINE vu8 load_runs(runs line, size_t offset)
{
    const uint8_t *const at = line.block.data + line.start + offset / line.length * line.stride;

    return line.length == VECTOR_BYTES || line.stride == line.length
               ? load_u8s(at)
               : (vu8)_mm256_set_m128i(load_128(at + line.stride), load_128(at));
}

/* Of the larger tiles, number i is the u16 at place i of the i-th sixteen bytes. */
INLINE octet_f16 load_tile_scales(const uint8_t *at, size_t stride)
{
    if (stride == 6) { /* blended, they lie in the order 0, 3, 6, 1, 4, 7, 2, 5 */
        const __m128i two = _mm_blend_epi16(load_128(at), load_128(at + 16), 0x92);

        return (octet_f16)_mm_shuffle_epi8(
            _mm_blend_epi16(two, load_128(at + 32), 0x24),
            _mm_setr_epi8(0, 1, 6, 7, 12, 13, 2, 3, 8, 9, 14, 15, 4, 5, 10, 11));
    }

    const __m256i first = _mm256_blend_epi16(load_256(at), load_256(at + 32), 0x0c);
    const __m256i last = _mm256_blend_epi16(load_256(at + 64), load_256(at + 96), 0xc0);
    const __m256i all = _mm256_blend_epi32(first, last, 0xcc);

    return (octet_f16)_mm_blend_epi16(_mm256_castsi256_si128(all), _mm256_extracti128_si256(all, 1), 0xaa);
}

/* The indices are constants. One number for all lanes is loaded, which takes no arithmetic unit. */
INLINE vf32 spread(octet_f32 octet, vu32 indices)
{
    UNROLLED
    for (int i = 1; i < LANES; i++)
        if (indices[i] != indices[0])
            return look_up(octet, indices);
    READ_FROM_MEMORY(octet);
    return splat(octet[indices[0] % OCTET]);
}

/* Transposes the four quarters, then swaps the two that are off the diagonal. */
INLINE void transpose(vf32 rows[LANES])
{
    vf32 pairs[LANES], quarters[LANES];

    UNROLLED
    for (int i = 0; i < LANES; i += 2) {
        pairs[i] = _mm256_unpacklo_ps(rows[i], rows[i + 1]);
        pairs[i + 1] = _mm256_unpackhi_ps(rows[i], rows[i + 1]);
    }
    UNROLLED
    for (int i = 0; i < LANES; i += 2) {
        const int from = i / 4 * 4 + i % 4 / 2;

        quarters[i] = _mm256_shuffle_ps(pairs[from], pairs[from + 2], _MM_SHUFFLE(1, 0, 1, 0));
        quarters[i + 1] = _mm256_shuffle_ps(pairs[from], pairs[from + 2], _MM_SHUFFLE(3, 2, 3, 2));
    }
    UNROLLED
    for (int i = 0; i < 4; i++) {
        rows[i] = _mm256_permute2f128_ps(quarters[i], quarters[i + 4], 0x20);
        rows[i + 4] = _mm256_permute2f128_ps(quarters[i], quarters[i + 4], 0x31);
    }
}

/* Eight 64-bit words, their halves apart: AVX2 multiplies only 32 bits at a time. */
typedef struct {
    vu32 low, high;
} split_words;

/* The words come out as 0, 1, 4, 5, 2, 3, 6, 7 if first holds four and second the next four. */
INLINE split_words split(vf32 first, vf32 second)
{
    return (split_words){(vu32)_mm256_shuffle_ps(first, second, _MM_SHUFFLE(2, 0, 2, 0)),
                         (vu32)_mm256_shuffle_ps(first, second, _MM_SHUFFLE(3, 1, 3, 1))};
}

/* (x ^ x >> 33) * factor */
INLINE split_words mix(split_words x, uint64_t factor)
{
    const vu32 low = x.low ^ x.high >> 1;
    const __m256i factor_low = _mm256_set1_epi64x((uint32_t)factor);
    const __m256i even = _mm256_mul_epu32((__m256i)low, factor_low);
    const __m256i odd = _mm256_mul_epu32((__m256i)((vu64)low >> 32), factor_low);
    const vu32 carries = (vu32)_mm256_blend_epi32(_mm256_srli_epi64(even, 32), odd, 0xaa);

    return (split_words){low * (uint32_t)factor,
                         carries + low * (uint32_t)(factor >> 32) + x.high * (uint32_t)factor};
}

INLINE vu64 fold_line(vu64 fold, const uint8_t *line)
{
    const split_words x = mix(mix(split(load(line), load(line + 32)), CF_FMIX_FIRST), CF_FMIX_SECOND);

    return fold ^ (vu64)_mm256_unpacklo_epi32((__m256i)x.low, (__m256i)x.high) ^
           (vu64)_mm256_unpackhi_epi32((__m256i)x.low, (__m256i)x.high);
}

#endif
