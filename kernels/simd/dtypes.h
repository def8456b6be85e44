/* One row for each dtype. The loops of rows.h and row_dot.h are compiled anew around each layout. */
#ifndef CF_KERNELS_SIMD_DTYPES_H
#define CF_KERNELS_SIMD_DTYPES_H

#include "kernels/simd/block_layouts.h"
#include "kernels/simd/cmf_decoders.h"
#include "kernels/simd/cmf_layouts.h"
#include "kernels/simd/overlays.h"
#include "kernels/simd/p64_layouts.h"
#include "kernels/simd/row_dot.h"

typedef struct {
    const layout *layout;
    void (*decode)(float *out, const cf_payload *payload, size_t row, size_t first, size_t end);
    void (*unpack)(unpacked_octet *out, const cf_payload *payload, size_t first, size_t end, size_t octet);
    void (*dot)(const row_range *range);
} quantised_loops;

#define QUANTISED(name)                                                                                      \
    static void decode_##name(float *out, const cf_payload *payload, size_t row, size_t first, size_t end)   \
    {                                                                                                        \
        decode_groups(&(name), out, payload, row, first, end);                                               \
    }                                                                                                        \
    static void unpack_##name(unpacked_octet *out, const cf_payload *payload, size_t first, size_t end,      \
                              size_t octet)                                                                  \
    {                                                                                                        \
        unpack_rows(&(name), out, payload, first, end, octet);                                               \
    }                                                                                                        \
    static void dot_##name(const row_range *range)                                                           \
    {                                                                                                        \
        dot_rows(&(name), range);                                                                            \
    }                                                                                                        \
    static const quantised_loops name##_loops = {&(name), decode_##name, unpack_##name, dot_##name};

QUANTISED(q8_row)
QUANTISED(q8_2f)
QUANTISED(q4_block)
QUANTISED(q4_tiled)
QUANTISED(vbit)
QUANTISED(q1)
QUANTISED(q1g)
QUANTISED(bare_signs)
QUANTISED(q1t)
QUANTISED(q4tp)
QUANTISED(q2tp)
QUANTISED(q2tp_affine)
QUANTISED(q4_0)
QUANTISED(q4_1)
QUANTISED(q5_0)
QUANTISED(q5_1)
QUANTISED(q8_0)
QUANTISED(q4_k)
QUANTISED(q5_k)
QUANTISED(q6_k)
QUANTISED(q4_k_soa)
QUANTISED(ternary)
QUANTISED(q2_k)
QUANTISED(q3_k)
QUANTISED(q8_k)
QUANTISED(iq4_nl)
QUANTISED(iq4_xs)
QUANTISED(tq1_0)
QUANTISED(tq2_0)
QUANTISED(mxfp4)
QUANTISED(mxfp4_apart)

/* Dtypes that store each value by itself need only a loader. */
typedef struct {
    cf_decoder *decode;
    float (*dot)(const cf_payload *payload, size_t row, const float *x);
} plain_loops;

/* Each byte is picked into the top of its lane, so that a shift extends it. */
INLINE vu32 lift_bytes(const uint8_t *at)
{
    const vu8 bytes = LANES == 4 ? window_of_4(at) : LANES == 8 ? window_of_8(at) : window(at);

    return (vu32)pick(bytes, (vu16)EACH_PLACE(vu32, 0, place / 4 << 24));
}

INLINE vf32 load_u8(const uint8_t *at)
{
    return to_floats(lift_bytes(at) >> 24);
}

INLINE vf32 load_i8(const uint8_t *at)
{
    return to_floats((vu32)((vi32)lift_bytes(at) >> 24));
}

INLINE vf32 load_i16(const uint8_t *at)
{
    return to_floats((vu32)((vi32)load_bf16(at) >> 16));
}

#define WIDE_LOADER(name, type)                                                                              \
    INLINE vf32 load_##name(const uint8_t *at)                                                               \
    {                                                                                                        \
        __typeof__(type) __attribute__((vector_size(LANES * sizeof(type)))) numbers;                         \
                                                                                                             \
        memcpy(&numbers, at, sizeof numbers);                                                                \
        return __builtin_convertvector(numbers, vf32);                                                       \
    }

WIDE_LOADER(i32, int32_t)
WIDE_LOADER(i64, int64_t)
WIDE_LOADER(f64, double)

INLINE void decode_plain(float_loader *loader, size_t item_size, float *out, const uint8_t *items,
                         size_t count)
{
    const size_t whole = count / CF_GROUP * CF_GROUP;

    for (size_t i = 0; i < whole; i += CF_GROUP) {
        read_ahead(items + i * item_size, CF_GROUP * item_size);
        UNROLLED
        for (size_t k = 0; k < CF_GROUP; k += LANES)
            store(out + i + k, loader(items + (i + k) * item_size));
    }
    for (size_t i = whole; i < count; i += LANES)
        store_some(out + i, load_some_as(loader, item_size, items + i * item_size, count - i), count - i);
}

#define PLAIN(name, size)                                                                                    \
    static void decode_##name(float *out, const cf_payload *payload, uint64_t first, uint64_t count)         \
    {                                                                                                        \
        decode_plain(load_##name, size, out, payload->data + first * (size), count);                         \
    }                                                                                                        \
    static float dot_##name(const cf_payload *payload, size_t row, const float *x)                           \
    {                                                                                                        \
        return dot_streamed(load_##name, size, payload->data + row * payload->cols * (size), x,              \
                            payload->cols);                                                                  \
    }                                                                                                        \
    static const plain_loops name##_loops = {decode_##name, dot_##name};

PLAIN(f32, 4)
PLAIN(f16, 2)
PLAIN(bf16, 2)
PLAIN(u8, 1)
PLAIN(i8, 1)
PLAIN(i16, 2)
PLAIN(i32, 4)
PLAIN(i64, 8)
PLAIN(f64, 8)

typedef struct {
    const cf_dtype *dtype;
    const plain_loops *plain;
    const quantised_loops *quantised;
    cf_decoder *overlay; /* replaces a few of the decoded values */
    overlay_corrector *correct;
    cf_decoder *decode; /* in place of the loops' own */
} dtype_kernel;

static const dtype_kernel dtype_kernels[] = {
    {&cmf_f32, .plain = &f32_loops},
    {&cmf_f16, .plain = &f16_loops},
    {&cmf_bf16, .plain = &bf16_loops},
    {&cmf_u8, .plain = &u8_loops},
    {&cmf_q8_row, .quantised = &q8_row_loops},
    {&cmf_q8_2f, .quantised = &q8_2f_loops},
    {&cmf_q4_block, .quantised = &q4_block_loops},
    {&cmf_q4_tiled, .quantised = &q4_tiled_loops},
    {&cmf_vbit, .quantised = &vbit_loops},
    {&cmf_vbit_ro, .quantised = &vbit_loops},
    {&cmf_q1, .quantised = &q1_loops},
    {&cmf_q1s, .quantised = &q1_loops, .overlay = cf_q1s_overlay, correct_q1s},
    {&cmf_q1t, .quantised = &q1t_loops, .overlay = cf_q1t_overlay, correct_q1t},
    {&cmf_q4tp, .quantised = &q4tp_loops},
    {&cmf_q2tp, .quantised = &q2tp_loops},
    {&cmf_q2tp_affine, .quantised = &q2tp_affine_loops},
    {&cmf_q1g, .quantised = &q1g_loops},
    {&cmf_mxfp4, .quantised = &mxfp4_apart_loops, .decode = decode_cmf_mxfp4},
    {&cmf_blr, .decode = decode_blr},
    {&blr_u, .quantised = &bare_signs_loops},
    {&blr_v, .quantised = &bare_signs_loops},
    {&p64_f32, .plain = &f32_loops},
    {&p64_f16, .plain = &f16_loops},
    {&p64_bf16, .plain = &bf16_loops},
    {&p64_q4_0, .quantised = &q4_0_loops},
    {&p64_q4_1, .quantised = &q4_1_loops},
    {&p64_q5_0, .quantised = &q5_0_loops},
    {&p64_q5_1, .quantised = &q5_1_loops},
    {&p64_q8_0, .quantised = &q8_0_loops},
    {&p64_q4_k, .quantised = &q4_k_loops},
    {&p64_q5_k, .quantised = &q5_k_loops},
    {&p64_q6_k, .quantised = &q6_k_loops},
    {&p64_q4_k_soa, .quantised = &q4_k_soa_loops},
    {&p64_ternary, .quantised = &ternary_loops},
    {&p64_q2_k, .quantised = &q2_k_loops},
    {&p64_q3_k, .quantised = &q3_k_loops},
    {&p64_q8_k, .quantised = &q8_k_loops},
    {&p64_iq4_nl, .quantised = &iq4_nl_loops},
    {&p64_iq4_xs, .quantised = &iq4_xs_loops},
    {&p64_tq1_0, .quantised = &tq1_0_loops},
    {&p64_tq2_0, .quantised = &tq2_0_loops},
    {&p64_mxfp4, .quantised = &mxfp4_loops},
    {&p64_i8, .plain = &i8_loops},
    {&p64_i16, .plain = &i16_loops},
    {&p64_i32, .plain = &i32_loops},
    {&p64_i64, .plain = &i64_loops},
    {&p64_f64, .plain = &f64_loops},
};

/* A row with no loops if the dtype has none. */
static dtype_kernel kernel_of(const cf_dtype *dtype)
{
    for (size_t i = 0; i < CF_COUNT(dtype_kernels); i++)
        if (dtype_kernels[i].dtype == dtype)
            return dtype_kernels[i];
    return (dtype_kernel){.dtype = dtype};
}

static bool has_kernel(const cf_dtype *dtype)
{
    const dtype_kernel row = kernel_of(dtype);

    return row.plain || row.quantised || row.decode;
}

#endif
