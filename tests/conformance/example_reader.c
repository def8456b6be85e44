/* The example readers are our second opinions on P64 and GGUF, and show that the suite notices each missing
 * check. */
#include "base/file.h"
#include "base/text.h"
#include "conformance/suite/case.h"
#include "tests/support/cases.h"
#include "tests/support/test.h"

#define FOLDER "conformance/adapters/python"
#define READER FOLDER "/p64_reader.py"
#define GGUF_READER FOLDER "/gguf_reader.py"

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
    const char *const lacking = cf_replace_all(
        scope, whole, "if not holds:", cf_sprintf(scope, "if not holds and item != %zu:", item));

    assert_string_not_equal(whole, lacking);
    return test_write_text(scope, "p64_reader.py", lacking);
}

/* The runner tries each failure again in a new process, so one case of each clause keeps this quick. */
TEST(without_any_one_check_of_section_14_it_fails_that_clause)
{
    static const char *const ids[] = {"p64/header.size/cut/63",
                                      "p64/header.version/other/5",
                                      "p64/header.page-minimum/under/128",
                                      "p64/hparams.bounds/cut/65",
                                      "p64/sections.bounds/one-past",
                                      "p64/sections.order/hparams-later/strings",
                                      "p64/manifold.aligned/moved/32",
                                      "p64/checksum.metadata/name/last",
                                      "p64/tensor.rank/five/last",
                                      "p64/tensor.manifold-index/one-past/middle",
                                      "p64/name.terminated/at-the-manifold/first",
                                      "p64/blob.in-file/one-past/small",
                                      "p64/checksum.tensor/each/20"};
    const cf_suite *const suite = test_suite();

    for (size_t item = 1; item <= CF_COUNT(ids); item++) {
        const cf_case *const test = cf_suite_find(suite, ids[item - 1]);

        assert_non_null(test);

        const cf_clause *const clause = &cf_clauses[test->clauses[0]];
        const test_result result =
            test_conform(scope, "run", "--adapter", "--no-keep", "--only", test->id, "--", "env",
                         ("PYTHONPATH=" FOLDER), "python3", "-B", reader_without(scope, item));

        assert_contains(clause->section, cf_sprintf(scope, "§14.%zu", item));
        assert_prints(result, 1, clause->id);
    }
}

TEST(the_gguf_reader_meets_every_profile_that_it_has_the_operations_for)
{
    assert_status(test_conform(scope, "run", "--adapter", "--no-keep", "--require",
                               "gguf.beyond-ggml,gguf.list,gguf.list.types,gguf.types", "--", "python3", "-B",
                               (GGUF_READER)),
                  0);
}

static const char *gguf_reader_without(cf_scope *scope, const char *clause)
{
    const char *const whole = cf_file_read_text(scope, GGUF_READER);

    assert_contains(whole, cf_sprintf(scope, "require(\"%s\"", clause));
    return test_write_file(
        scope, "gguf_reader.py",
        cf_span_of(cf_replace_all(
            scope, whole, "if not holds:", cf_sprintf(scope, "if not holds and clause != '%s':", clause))));
}

/* In file mode, and with no word of the format. */
static test_result run_gguf_reader(cf_scope *scope, const char *reader, const char *op, const char *ids)
{
    return test_conform(scope, "run", "--no-keep", "--op", op, "--only", ids, "--", "env",
                        ("PYTHONPATH=" FOLDER), "python3", "-B", reader);
}

TEST(without_any_one_check_the_gguf_reader_fails_that_clause)
{
    static const char *const ids[] = {
        "gguf/header.magic/byte/3",           "gguf/header.version/other/4",
        "gguf/metadata.bounds/value-cut/u64", "gguf/value.type/unknown/last",
        "gguf/alignment.positive/zero/last",  "gguf/tensor.in-file/one-short/0"};
    const cf_suite *const suite = cf_suite_load(scope);

    for (size_t i = 0; i < CF_COUNT(ids); i++) {
        const char *const clause = cf_clauses[cf_suite_find(suite, ids[i])->clauses[0]].id;
        const test_result result = run_gguf_reader(
            scope, gguf_reader_without(scope, cf_after_prefix(clause, "gguf.")), "verify", ids[i]);

        assert_status(result, 1);
        assert_contains(result.out, clause);
    }
}

TEST(a_reader_of_headers_alone_is_not_blamed_for_the_data)
{
    const char *const reader = gguf_reader_without(scope, "tensor.in-file");

    assert_status(run_gguf_reader(scope, reader, "open", "gguf/tensor.in-file/one-short-rank/*"), 0);
    assert_contains(run_gguf_reader(scope, reader, "verify", "gguf/tensor.in-file/one-short-rank/*").out,
                    "say --op open");
}
