#include "api/conform.h"
#include "base/file.h"
#include "tests/support/quirky.h"

TEST(the_c_adapter_meets_the_profiles_that_it_claims)
{
    assert_status(test_conform(scope, "run", "--adapter", "--no-keep", "--no-huge", "--require", "*.dtype.*",
                               "--", (CF_BUILD_DIR "/c-adapter")),
                  0);
}

TEST(a_refusal_names_its_clause_and_gives_no_file)
{
    const cf_case *const test = quirky_invalid_case(scope, &cf_operation_verify);
    const char *const path = test_build(scope, test)->file;
    conform_file *file;
    conform_error error;

    assert_int_equal(conform_open(path, CONFORM_VERIFY, &file, &error), CONFORM_INVALID);
    assert_null(file);
    assert_string_equal(error.clause, cf_clauses[test->clauses[0]].id);
    assert_int_equal(conform_open(path, 0, &file, NULL), CONFORM_OK);
    conform_close(file);
    assert_int_equal(conform_open(test_case(scope, "p64/plain")->file, CONFORM_AS_CMF, &file, &error),
                     CONFORM_INVALID);
    assert_int_equal(conform_open("absent", 0, &file, &error), CONFORM_IO);
    assert_null(error.clause);
    assert_int_equal(conform_open(NULL, 0, &file, NULL), CONFORM_USAGE);
    assert_int_equal(conform_open_memory(NULL, 0, 0, &file, NULL), CONFORM_INVALID);
    conform_close(file);
}

TEST(decoding_stays_inside_the_tensor)
{
    const cf_span bytes = cf_file_map(scope, test_case(scope, "p64/plain")->file);
    conform_file *file;
    size_t count;
    float value;

    assert_int_equal(conform_open_memory(bytes.data, bytes.size, 0, &file, NULL), CONFORM_OK);
    assert_string_equal(conform_format(file), "p64");

    const conform_tensor *const tensors = conform_tensors(file, &count), *const last = &tensors[count - 1];
    assert_ptr_equal(conform_find_tensor(file, last->name), last);
    assert_null(conform_find_tensor(file, "absent"));
    assert_int_equal(conform_decode(file, last, last->elements - 1, 1, &value, NULL), CONFORM_OK);
    assert_int_equal(conform_decode(file, last, last->elements, 1, &value, NULL), CONFORM_USAGE);
    assert_int_equal(conform_decode(file, last, UINT64_MAX, 2, &value, NULL), CONFORM_USAGE);
    assert_int_equal(conform_decode(file, NULL, 0, 1, &value, NULL), CONFORM_USAGE);
    conform_close(file);
}

TEST(a_check_gives_a_report_whenever_it_gives_a_verdict)
{
    conform_report *report;
    conform_error error;
    size_t count;

    assert_int_equal(conform_check(test_case(scope, "p64/plain")->file, 0, &report, &error), CONFORM_OK);
    conform_report_free(report);
    assert_int_equal(conform_check("Makefile", 0, &report, &error), CONFORM_INVALID);

    const conform_finding *const findings = conform_findings(report, &count);
    assert_true(count > 0);
    assert_int_equal(findings[0].severity, CONFORM_ERROR);
    assert_string_equal(findings[0].clause, "file.format");
    assert_contains(error.message, findings[0].message);
    conform_report_free(report);
    assert_int_equal(conform_check("absent", 0, &report, &error), CONFORM_IO);
    assert_null(report);
}
