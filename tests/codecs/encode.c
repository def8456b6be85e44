#include "producer/encode/encode.h"
#include "base/crypto.h"
#include "conformance/suite/dtypes/answer.h"
#include "kernels/ops.h"
#include "producer/sample_payload.h"
#include "reference/codecs/codec.h"
#include "tests/support/test.h"
#include "validator/diff/bounds.h"

#include <math.h>

static cf_payload encode(cf_scope *scope, const cf_dtype *dtype, const cf_payload *source,
                         const cf_encoding *how)
{
    return cf_encode(scope, &test_reference_ops, dtype, source, how);
}

/* Bell-shaped, with rows of differing loudness, a few outliers, a zero group and a zero row. */
static cf_payload weights(cf_scope *scope, uint64_t rows, uint64_t cols, float size)
{
    float *const values = CF_NEW(scope, float, rows *cols);
    cf_random random = {rows};

    for (uint64_t i = CF_GROUP; i < rows * cols; i++) {
        const float bell = cf_random_unit(&random) + cf_random_unit(&random) + cf_random_unit(&random);
        values[i] =
            i / cols == 2 ? 0 : size * bell * (float)(1 + i / cols % 7) * (i % 211 == 0 ? 6.0f : 1.0f);
    }
    return cf_payload_of_floats(values, rows, cols);
}

static uint64_t count_beyond_bounds(cf_scope *scope, const cf_payload *encoded, const cf_payload *source)
{
    const float *const before = cf_decode_all(scope, source);
    const float *const after = cf_decode_all(scope, encoded);
    const uint64_t count = cf_payload_elements(source), band = cf_band_size(encoded);
    float *const bounds = CF_NEW(scope, float, count);
    uint64_t beyond = 0;

    for (uint64_t first = 0; first < count; first += band)
        assert_true(cf_error_bounds(&test_reference_ops, bounds + first, encoded, before + first, first,
                                    cf_min(band, count - first), source->dtype));
    for (uint64_t i = 0; i < count; i++)
        beyond += !(fabsf(after[i] - before[i]) <= bounds[i]);
    return beyond;
}

static double relative_error(cf_scope *scope, const cf_payload *encoded, const cf_payload *source)
{
    const float *const before = cf_decode_all(scope, source);
    const float *const after = cf_decode_all(scope, encoded);
    double error = 0, power = 0;

    for (uint64_t i = 0; i < cf_payload_elements(source); i++) {
        error += pow((double)after[i] - before[i], 2);
        power += pow(before[i], 2);
    }
    return sqrt(error / power);
}

TEST(every_encoder_keeps_to_its_bound_and_raises_no_finding)
{
    static const float sizes[] = {0.02f, 1e-7f, 1e-30f, 300};
    const cf_dtype *dtype;

    for (size_t s = 0; s < CF_COUNT(sizes); s++) {
        const cf_payload source = weights(scope, s == 0 ? 150 : 9, 384, sizes[s]);

        for (size_t i = 0; (dtype = cf_dtype_at(i)); i++) {
            if (!cf_can_encode(dtype, &source))
                continue;

            cf_payload encoded = encode(scope, dtype, &source, NULL);
            cf_report *const report = cf_report_new(scope, "");
            cf_payload_check(scope, report, &encoded, cf_at(0, NULL), 0);
            assert_int_equal(report->finding_count, dtype == &cmf_q2tp);
            if (count_beyond_bounds(scope, &encoded, &source) > 0)
                test_fail("%s breaks its bound on weights near %g", dtype->name, (double)sizes[s]);
        }
    }
}

TEST(a_bound_does_not_cover_other_weights)
{
    const cf_payload source = weights(scope, 9, 384, 0.02f), louder = weights(scope, 9, 384, 0.2f);
    const cf_dtype *dtype;

    for (size_t i = 0; (dtype = cf_dtype_at(i)); i++) {
        if (cf_can_encode(dtype, &source)) {
            const cf_payload encoded = encode(scope, dtype, &louder, NULL);
            assert_true(count_beyond_bounds(scope, &encoded, &source) > 100);
        }
    }
}

TEST(a_huge_value_does_not_lift_q8_2fs_bounds_to_infinity)
{
    float *const values = CF_NEW(scope, float, 64);
    const cf_payload source = cf_payload_of_floats(values, 2, 32);

    for (size_t i = 0; i < 64; i++)
        values[i] = 0.01f;

    const cf_payload encoded = encode(scope, &cmf_q8_2f, &source, NULL);
    values[5] = 3e38f;
    assert_int_equal(count_beyond_bounds(scope, &encoded, &source), 1);
}

TEST(bounds_cover_types_that_only_others_write)
{
    static const cf_dtype *const dtypes[] = {&p64_q4_1,     &p64_q5_1,  &p64_q4_k,  &p64_q5_k, &p64_q6_k,
                                             &p64_q4_k_soa, &p64_q2_k,  &p64_q3_k,  &p64_q8_k, &p64_iq4_nl,
                                             &p64_iq4_xs,   &p64_tq1_0, &p64_tq2_0, &p64_mxfp4};
    cf_random random = {3};
    float bound;

    for (size_t i = 0; i < CF_COUNT(dtypes); i++) {
        const cf_payload encoded = cf_payload_sample(scope, dtypes[i], 2, 512, &random);
        float *const values = cf_decode_all(scope, &encoded);
        const cf_payload source = cf_payload_of_floats(values, 2, 512);

        values[700] *= 1.001f;
        assert_int_equal(count_beyond_bounds(scope, &encoded, &source), 0);
        for (size_t k = 0; k < 512; k++)
            values[k] = -values[k];
        assert_true(count_beyond_bounds(scope, &encoded, &source) > 200);
    }

    assert_false(cf_error_bounds(&test_reference_ops, &bound, &(cf_payload){.dtype = &p64_fp8}, &bound, 0, 0,
                                 &p64_f32));
    assert_false(cf_error_bounds(&test_reference_ops, &bound, &(cf_payload){.dtype = &p64_q4_0, .cols = 33},
                                 &bound, 0, 0, &p64_f32));
}

/* On normal weights: 1 bit leaves 0.60 of them, 3 levels 0.44 and 4 even levels 0.345, with one scale for
 * all. */
TEST(narrow_types_reach_the_errors_that_theory_gives)
{
    static const struct {
        const cf_dtype *dtype;
        double most;
    } targets[] = {{&cmf_q1, 0.603}, {&cmf_q1s, 0.59},  {&cmf_q1t, 0.436},  {&cmf_q2tp, 0.345},
                   {&cmf_q4tp, 0.1}, {&cmf_q1g, 0.603}, {&cmf_mxfp4, 0.115}};
    float *const values = CF_NEW(scope, float, 16 * 512);
    const cf_payload source = cf_payload_of_floats(values, 16, 512);
    cf_random random = {5};

    for (size_t i = 0; i < 12 * cf_payload_elements(&source); i++)
        values[i / 12] += cf_random_unit(&random);
    for (size_t i = 0; i < CF_COUNT(targets); i++) {
        const cf_payload encoded = encode(scope, targets[i].dtype, &source, NULL);
        assert_true(relative_error(scope, &encoded, &source) < targets[i].most);
    }
}

TEST(threads_and_kernels_change_no_byte)
{
    const cf_payload source = weights(scope, 700, 384, 0.02f);
    const cf_ops fast = cf_fast_ops(3);
    const cf_dtype *dtype;

    for (size_t i = 0; (dtype = cf_dtype_at(i)); i++) {
        if (!cf_can_encode(dtype, &source))
            continue;

        const cf_payload slow = encode(scope, dtype, &source, NULL);
        const cf_payload quick = cf_encode(scope, &fast, dtype, &source, NULL);
        assert_true(cf_span_equal((cf_span){slow.data, slow.size}, (cf_span){quick.data, quick.size}));
    }
}

static const char *digest(cf_scope *scope, const cf_dtype *dtype)
{
    float values[2048];

    for (int i = 0; i < 2048; i++) {
        const int loudness = 1 + i / 32 % 5;
        values[i] = (float)((i * i * 7 + i * 131) % 2003 - 1001) / 1024 * (float)loudness;
    }

    const cf_payload source = cf_payload_of_floats(values, 8, 256);
    const cf_payload encoded = encode(scope, dtype, &source, NULL);
    return cf_sha256_hex(scope, (cf_span){encoded.data, encoded.size});
}

/* The digests are of what gguf.quantize gives for the same values. */
TEST(ggml_encoders_write_the_bytes_of_the_gguf_package)
{
    assert_contains(digest(scope, &p64_q4_0), "c580f42a7ebbc414");
    assert_contains(digest(scope, &p64_q5_0), "2566bed6a34e2a9b");
    assert_contains(digest(scope, &p64_q8_0), "8b2c69d882eea47e");
    assert_contains(digest(scope, &p64_f16), "de62e5f3b923e5eb");
    assert_contains(digest(scope, &p64_bf16), "271039d7c55bb274");
}

TEST(ternary_matches_upstreams_example_and_leaves_spare_digits_zero)
{
    const float values[] = {2, -2, 0.1f, -0.1f, 0}, zeros[7] = {0};
    const cf_payload source = cf_payload_of_floats(values, 1, 5), nothing = cf_payload_of_floats(zeros, 1, 7);
    const cf_payload encoded = encode(scope, &p64_ternary, &source, NULL);

    assert_float_equal(cf_load_f32(encoded.data), 0.84f, 1e-6f);
    assert_int_equal(encoded.data[4], 119);
    assert_memory_equal(encode(scope, &p64_ternary, &nothing, NULL).data, "\0\0\0\0\x79\x04", 6);
}

TEST(q4_block_pads_its_last_group_with_zeros)
{
    const cf_payload source = weights(scope, 2, 17, 1), encoded = encode(scope, &cmf_q4_block, &source, NULL);

    assert_int_equal(encoded.size, 36);
    assert_int_equal(encoded.data[31], 0x88);
    assert_int_equal(count_beyond_bounds(scope, &encoded, &source), 0);
}

TEST(soa_is_made_from_q4_k_alone)
{
    const cf_payload q4_k = cf_payload_sample(scope, &p64_q4_k, 3, 512, &(cf_random){1});
    const cf_payload floats = weights(scope, 3, 512, 1);
    const cf_payload soa = encode(scope, &p64_q4_k_soa, &q4_k, NULL);

    assert_memory_equal(soa.data + 160, q4_k.data + 144 + 16, 128);
    assert_int_equal(count_beyond_bounds(scope, &soa, &q4_k), 0);
    assert_false(cf_can_encode(&p64_q4_k_soa, &floats));
}

static cf_payload rows_with_peaks(cf_scope *scope, const float *peaks, uint64_t rows)
{
    float *const values = CF_NEW(scope, float, rows *CF_GROUP);

    for (uint64_t row = 0; row < rows; row++)
        values[row * CF_GROUP] = peaks[row];
    return cf_payload_of_floats(values, rows, CF_GROUP);
}

TEST(vbit_gives_a_bit_more_for_each_doubling_and_shares_a_familys_budget)
{
    const cf_payload ramp = rows_with_peaks(scope, (const float[]){0.125f, 0.25f, 0.5f, 1, 2, 4, 8}, 7);
    const cf_payload experts[] = {rows_with_peaks(scope, (const float[]){4, 4}, 2),
                                  rows_with_peaks(scope, (const float[]){0.25f, 0.25f}, 2)};
    const cf_encoding family = {.has_family = true,
                                .family_loudness = cf_loudness(scope, &test_reference_ops, experts, 2)};

    assert_memory_equal(encode(scope, &cmf_vbit, &ramp, NULL).data, "\3\3\3\4\5\6\x08", 7);
    assert_int_equal(encode(scope, &cmf_vbit, &experts[0], NULL).data[0], 4);
    assert_int_equal(encode(scope, &cmf_vbit, &experts[0], &(cf_encoding){.mean_bits = 5}).data[0], 5);
    assert_int_equal(encode(scope, &cmf_vbit_ro, &experts[0], &family).data[0], 6);
    assert_int_equal(encode(scope, &cmf_vbit_ro, &experts[1], &family).data[0], 3);
}

static const cf_dtype *chosen(const cf_dtype *wanted, uint32_t rank, uint64_t rows, uint64_t cols)
{
    return cf_dtype_for(wanted, &(cf_payload){.dtype = &p64_bf16, .rank = rank, .rows = rows, .cols = cols});
}

TEST(a_shape_that_a_dtype_cannot_hold_falls_back)
{
    assert_ptr_equal(chosen(&cmf_q4tp, 2, 3, 64), &cmf_q4tp);
    assert_ptr_equal(chosen(&cmf_q4tp, 2, 3, 65), &cmf_q8_2f);
    assert_ptr_equal(chosen(&cmf_q4_block, 2, 3, 65), &cmf_q4_block);
    assert_ptr_equal(chosen(&cmf_q1t, 2, 1, 65536), &cmf_q8_2f);
    assert_ptr_equal(chosen(&cmf_q1s, 2, 1 << 16, 1 << 16), &cmf_q8_2f);
    assert_ptr_equal(chosen(&cmf_f32, 1, 1, 64), &cmf_f16);
    assert_ptr_equal(chosen(&cmf_q8_row, 2, 5, 6), &cmf_f16);
    assert_ptr_equal(chosen(&cmf_q8_row, 3, 5, 64), &cmf_f16);
    assert_ptr_equal(chosen(&cmf_f32, 3, 5, 64), &cmf_f32);
    assert_ptr_equal(chosen(&p64_q4_0, 2, 5, 64), &p64_q4_0);
    assert_ptr_equal(chosen(&p64_q4_0, 2, 5, 48), &p64_bf16);
}

typedef struct {
    const cf_dtype *dtype;
    float value;
    cf_error error;
} attempt;

static void encode_with_value(cf_scope *scope, void *arg)
{
    const attempt *const a = arg;
    float values[256] = {[40] = a->value, [50] = a->value};
    const cf_payload source = cf_payload_of_floats(values, 2, 128);
    const cf_payload encoded = encode(scope, a->dtype, &source, &(cf_encoding){.tensor_name = "w"});

    assert_int_equal(!!isfinite(cf_decode_all(scope, &encoded)[40]), !!isfinite(a->value));
}

static cf_status status_of(attempt *a)
{
    return cf_try(&a->error, encode_with_value, a);
}

TEST(values_that_a_dtype_cannot_hold_are_refused)
{
    attempt overflow = {.dtype = &cmf_f16, .value = 65520};
    const cf_dtype *dtype;

    assert_int_equal(status_of(&overflow), CF_INVALID);
    assert_string_equal(overflow.error.message, "w: element 40 is 65520, which f16 cannot hold");
    assert_int_equal(status_of(&(attempt){.dtype = &cmf_f16, .value = 65519}), CF_OK);
    assert_int_equal(status_of(&(attempt){.dtype = &p64_q6_k}), CF_UNSUPPORTED);
    for (size_t i = 0; (dtype = cf_dtype_at(i)); i++) {
        if (!cf_has_encoder(dtype) || dtype == &p64_q4_k_soa)
            continue;
        assert_int_equal(status_of(&(attempt){.dtype = dtype, .value = NAN}),
                         dtype->is_quantised ? CF_INVALID : CF_OK);
        for (int exponent = -149; exponent < 128; exponent += 4)
            assert_in_range(status_of(&(attempt){.dtype = dtype, .value = ldexpf(-1, exponent)}), CF_OK,
                            exponent > 15 ? CF_INVALID : CF_OK);
    }
}
