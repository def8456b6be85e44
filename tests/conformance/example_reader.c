/* The example reader is our second opinion on P64, and shows that the suite notices each missing check. */
#include "base/file.h"
#include "conformance/wording.h"
#include "spec/clause.h"
#include "tests/support/test.h"

#define FOLDER "conformance/adapters/python"
#define READER FOLDER "/p64_reader.py"

TEST(it_meets_the_container_profile)
{
    assert_status(test_conform(scope, "run", "--adapter", "--no-keep", "--", "python3", "-B", (READER)), 0);
}

TEST(it_works_in_file_mode)
{
    assert_status(test_conform(scope, "run", "--no-keep", "--only", "p64/tensor.rank/scalar/first", "--",
                               "python3", "-B", (READER)),
                  0);
}

static const char *reader_without(cf_scope *scope, size_t item)
{
    const char *const whole = cf_file_read_text(scope, READER);
    const char *const lacking =
        cf_replace(scope, whole, "if not holds:", cf_sprintf(scope, "if not holds and item != %zu:", item));

    assert_string_not_equal(whole, lacking);
    return test_write_file(scope, "p64_reader.py", cf_span_of(lacking));
}

TEST(without_any_one_check_of_section_14_it_fails_that_clause)
{
    static const cf_clause_id clauses[] = {
        P64_HEADER_SIZE,     P64_HEADER_VERSION_CLAUSE, P64_HEADER_PAGE_MINIMUM, P64_HPARAMS_BOUNDS,
        P64_SECTIONS_BOUNDS, P64_SECTIONS_ORDER,        P64_MANIFOLD_ALIGNED,    P64_CHECKSUM_METADATA,
        P64_TENSOR_RANK,     P64_TENSOR_MANIFOLD_INDEX, P64_NAME_TERMINATED,     P64_BLOB_IN_FILE,
        P64_CHECKSUM_TENSOR};

    for (size_t item = 1; item <= CF_COUNT(clauses); item++) {
        const cf_clause *const clause = &cf_clauses[clauses[item - 1]];
        const test_result result =
            test_conform(scope, "run", "--adapter", "--no-keep", "--no-huge", "--clause", clause->id, "--",
                         "env", ("PYTHONPATH=" FOLDER), "python3", "-B", reader_without(scope, item));

        assert_contains(clause->section, cf_sprintf(scope, "§14.%zu", item));
        assert_status(result, 1);
        assert_contains(result.out, clause->id);
    }
}
