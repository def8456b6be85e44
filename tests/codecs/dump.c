#include "base/file.h"
#include "base/npy.h"
#include "base/text.h"
#include "conformance/suite/dtypes/answer.h"
#include "conformance/suite/dtypes/probe.h"
#include "tests/support/cases.h"
#include "tests/support/test.h"

TEST(both_formats_and_engines_give_the_matrix_as_out_by_in)
{
    static const char *const runs[][2] = {{"p64/dequantize/q6_k/large", "fast"},
                                          {"cmf/dequantize/q1s/large", "reference"}};

    for (size_t i = 0; i < CF_COUNT(runs); i++) {
        const cf_trial *const trial = test_case(scope, runs[i][0]);
        const char *const out = cf_trial_path(trial, "w.npy");

        assert_status(
            test_conform(scope, "dump", trial->file, CF_PROBE_NAME, "-o", out, "--engine", runs[i][1]), 0);

        const cf_npy array = cf_npy_parse(scope, out, cf_file_map(scope, out));
        assert_true(array.rank == 2 && array.shape[0] == 211 && array.shape[1] == 512);
        assert_memory_equal(array.values.data, cf_decode_all(scope, &((cf_tensor *)trial->expected)->payload),
                            array.values.size);
    }
}

static void assert_refused(cf_scope *scope, const char *file, const char *name, int status,
                           const char *reason)
{
    const char *const out = cf_sprintf(scope, "%s.out", file);
    assert_complains(test_conform(scope, "dump", file, name, "-o", out), status, reason);
    assert_false(cf_path_exists(out));
}

TEST(nothing_is_written_for_a_tensor_that_cannot_be_trusted)
{
    const char *const sound = test_case(scope, "cmf/dequantize/f16/matrix")->file;
    const cf_container *const file = cf_container_load(scope, &test_reference_ops, sound, CF_DEPTH_OPEN);
    cf_buffer damaged = cf_buffer_of(scope, file->bytes);

    damaged.data[cf_tensors_find(&file->tensors, CF_PROBE_NAME)->offset] ^= 1;
    assert_refused(scope, test_write_file(scope, "m.cmf", cf_buffer_span(&damaged)), CF_PROBE_NAME, 1,
                   "is damaged");
    assert_refused(scope, sound, "probe.wieght", 2, "did you mean probe.weight");
    assert_refused(scope, test_case(scope, "p64/payload/q4_0/short")->file, CF_PROBE_NAME, 1,
                   "do not fit its shape");
    assert_refused(scope, test_case(scope, "p64/payload/iq2_s/exact")->file, CF_PROBE_NAME, 2,
                   "no decoder for IQ2_S");
}
