#include "base/file.h"
#include "base/text.h"
#include "conformance/suite/case.h"
#include "tests/support/cases.h"
#include "tests/support/test.h"

TEST(check_names_the_oldest_release_that_opens_a_file)
{
    static const char *const rows[][2] = {
        {"cmf/plain", "no release later than 0.5.63"},
        {"cmf/edition/0.8.54", "0.8.1 or later, for feature bit 13 (GENOME)"},
        {"cmf/payload/mxfp4/exact", "0.8.25 or later, for the dtype mxfp4"}};

    for (size_t i = 0; i < CF_COUNT(rows); i++) {
        const char *const path = test_case(scope, rows[i][0])->file;
        const test_result newest = test_conform(scope, "check", path);
        const test_result oldest = test_conform(scope, "check", "--edition", "0.5.63", path);

        assert_prints(newest, 0, rows[i][1]);
        assert_prints(oldest, i > 0, rows[i][1]);
    }
    assert_contains(test_conform(scope, "check", "--edition", "0.6", "a.cmf").err, "0.8.54 (CMF)");
}

/* `check` stands in for a reader of that edition. told is what `run` is told of it, or NULL. */
static test_result run_reader(cf_scope *scope, const char *edition, const char *told)
{
    return test_conform(scope, "run", told ? "--edition" : "--format", told ? told : "cmf", "--only",
                        "cmf/features.*,cmf/tensor.dtype/next-free/*,cmf/lineage.*", "--",
                        test_conform_path(), "check", "--edition", edition);
}

TEST(a_reader_is_judged_by_its_own_edition)
{
    assert_status(run_reader(scope, "0.5.63", NULL), 0);
    assert_status(run_reader(scope, "0.8.54", NULL), 0);
    assert_status(run_reader(scope, "0.5.63", "0.8.54"), 1);
    assert_contains(run_reader(scope, "0.8.54", "0.5.63").out, "not met    cmf.edition.0.8.54");
}

TEST(an_edit_keeps_a_genome_true_or_refuses)
{
    const char *const path = test_case(scope, "cmf/genome.trunk-hash/covers/numbers")->file;
    const char *const out = test_fresh_path(scope, "out.cmf");
    const test_result refusals[] = {
        test_conform(scope, "edit", "compact", test_case(scope, "cmf/genome.trunk-hash/covers/index")->file,
                     "-o", out),
        test_conform(scope, "edit", "requantize", path, "--dtype", "q8_row", "-o", out),
        test_conform(scope, "edit", "split", path, "--shards", "2", "-o", out),
        test_conform(scope, "convert", path, "--dtype", "q8_row", "-o", out)};

    for (size_t i = 0; i < CF_COUNT(refusals); i++)
        assert_complains(refusals[i], 2, "has a genome");
    assert_status(test_conform(scope, "edit", "compact", path, "-o", out), 0);
    assert_status(test_conform(scope, "check", out), 0);
}

TEST(forward_refuses_by_name_what_gives_no_logits)
{
    assert_contains(test_conform(scope, "forward",
                                 test_case(scope, "cmf/file.model.unsupported/decision")->file, "--tokens",
                                 "1")
                        .err,
                    "a decision model is unsupported");
    assert_contains(test_conform(scope, "forward", test_case(scope, "cmf/skill.kind/lookup/twin")->file,
                                 "--tokens", "1", "--skill", "s")
                        .err,
                    "a lookup skill is unsupported");
    assert_contains(test_conform(scope, "forward", test_case(scope, "cmf/router.record/faulty/twin")->file,
                                 "--tokens", "1", "--route")
                        .err,
                    "router is unsupported");
}
