/* The vector layer for AArch64's NEON. simd/layer.h says what each function does. */
#ifdef __aarch64__

#define VECTOR_BYTES 16
#define PANEL_VECTORS 4
#define TILE_ROWS 6
#define DIGIT_BYTES 2
#define KERNELS cf_neon_kernels

#include "kernels/simd/kernels.h"

#include <arm_neon.h>

INLINE vf32 multiply_add(vf32 a, vf32 b, vf32 c)
{
    return vfmaq_f32(c, a, b);
}

INLINE vf32 at_least(vf32 x, vf32 floor)
{
    return vmaxq_f32(x, floor);
}

INLINE vu16 greater_u16(vu16 a, vu16 b)
{
    return vmaxq_u16(a, b);
}

INLINE vu32 greater_u32(vu32 a, vu32 b)
{
    return vmaxq_u32(a, b);
}

INLINE octet_f32 to_octet(vf32 x)
{
    return (octet_f32){x[0], x[1], x[2], x[3]};
}

INLINE float sum_of_octet(octet_f32 x)
{
    return vaddvq_f32((vf32){x[0], x[1], x[2], x[3]} + (vf32){x[4], x[5], x[6], x[7]});
}

INLINE uint32_t greatest_lane(vu32 x)
{
    return vmaxvq_u32(x);
}

/* Lane i is a[2i] * b[2i] + a[2i + 1] * b[2i + 1], signed. */
INLINE vu32 pair_products(vu16 a, vu16 b)
{
    const int16x8_t x = (int16x8_t)a, y = (int16x8_t)b;

    return (vu32)vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y));
}

INLINE vu32 add_item_products(vu32 sums, vu32 codes, vu32 x)
{
    return sums + pair_products((vu16)codes, (vu16)x);
}

INLINE bool has_spare_adders(void)
{
    return false;
}

INLINE vu32 add_byte_products(vu32 sums, const vu8 *codes, const split_vector *x, int count)
{
    UNROLLED
    for (int place = 0; place < 3; place++) {
        int16x8_t first = {0}, last = {0};

        UNROLLED
        for (int i = 0; i < count; i++) {
            const int8x16_t a = (int8x16_t)codes[i], b = (int8x16_t)(place == 0   ? x[i].low
                                                                     : place == 1 ? x[i].middle
                                                                                  : x[i].high);

            first = vmlal_s8(first, vget_low_s8(a), vget_low_s8(b));
            last = vmlal_high_s8(last, a, b);
        }
        sums += (vu32)vpaddlq_s16(vpaddq_s16(first, last)) << 8 * place;
    }
    return sums;
}

INLINE vu16 high_product(vu16 a, vu16 b)
{
    return vuzp2q_u16((uint16x8_t)vmull_u16(vget_low_u16(a), vget_low_u16(b)),
                      (uint16x8_t)vmull_high_u16(a, b));
}

INLINE vf32 to_floats(vu32 integers)
{
    return vcvtq_f32_s32((int32x4_t)integers);
}

INLINE vu32 to_integers(vf32 x)
{
    return (vu32)vcvtnq_s32_f32(x);
}

INLINE vu32 widen(vu16 codes, int half)
{
    return (vu32)(half ? vmovl_high_s16((int16x8_t)codes) : vmovl_s16(vget_low_s16((int16x8_t)codes)));
}

INLINE vu16 narrow(vu32 first, vu32 second)
{
    return (vu16)vqmovn_high_s32(vqmovn_s32((int32x4_t)first), (int32x4_t)second);
}

INLINE vu8 pack_by_eights(vu16 a, vu16 b)
{
    return vmovn_high_u16(vmovn_u16(a), b);
}

INLINE vu16 load_bytes(const uint8_t *at)
{
    return vmovl_u8(vld1_u8(at));
}

INLINE vu16 load_signed_bytes(const uint8_t *at)
{
    return (vu16)vmovl_s8((int8x8_t)vld1_u8(at));
}

INLINE vf32 load_f16(const uint8_t *at)
{
    return vcvt_f32_f16((float16x4_t)vld1_u8(at));
}

INLINE vf32 load_bf16(const uint8_t *at)
{
    return (vf32)vshll_n_u16((uint16x4_t)vld1_u8(at), 16);
}

INLINE vf32 load_few(const float *at, size_t count)
{
    return (vf32){at[0], count > 1 ? at[1] : 0, count > 2 ? at[2] : 0, 0};
}

INLINE void store_few(float *at, vf32 x, size_t count)
{
    for (size_t i = 0; i < count; i++)
        at[i] = x[i];
}

INLINE vu8 window(const uint8_t *at)
{
    return vld1q_u8(at);
}

INLINE vu8 two_windows(const uint8_t *first, const uint8_t *second, int part)
{
    return window(part < 2 ? first : second);
}

INLINE vu16 pick(vu8 bytes, vu16 indices)
{
    return (vu16)vqtbl1q_u8(bytes, (uint8x16_t)indices);
}

INLINE vu8 load_runs(runs line, size_t offset)
{
    return load_u8s(line.block.data + line.start + offset / line.length * line.stride + offset % line.length);
}

INLINE octet_f16 load_tile_scales(const uint8_t *at, size_t stride)
{
    octet_f16 halves = {0};

    UNROLLED
    for (size_t i = 0; i < OCTET; i++)
        halves[i] = cf_load_u16(at + stride * i);
    return halves;
}

INLINE vf32 spread(octet_f32 octet, vu32 indices)
{
    const uint8x16x2_t table = {{(vu8)(vf32){octet[0], octet[1], octet[2], octet[3]},
                                 (vu8)(vf32){octet[4], octet[5], octet[6], octet[7]}}};

    return (vf32)vqtbl2q_u8(table, (vu8)(indices % OCTET * 0x04040404 + 0x03020100));
}

INLINE octet_f32 look_up(octet_f32 octet, octet_u32 indices)
{
    const vf32 low = spread(octet, (vu32){indices[0], indices[1], indices[2], indices[3]}),
               high = spread(octet, (vu32){indices[4], indices[5], indices[6], indices[7]});

    return (octet_f32){low[0], low[1], low[2], low[3], high[0], high[1], high[2], high[3]};
}

/* Interleaving the upper rows with the lower, twice, transposes four. */
INLINE void transpose(vf32 rows[LANES])
{
    UNROLLED
    for (int round = 0; round < 2; round++) {
        const float32x4x2_t even = vzipq_f32(rows[0], rows[2]), odd = vzipq_f32(rows[1], rows[3]);

        rows[0] = even.val[0];
        rows[1] = even.val[1];
        rows[2] = odd.val[0];
        rows[3] = odd.val[1];
    }
}

INLINE octet_f32 octet_from_f16(octet_f16 halves)
{
    const vf32 low = vcvt_f32_f16(vget_low_f16((float16x8_t)halves)),
               high = vcvt_high_f32_f16((float16x8_t)halves);

    return (octet_f32){low[0], low[1], low[2], low[3], high[0], high[1], high[2], high[3]};
}

INLINE octet_f32 octet_from_bytes(uint64_t bytes)
{
    return __builtin_convertvector((octet_f16)vmovl_u8(vcreate_u8(bytes)), octet_f32);
}

/* NEON has no 64-bit multiplication: the scalar unit does better. */
INLINE vu64 fold_line(vu64 fold, const uint8_t *line)
{
    uint64_t mixed = 0;

    UNROLLED
    for (int i = 0; i < CACHE_LINE; i += 8)
        mixed ^= cf_fmix64(cf_load_u64(line + i));
    return fold ^ (vu64) { mixed ^ mixed >> 33, 0 }; /* the last step is its own inverse */
}

#endif
