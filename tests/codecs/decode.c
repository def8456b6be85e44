#include "base/crypto.h"
#include "base/file.h"
#include "base/text.h"
#include "conformance/suite/dtypes/answer.h"
#include "producer/sample_payload.h"
#include "reference/codecs/codec.h"
#include "sources/source.h"
#include "tests/support/test.h"

#include <math.h>

static cf_payload payload_of(cf_scope *scope, const cf_dtype *dtype, uint64_t rows, uint64_t cols,
                             cf_span bytes)
{
    cf_payload payload = {
        .dtype = dtype, .data = bytes.data, .size = bytes.size, .rows = rows, .cols = cols, .rank = 2};

    cf_payload_index(scope, &payload);
    return payload;
}

/* The input of P64's upstream's own decoder tests. */
static cf_payload patterned_row(cf_scope *scope, const cf_dtype *dtype, uint64_t count, uint64_t missing)
{
    const uint64_t size = cf_dtype_size(dtype, 1, count) - missing;
    uint8_t *const bytes = cf_alloc(scope, size, 1);

    for (uint64_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)(37 * i + i / 7 + 11);
    return payload_of(scope, dtype, 1, count, (cf_span){bytes, size});
}

static uint64_t fingerprint(cf_scope *scope, const cf_dtype *dtype)
{
    static const uint64_t counts[] = {0, 1, 31, 32, 33, 255, 256, 257, 513};
    cf_buffer hashed = {.scope = scope};

    for (size_t i = 0; i < 2 * CF_COUNT(counts); i++) {
        const uint64_t count = counts[i / 2];
        const cf_payload payload = patterned_row(scope, dtype, count, count > 0 && i % 2);
        float out[520];

        for (size_t k = 0; k < CF_COUNT(out); k++)
            out[k] = cf_f32_from_bits(0x7fc12345);
        if (payload.is_decodable)
            dtype->decode(out, &payload, 0, count);
        cf_buffer_append_uint(&hashed, payload.is_decodable ? count : UINT64_MAX, 8);
        cf_buffer_append(&hashed, (cf_span){(const uint8_t *)out, sizeof out});
    }
    return cf_fnv1a(cf_buffer_span(&hashed));
}

TEST(p64_decoders_have_the_fingerprints_of_upstreams)
{
    assert_int_equal(fingerprint(scope, &p64_f32), 0x6b7f26ce43c9d020);
    assert_int_equal(fingerprint(scope, &p64_f16), 0xba9687dbf9e4da8d);
    assert_int_equal(fingerprint(scope, &p64_q4_0), 0x1e62a45a2e00b0d3);
    assert_int_equal(fingerprint(scope, &p64_q5_0), 0xcea4d0c7e04ed92f);
    assert_int_equal(fingerprint(scope, &p64_q8_0), 0x09060853b31555a8);
    assert_int_equal(fingerprint(scope, &p64_q4_k), 0x6809a207283869d8);
    assert_int_equal(fingerprint(scope, &p64_q6_k), 0x0b8dbb5b7f275542);
    assert_int_equal(fingerprint(scope, &p64_bf16), 0x13648bac4bd98300);
    assert_int_equal(fingerprint(scope, &p64_q4_k_soa), 0x3ecd072953c4cde0);
}

/* golden/make_dtypes.py has the gguf package decode the same bytes. */
TEST(ggml_decoders_and_sizes_agree_with_the_gguf_package)
{
    enum { COUNT = 1 << 16 };
    const cJSON *const types = cf_json_read_file(scope, "golden/dtypes.json");
    size_t decoded = 0;

    CF_EACH_JSON (type, types) {
        const cf_dtype *const dtype = cf_dtype_by_name(CF_DTYPES_P64, type->string);

        assert_non_null(dtype);
        assert_int_equal(dtype->id, cf_json_number(type, "id", -1));
        assert_int_equal(dtype->block_elements, cf_json_number(type, "elements", 0));
        assert_int_equal((dtype->id == p64_wide_q8_1.id ? &p64_wide_q8_1 : dtype)->block_bytes,
                         cf_json_number(type, "bytes", 0));
        if (!dtype->decode)
            continue;

        const cf_payload payload = patterned_row(scope, dtype, COUNT, 0);
        float *const values = cf_decode_all(scope, &payload);
        for (size_t i = 0; i < COUNT; i++)
            values[i] = isnan(values[i]) ? cf_f32_from_bits(0x7fc00000) : values[i];
        assert_string_equal(cf_sha256_hex(scope, (cf_span){(const uint8_t *)values, COUNT * sizeof *values}),
                            cf_json_text(type, "sha256"));
        decoded++;
    }
    assert_int_equal(decoded, 24);
}

#define ZEROS_7 "00000000000000"

/* clang-format off */
/* Worked out from the specs' formulas. In f16, 0038 is 0.5, 003c is 1, 0040 is 2 and 00c5 is -5. */
static const struct {
    const cf_dtype *dtype;
    uint64_t rows, cols;
    const char *hex;
    float first_values[4];
} worked[] = {
    {&cmf_u8, 1, 4, "0001ff80", {0, 1, 255, 128}},
    {&cmf_q8_row, 2, 2, "01807fff" "0038" "0040", {0.5f, -64, 254, -2}},
    {&cmf_q8_2f, 2, 2, "01807fff" "0038" "0040" "003c" "0040", {0.5f, -128, 254, -4}},
    {&cmf_q4_block, 2, 2, "f0" "98" ZEROS_7 ZEROS_7 "0038", {-4, 3.5f, 0, 0.5f}},
    {&cmf_q4_tiled, 1, 32, "0038" "f0" "98" ZEROS_7 ZEROS_7, {-4, 3.5f, 0, 0.5f}},
    {&cmf_vbit, 1, 32, "03" "0040" "e1c0" ZEROS_7 "000000", {8, -6, 0, 2}},
    {&cmf_vbit_ro, 1, 32, "03" "0040" "00000000" "0c000000" "e1c0" ZEROS_7 "000000", {8, -6, 0, 2}},
    {&cmf_q1, 1, 32, "0040" "09000000", {2, -2, -2, 2}},
    {&cmf_q1s, 1, 32, "0040" "09000000" "01000000" "02000000" "00c5", {2, -2, -5, 2}},
    {&cmf_q1s, 1, 32, "0040" "09000000" "03000000" "02000000003c" "000000000038" "0200000000c5", {0.5f, -2, -5, 2}},
    {&cmf_q1t, 1, 32, "0040" "07000000000000" "00000000" "01000000" "0300" "00c5", {2, -2, 0, -5}},
    {&cmf_q4tp, 1, 32, "f0" "98" ZEROS_7 ZEROS_7 "00c5" "0040" "03", {-16, 14, 0, 2}},
    {&cmf_q4tp, 1, 32, "f0" "98" ZEROS_7 ZEROS_7 "00d9" "0049" "10", {-8, 7, 0, 1}}, /* 2^(-160 + 16 * 10) */
    {&cmf_q2tp, 1, 32, "e4" ZEROS_7 "00c5" "0040" "04", {-3, -1, 1, 3}},
    {&cmf_q2tp, 1, 32, "e4" ZEROS_7 "00c5" "0040" "00", {0, 0, 0, 0}},
    {&p64_ternary, 1, 5, "00000040" "77", {2, -2, 0, 0}},
};

/* clang-format on */

TEST(decoders_follow_the_specs_formulas)
{
    for (size_t i = 0; i < CF_COUNT(worked); i++) {
        const size_t size = strlen(worked[i].hex) / 2;
        uint8_t *const bytes = cf_alloc(scope, size, 1);

        assert_true(cf_unhex(worked[i].hex, bytes, size));

        const cf_payload payload =
            payload_of(scope, worked[i].dtype, worked[i].rows, worked[i].cols, (cf_span){bytes, size});
        cf_payload_require_decodable(&payload, worked[i].hex);

        const float *const values = cf_decode_all(scope, &payload);
        for (size_t k = 0; k < 4; k++)
            if (values[k] != worked[i].first_values[k])
                test_fail("%s, row %zu: value %zu is %g", worked[i].dtype->name, i, k, (double)values[k]);
    }
}

TEST(any_range_decodes_to_that_part_of_the_whole)
{
    cf_random random = {1};
    const cf_dtype *dtype;

    for (size_t i = 0; (dtype = cf_dtype_at(i)); i++) {
        uint64_t rows = 6;
        uint64_t cols = dtype->shape == CF_SHAPE_GROUPS ? 288 : 301;

        cf_grow_to_fit(dtype, &rows, &cols);

        const cf_payload payload = cf_payload_sample(scope, dtype, rows, cols, &random);
        const float *const whole = dtype->decode ? cf_decode_all(scope, &payload) : NULL;

        assert_int_equal(payload.is_decodable, dtype->decode != NULL);
        for (int turn = 0; whole && turn < 40; turn++) {
            const uint64_t first = cf_random_below(&random, 6 * cols);
            const uint64_t count = cf_random_below(&random, 6 * cols - first + 1);
            float *const part = CF_NEW(scope, float, count);

            dtype->decode(part, &payload, first, turn ? count : 0);
            assert_memory_equal(part, whole + first, (turn ? count : 0) * sizeof *part);
        }
    }
}

TEST(rows_are_found_by_id_and_by_name)
{
    const cf_dtype *dtype;

    for (size_t i = 0; (dtype = cf_dtype_at(i)); i++) {
        assert_ptr_equal(cf_dtype_by_id(dtype->family, dtype->id), dtype);
        assert_ptr_equal(cf_dtype_by_name(dtype->family, dtype->name), dtype);
    }
    assert_ptr_equal(cf_dtype_by_name(CF_DTYPES_P64, "q4_k"), &p64_q4_k);
    assert_null(cf_dtype_by_name(CF_DTYPES_CMF, "q4_k"));
    assert_null(cf_dtype_by_id(CF_DTYPES_CMF, 22));
}

TEST(sizes_do_not_wrap)
{
    const cf_dtype *dtype;

    for (size_t i = 0; (dtype = cf_dtype_at(i)); i++)
        if (dtype->decode)
            assert_true(cf_dtype_size(dtype, UINT64_MAX, 1u << 31) == UINT64_MAX);
}

static void require_decodable(cf_scope *scope, void *payload)
{
    (void)scope;
    cf_payload_require_decodable(payload, "t");
}

TEST(an_undecodable_payload_says_why)
{
    assert_job_fails(require_decodable, &(cf_payload){0}, CF_UNSUPPORTED, "");
    assert_job_fails(require_decodable, &(cf_payload){.dtype = &p64_fp8}, CF_UNSUPPORTED,
                     "no decoder for FP8_E4M3");
    assert_job_fails(require_decodable, &(cf_payload){.dtype = &cmf_q4_col}, CF_INVALID, "reserved");
    assert_job_fails(require_decodable, &(cf_payload){.dtype = &p64_q4_0}, CF_INVALID,
                     "do not fit its shape");
}

static void check_sample(cf_scope *scope, const char *folder, const cf_tensors *tensors, const cJSON *entry)
{
    const cf_tensor *const tensor = cf_tensors_require(scope, tensors, entry->string);
    const uint64_t count = cf_tensor_elements(tensor);
    const float *const values = cf_decode_all(scope, &tensor->payload);
    const double tolerance = cf_json_number(entry, "rel_tol", 0);

    if (tolerance == 0) {
        assert_string_equal(cf_sha256_hex(scope, (cf_span){(const uint8_t *)values, 4 * count}),
                            cf_json_text(entry, "sha256_f32"));
        return;
    }

    const cf_span recorded =
        cf_file_map(scope, cf_sprintf(scope, "%s/%s", folder, cf_json_text(entry, "values")));
    assert_int_equal(recorded.size, 4 * count);
    for (uint64_t i = 0; i < count; i++)
        assert_true(fabsf(values[i] - cf_load_f32(recorded.data + 4 * i)) <= tolerance * fabsf(values[i]));
}

static size_t check_manifest(cf_scope *scope, const char *path)
{
    const char *const folder = test_shared_path(scope, "samples");
    const cJSON *const models = cf_json_read_file(scope, path);
    size_t count = 0;

    CF_EACH_JSON (model, models) {
        CF_SCRATCH(own, scope);
        const char *const file = cf_sprintf(own, "%s/%s", folder, cf_json_text(model, "file"));
        const cf_source *const source = cf_source_open(own, &test_reference_ops, file, CF_DEPTH_OPEN);
        const cJSON *const tensors = cf_json_get(model, "tensors");

        CF_EACH_JSON (entry, tensors) {
            check_sample(own, folder, &source->tensors, entry);
            count++;
        }
    }
    return count;
}

TEST(other_writers_tensors_decode_to_their_recorded_values)
{
    assert_true(check_manifest(scope, test_shared_path(scope, "samples/manifest.json")) > 100);
    assert_true(check_manifest(scope, test_shared_path(scope, "samples/p64/manifest.json")) > 10);
}
