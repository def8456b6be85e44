/* The example readers are our second opinions on P64 and GGUF, and show that the suite notices each missing
 * check. */
#include "base/file.h"
#include "base/text.h"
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

/* A copy of the reader that makes only the checks for which this Python expression is true. */
static const char *reader_if(cf_scope *scope, const char *reader, const char *condition)
{
    const char *const whole = cf_file_read_text(scope, reader);
    const char *const test = cf_sprintf(scope, "if not holds and %s:", condition);

    assert_contains(whole, "if not holds:");
    return test_write_text(scope, cf_path_name(reader), cf_replace_all(scope, whole, "if not holds:", test));
}

/* With no word of the format. */
static test_result run(cf_scope *scope, const char *reader, const char *mode, const char *ids)
{
    return test_conform(scope, "run", "--no-keep", mode, "--only", ids, "--", "env", ("PYTHONPATH=" FOLDER),
                        "python3", "-B", reader);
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

    for (size_t item = 1; item <= CF_COUNT(ids); item++) {
        const cf_clause *const clause = &cf_clauses[test_find_case(ids[item - 1])->clauses[0]];
        const char *const reader = reader_if(scope, READER, cf_sprintf(scope, "item != %zu", item));

        assert_contains(clause->section, cf_sprintf(scope, "§14.%zu", item));
        assert_prints(run(scope, reader, "--adapter", ids[item - 1]), 1, clause->id);
    }
}

TEST(the_gguf_reader_meets_every_profile_that_it_has_the_operations_for)
{
    assert_status(test_conform(scope, "run", "--adapter", "--no-keep", "--require",
                               "gguf.beyond-ggml,gguf.list,gguf.list.types,gguf.types", "--", "python3", "-B",
                               (GGUF_READER)),
                  0);
}

TEST(without_any_one_check_the_gguf_reader_fails_that_clause)
{
    static const char *const ids[] = {
        "gguf/header.magic/byte/3",           "gguf/header.version/other/4",
        "gguf/metadata.bounds/value-cut/u64", "gguf/value.type/unknown/last",
        "gguf/alignment.positive/zero/last",  "gguf/tensor.in-file/one-short/0"};

    for (size_t i = 0; i < CF_COUNT(ids); i++) {
        const char *const clause = cf_clauses[test_find_case(ids[i])->clauses[0]].id;
        const char *const condition = cf_sprintf(scope, "clause != '%s'", cf_after_prefix(clause, "gguf."));

        assert_prints(run(scope, reader_if(scope, GGUF_READER, condition), "--op=verify", ids[i]), 1, clause);
    }
}

TEST(a_reader_of_headers_alone_is_not_blamed_for_the_data)
{
    const char *const reader = reader_if(scope, GGUF_READER, "clause != 'tensor.in-file'");

    assert_status(run(scope, reader, "--op=open", "gguf/tensor.in-file/one-short-rank/*"), 0);
    assert_contains(run(scope, reader, "--op=verify", "gguf/tensor.in-file/one-short-rank/*").out,
                    "say --op open");
}
