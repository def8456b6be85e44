#include "base/escape.h"
#include "base/file.h"
#include "base/text.h"
#include "conformance/coverage/sites.h"
#include "tests/support/test.h"

#include <stdio.h>

TEST(the_golden_reports_are_what_check_says)
{
    const char *const fresh = cf_folder_temporary(scope);

    assert_status(test_conform(scope, "coverage", "--golden", fresh), 0);

    const test_result diff = test_program(scope, "diff", "-ruN", "golden/reports", fresh);
    if (diff.status != 0) {
        printf("%.20000s%s", diff.out, diff.err);
        test_fail("check's findings have changed. If that is meant, run `make golden-reports`.");
    }
}

static const cJSON *only_row(cf_scope *scope, test_result result)
{
    const cJSON *const rows = test_printed(scope, result, "clauses");

    assert_int_equal(cJSON_GetArraySize(rows), 1);
    return rows->child;
}

TEST(a_row_has_its_checks_cases_and_golden_report)
{
    const cJSON *const row = only_row(scope, test_conform(scope, "coverage", "--json", "p64.tensor.rank"));

    assert_string_equal(cf_json_text(row, "level"), "MUST");
    assert_true(cf_json_lists(cf_json_get(row, "rejecting"), "p64/tensor.rank/five/last"));
    assert_true(cf_json_lists(cf_json_get(row, "accepting"), "p64/small"));
    assert_true(cf_path_exists(cf_json_text(row, "golden")));
    assert_int_equal(cJSON_GetArraySize(cf_json_get(row, "enforced_at")), 2);
    assert_null(cf_json_get(row, "gap"));
    assert_null(cf_json_get(row, "mutants"));
}

TEST(results_from_ci_fill_their_columns)
{
    const cf_site *site = cf_sites;

    while (site->clause != P64_TENSOR_RANK)
        site++;

    const char *const lcov = cf_sprintf(scope, "SF:/src/%s\r\nDA:%u,3\r\nDA:%u,0\r\nend_of_record\r\n",
                                        site->file, site[0].line, site[1].line);
    const cJSON *const row = only_row(
        scope, test_conform(scope, "coverage", "--json", "p64.tensor.rank", "--lcov",
                            test_write_text(scope, "results", lcov), "--fuzzed",
                            test_write_text(scope, "results", "\xef\xbb\xbf p64.tensor.rank \r\n\r\n")));

    assert_int_equal(cf_json_uint(row, "lines_run", 0), 1);
    assert_true(cJSON_IsTrue(cf_json_get(row, "fuzzed")));
}

TEST(a_surviving_mutant_is_a_gap_and_its_text_stays_text)
{
    const char *const mutants = test_write_text(scope, "results",
                                                "{\"mutants\":{\"p64.tensor.rank\":[{\"fate\":\"killed\"},{"
                                                "\"fate\":\"survived\",\"why\":\"<b>\"}]}}");
    const char *const page = test_fresh_path(scope, "index.html");
    const test_result result =
        test_conform(scope, "coverage", "--gaps", "p64.tensor.*", "--mutants", mutants, "--html", page);

    assert_prints(result, 1, " 1/2 ");
    assert_contains(result.out, "a mutant survives");
    assert_contains(cf_file_read_text(scope, page), cf_escape_markup(scope, "<b>"));
    assert_null(strstr(cf_file_read_text(scope, page), "<b>"));
}

TEST(wrong_arguments_are_named)
{
    assert_complains(test_conform(scope, "coverage", "p64.tensor.rnak"), 2, "did you mean p64.tensor.rank?");
    assert_contains(test_conform(scope, "coverage", "--mutants", test_write_text(scope, "results", "{}")).err,
                    "no mutants");
    assert_contains(test_conform(scope, "coverage", "--lcov", test_write_text(scope, "results", "{}")).err,
                    "not an lcov tracefile");
}
