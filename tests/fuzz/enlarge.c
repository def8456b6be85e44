#include "conformance/fuzz/enlarge.h"

#include "base/file.h"
#include "conformance/fuzz/mutate.h"
#include "conformance/fuzz/oracle.h"
#include "conformance/suite/case.h"
#include "tests/support/cases.h"
#include "tests/support/test.h"

/* Answers are compared only on a faultless file, so any other would be time lost. */
TEST(a_faultless_file_stays_so_and_keeps_its_tensors)
{
    static const char *const ids[] = {"p64/small", "p64/packed",  "p64/raw",   "p64/bare",
                                      "cmf/full",  "cmf/skilled", "gguf/typed"};

    for (uint64_t seed = 0; seed < 210; seed++) {
        CF_SCRATCH(own, scope);
        const cf_case *const test = test_find_case(ids[seed % CF_COUNT(ids)]);
        const cf_span base = cf_file_map(own, test_build(own, test)->file);
        const cf_tensors old = cf_container_load_bytes(own, &test_fast_ops, base, CF_DEPTH_OPEN)->tensors;
        cf_buffer file = cf_buffer_of(own, base);

        const char *const what = cf_enlarge(own, &test_fast_ops, test->format, &file, seed).what;
        const cf_oracle oracle = cf_oracle_of(own, &test_fast_ops, test->format, NULL, cf_buffer_span(&file));
        if (oracle.readers != CF_READERS_ACCEPT)
            test_fail("%s, once %s: %s", test->id, what, cf_finding_text(own, oracle.reason));
        assert_true(oracle.file->tensors.count > old.count || strstr(what, "spelled"));
        for (size_t i = 0; i < old.count; i++) {
            assert_string_equal(oracle.file->tensors.items[i].name, old.items[i].name);
            assert_int_equal(oracle.file->tensors.items[i].checksum, old.items[i].checksum);
        }
    }
}

/* A reader is blamed for refusing such a file, and a pair that is added moves all that follows it. */
TEST(a_pair_that_is_added_to_gguf_leaves_every_tensor_as_it_was)
{
    const cf_span base = cf_file_map(scope, test_case(scope, "gguf/alignment.multiple/of-8/64")->file);
    const cf_tensors old = cf_container_load_bytes(scope, &test_fast_ops, base, CF_DEPTH_OPEN)->tensors;
    size_t tried = 0;

    for (uint64_t seed = 0; seed < 1000; seed++) {
        cf_buffer file = cf_buffer_of(scope, base);

        if (!strstr(cf_mutate(scope, &test_fast_ops, CF_GGUF, &file, seed).what, "a pair is added"))
            continue;

        const cf_oracle oracle = cf_oracle_of(scope, &test_fast_ops, CF_GGUF, NULL, cf_buffer_span(&file));
        assert_int_equal(oracle.readers, CF_READERS_ACCEPT);
        for (size_t i = 0; i < old.count; i++)
            assert_true(cf_span_equal(cf_tensor_bytes(&oracle.file->tensors.items[i]),
                                      cf_tensor_bytes(&old.items[i])));
        tried++;
    }
    assert_true(tried > 50);
}
