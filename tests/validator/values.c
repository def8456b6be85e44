#include "validator/values.h"
#include "base/half.h"
#include "base/text.h"
#include "conformance/suite/dtypes/changes.h"
#include "kernels/ops.h"
#include "producer/sample_payload.h"
#include "tests/support/test.h"

static cf_tensor sample(cf_scope *scope, const cf_dtype *dtype, uint64_t rows, uint64_t cols)
{
    return cf_probe_tensor(scope, &(cf_probe){.dtype = dtype, .dims = {rows, cols}}, "w");
}

/* Scans a tensor as if it were a whole file. */
static const cf_report *scan(cf_scope *scope, cf_tensor tensor)
{
    const cf_ops ops = cf_fast_ops(2);
    cf_report *const report = cf_report_new(scope, "");
    const cf_tensor_visitor visitor = cf_value_scan(scope, report, &ops);
    const cf_container file = {.tensors = {.items = &tensor, .count = 1}};

    tensor.is_in_file = true;
    visitor.begin(visitor.arg, &file);
    ops.tensor_checksums(scope, &ops, CF_HASH64, cf_tensor_bytes(&tensor), &file.tensors, &visitor);
    visitor.end(visitor.arg, &file.tensors);
    return report;
}

static const cf_finding *only_finding(cf_scope *scope, cf_tensor tensor, cf_clause_id clause)
{
    const cf_report *const report = scan(scope, tensor);

    assert_int_equal(report->finding_count, 1);
    assert_int_equal(report->findings[0].clause, clause);
    return &report->findings[0];
}

TEST(every_stored_float_of_every_dtype_is_seen)
{
    const cf_dtype *dtype;

    for (size_t d = 0; (dtype = cf_dtype_at(d)); d++) {
        if (!dtype->halves || !dtype->decode)
            continue;

        uint64_t rows = 3;
        uint64_t cols = dtype->block_elements == 256 ? 256 : 64;
        cf_grow_to_fit(dtype, &rows, &cols);

        const cf_tensor tensor = sample(scope, dtype, rows, cols);
        const cf_halves halves = dtype->halves(&tensor.payload, 0, cf_tensor_elements(&tensor));
        assert_int_equal(scan(scope, tensor)->finding_count, 0);
        for (const cf_half_run *run = halves.runs; run < halves.runs + CF_COUNT(halves.runs); run++) {
            for (uint64_t i = 0; i < run->count * run->width; i++) {
                uint8_t *const at = cf_probe_bytes(&tensor) + cf_half_at(run, i);
                const uint16_t before = cf_load_u16(at);

                cf_store_u16(at, 0xffff);
                assert_in_range(
                    cf_half_at(run, i) - only_finding(scope, tensor, FILE_VALUES_FINITE)->place.offset, 0, 2);
                cf_store_u16(at, before);
            }
        }
    }
}

/* Bytes to put in the last block, and where. */
static const struct {
    const char *name;
    size_t at;
    const char *finite, *not_finite;
} last_scales[] = {
    {"Q8_1", 0, "ff7b", "007c"},          {"IQ2_XXS", 0, "fffb", "00fc"},
    {"IQ2_XS", 0, "ff7b", "017c"},        {"IQ2_S", 0, "ff7b", "007c"},
    {"IQ3_XXS", 0, "ff7b", "007c"},       {"IQ3_S", 0, "ff7b", "007c"},
    {"IQ1_S", 0, "ff7b", "007c"},         {"Q1_0", 0, "ff7b", "007c"},
    {"Q2_0", 0, "ff7b", "007c"},          {"IQ1_M", 48, "ffffffffffbfffff", "0000000000c00070"},
    {"NVFP4", 0, "7e7e7e7e", "0000007f"}, {"Q8_K", 0, "0000007b", "ffff7f7f"},
    {"MXFP4", 0, "fc77", "fd77"},         {"F64", 0, "ffffffffffffef7f", "000000000000f07f"},
};

TEST(scales_are_scanned_whatever_their_kind_and_without_a_decoder)
{
    for (size_t i = 0; i < CF_COUNT(last_scales); i++) {
        const cf_dtype *const dtype = cf_dtype_by_name(CF_DTYPES_P64, last_scales[i].name);
        const cf_tensor tensor = sample(scope, dtype, 3, 512);
        const size_t at = tensor.payload.size - dtype->block_bytes + last_scales[i].at;
        const size_t size = strlen(last_scales[i].finite) / 2;

        assert_true(cf_unhex(last_scales[i].finite, cf_probe_bytes(&tensor) + at, size));
        assert_int_equal(scan(scope, tensor)->totals[CF_ERROR], 0);
        assert_true(cf_unhex(last_scales[i].not_finite, cf_probe_bytes(&tensor) + at, size));

        const cf_report *const report = scan(scope, tensor);
        assert_int_equal(report->totals[CF_ERROR], 1);
        assert_int_equal(report->findings[report->finding_count - 1].clause, FILE_VALUES_FINITE);
        assert_int_equal(report->findings[report->finding_count - 1].place.offset, at);
    }
}

TEST(faults_in_several_parts_give_one_count_and_the_first_place)
{
    const cf_tensor tensor = sample(scope, &cmf_q4_tiled, 1000, 1024);

    cf_store_u16(cf_probe_bytes(&tensor) + 31999 * 18, 0x7c00);
    cf_store_u16(cf_probe_bytes(&tensor) + 16001 * 18, 0x7e00);

    const cf_finding *const finding = only_finding(scope, tensor, FILE_VALUES_FINITE);
    assert_int_equal(finding->place.offset, 16001 * 18);
    assert_contains(
        finding->message,
        "64 of 1024000 values are NaN or infinite, the first at element 512032 (row 500, column 32)");
}

TEST(a_ladder_is_at_fault_only_if_a_rung_in_use_overflows)
{
    cf_tensor tensor = sample(scope, &cmf_q4tp, 2, 32);
    uint8_t *const rungs = cf_probe_bytes(&tensor) + cf_rungs_at(&tensor.payload, 0);

    cf_set_ladders(&tensor, CF_LADDER_BITS(0, cf_f32_to_f16(10)));
    rungs[0] = rungs[1] = 12;
    assert_int_equal(scan(scope, tensor)->finding_count, 0);
    rungs[1] = 13;
    assert_contains(only_finding(scope, tensor, FILE_VALUES_FINITE)->message, "overflows");
    cf_store_u16(cf_probe_bytes(&tensor) + cf_ladder_at(&tensor.payload, 1), 0xfc00); /* log2 of 0 */
    assert_int_equal(scan(scope, tensor)->finding_count, 0);
}

TEST(only_weight_matrices_must_not_be_zero)
{
    cf_tensor tensor = sample(scope, &cmf_q4_tiled, 40, 64), vector = sample(scope, &cmf_f16, 1, 64);

    for (uint64_t tile = 0; tile < 80; tile++)
        memset(cf_probe_bytes(&tensor) + 18 * tile + 2, 0x88, 16);
    only_finding(scope, tensor, FILE_VALUES_DEAD);
    tensor.name = "q_norm.weight";
    assert_int_equal(scan(scope, tensor)->finding_count, 0);
    tensor.name = "experts.bias";
    assert_int_equal(scan(scope, tensor)->finding_count, 0);
    tensor.name = "w";
    cf_probe_bytes(&tensor)[tensor.payload.size - 1] = 0x98;
    assert_int_equal(scan(scope, tensor)->finding_count, 0);
    memset(cf_probe_bytes(&vector), 0, vector.payload.size);
    assert_int_equal(scan(scope, vector)->finding_count, 0);
}

TEST(a_damaged_tensor_is_left_to_its_checksum)
{
    cf_tensor tensor = sample(scope, &p64_f16, 2, 2);

    cf_store_u16(cf_probe_bytes(&tensor), 0x7c00);
    tensor.is_damaged = true;
    assert_int_equal(scan(scope, tensor)->finding_count, 0);
}

TEST(each_value_of_each_q1t_code_byte_is_judged)
{
    const cf_tensor tensor = sample(scope, &cmf_q1t, 1, 32);
    uint8_t *const codes = cf_probe_bytes(&tensor) + 2;

    for (int k = 0; k < 7; k++) {
        for (int value = 255; value >= 0; value--) {
            codes[k] = (uint8_t)value;
            assert_int_equal(scan(scope, tensor)->raised[CMF_Q1T_BYTE], value > (k < 6 ? 242 : 8));
        }
    }
}

TEST(stray_ternary_bytes_are_counted_once_across_parts)
{
    const cf_tensor tensor = sample(scope, &p64_ternary, 1500, 1001);

    memset(cf_probe_bytes(&tensor) + 10, 243, tensor.payload.size - 10);
    assert_contains(only_finding(scope, tensor, P64_TERNARY_BYTE)->message, "(300294 in all)");
}
