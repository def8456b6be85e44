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

TEST(check_names_a_later_release_for_maths_that_no_bit_announces)
{
    static const char *const rows[][2] = {
        {"cmf/feature/late-norms/forward", "0.7.0 or later, for qk_norm_after_rope; 0.5.63 opens"},
        {"cmf/feature/sinks/forward", "0.7.7 or later, for attention sinks"},
        {"cmf/feature/kv-geometry/forward", "0.7.7 or later, for kv_heads_per_layer"},
        {"cmf/feature/exact-gelu/forward", "0.8.54 or later, for exact GELU"},
        {"cmf/feature/sigmoid-gate-lfm3/forward", "0.8.54 or later, for lfm3"},
        {"cmf/feature/gemma4/forward", "no release later than 0.5.63"}};

    for (size_t i = 0; i < CF_COUNT(rows); i++)
        assert_prints(test_conform(scope, "check", test_case(scope, rows[i][0])->file), 0, rows[i][1]);
}

TEST(check_names_no_release_for_a_header_that_upstream_refuses)
{
    const test_result result =
        test_conform(scope, "check", test_case(scope, "cmf/header.types/null/arch")->file);

    assert_prints(result, 0, "hidden_act in arch is null");
    assert_null(strstr(result.out, "release"));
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
        test_conform(scope, "edit", "mask", path, "--name", "m", "--rule", "drop neurons 0", "-o", out),
        test_conform(scope, "edit", "requantize", path, "--dtype", "q8_row", "-o", out),
        test_conform(scope, "edit", "split", path, "--shards", "2", "-o", out),
        test_conform(scope, "convert", path, "--dtype", "q8_row", "-o", out)};

    for (size_t i = 0; i < CF_COUNT(refusals); i++)
        assert_complains(refusals[i], 2, "has a genome");
    assert_status(test_conform(scope, "edit", "compact", path, "-o", out), 0);
    assert_status(test_conform(scope, "check", out), 0);
    assert_status(test_conform(scope, "edit", "compact",
                               test_case(scope, "cmf/genome.trunk-hash/covers/index")->file, "-o", out),
                  0);
    assert_status(test_conform(scope, "check", out), 0);
}

TEST(an_edit_is_refused_only_by_a_record_that_it_would_upset)
{
    const char *const out = test_fresh_path(scope, "out.cmf");
    const char *const prism = test_case(scope, "cmf/prism/plain")->file;
    const char *const routed = test_case(scope, "cmf/router/skill")->file;
    const char *const donor = test_case(scope, "cmf/forward/plain")->file;

    assert_status(
        test_conform(scope, "edit", "mask", prism, "--name", "m", "--rule", "drop neurons 0", "-o", out), 0);
    assert_status(test_conform(scope, "forward", out, "--task", "m", "--tokens", "1"), 0);
    assert_contains(test_conform(scope, "edit", "requantize", prism, "--dtype", "f16", "-o", out).err,
                    "has arch.prism_hadamard");
    assert_contains(test_conform(scope, "edit", "defrag", test_case(scope, "cmf/tubes/plain")->file, "--rule",
                                 "drop neurons 0", "-o", out)
                        .err,
                    "has tubes");
    assert_status(test_conform(scope, "edit", "requantize", donor, "--dtype", "q8_row", "-o", out), 0);
    assert_contains(test_conform(scope, "edit", "skill", routed, "--id", "@backbone", "--from", out).err,
                    "is reserved");
    assert_status(test_conform(scope, "edit", "skill", routed, "--id", "more", "--from", out), 0);
    assert_contains(test_conform(scope, "forward", routed, "--tokens", "10,11", "--route").out, "chosen");
}

TEST(a_router_says_why_the_backbone_runs_and_makes_no_blends)
{
    static const char *const rows[][3] = {
        {"backbone", "40,41", "it fits best"},       {"quarantine", "30,31", "is not active"},
        {"unmeasured", "20,21", "no measured gate"}, {"margin", "10,11", "router's margin"},
        {"novel", "10,11", "is unlike those"},       {"stale", "10,11", "not fitted"},
        {"uncalibrated", "10,11", "not fitted"}};

    for (size_t i = 0; i < CF_COUNT(rows); i++)
        assert_contains(test_conform(scope, "forward",
                                     test_case(scope, cf_sprintf(scope, "cmf/router/%s", rows[i][0]))->file,
                                     "--tokens", rows[i][1], "--route")
                            .out,
                        rows[i][2]);
    assert_contains(test_conform(scope, "forward", test_case(scope, "cmf/router/skill")->file, "--tokens",
                                 "1", "--blend", "auto")
                        .err,
                    "makes no blends");
}

TEST(p64s_revision_2_allows_the_extension_that_its_first_edition_warns_of)
{
    const char *const path = test_case(scope, "p64/extension.present/kind/experts")->file;
    const test_result newest = test_conform(scope, "check", path);

    assert_status(newest, 0);
    assert_contains(newest.out, "an extension record of kind 2");
    assert_null(strstr(newest.out, "newer than this spec"));
    assert_contains(test_conform(scope, "check", "--edition", "0.2", path).out, "newer than this spec");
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
    assert_contains(test_conform(scope, "forward", test_case(scope, "cmf/router.record/key-span")->file,
                                 "--tokens", "1", "--route")
                        .err,
                    "key_span is unsupported");
}
