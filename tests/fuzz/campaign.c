#include "base/file.h"
#include "base/text.h"
#include "conformance/fuzz/signature.h"
#include "tests/support/quirky.h"

#include <signal.h>

/* conform fuzz --json OPTIONS -- quirky QUIRK; the options are cut at spaces. */
static test_result fuzz(cf_scope *scope, const char *quirk, const char *options)
{
    return test_run_line(scope,
                         cf_sprintf(scope, "%s fuzz --json --seed 1 -o %s %s -- %s %s /dev/null",
                                    test_conform_path(), cf_folder_temporary(scope), options, QUIRKY, quirk));
}

static const cJSON *findings_of(cf_scope *scope, test_result result, const char *kind)
{
    const cJSON *const findings = test_printed(scope, result, "findings");

    assert_status(result, 1);
    CF_EACH_JSON (finding, findings)
        assert_string_equal(cf_json_text(finding, "kind"), kind);
    return findings;
}

TEST(finds_nothing_in_the_reference)
{
    const test_result result = fuzz(scope, "none", "--adapter --count 600");

    assert_status(result, 0);
    assert_int_equal(cf_json_uint(test_parse_json(scope, result.out), "files", 0), 600);
}

TEST(a_removed_input_is_put_back_for_the_next_request)
{
    assert_status(fuzz(scope, "removes-input", "--adapter --format cmf --count 40"), 0);
}

TEST(ctrl_c_gives_the_report_so_far_and_accuses_nobody)
{
    const test_result result = fuzz(scope, "interrupts", "--adapter --format p64 --count 1000");
    const cJSON *const report = test_parse_json(scope, result.out);

    assert_status(result, 128 + SIGINT);
    assert_in_range(cf_json_uint(report, "files", 1000), 0, 999);
    assert_int_equal(cJSON_GetArraySize(cf_json_get(report, "findings")), 0);
}

TEST(a_crash_repeats_only_if_one_files_requests_bring_it_on)
{
    const char *const options = "--adapter --format p64 --count 20";
    const cJSON *const own = findings_of(scope, fuzz(scope, "crashes-after-list", options), "crash");
    const cJSON *const others = findings_of(scope, fuzz(scope, "crashes-on-30th", options), "crash");

    assert_true(cJSON_IsTrue(cf_json_get(own->child, "repeats")));
    assert_int_equal(cJSON_GetArraySize(others), 1);
    assert_contains(cf_json_text(others->child, "cause"), "only after other requests");
}

TEST(a_lax_reader_is_held_only_to_what_readers_must_reject)
{
    const cJSON *const findings =
        findings_of(scope, fuzz(scope, "accepts", "--format p64 --count 30"), "accepts-invalid");

    CF_EACH_JSON (finding, findings)
        assert_int_equal(cf_clauses[cf_clause_find(cf_json_text(finding, "clause"))].readers,
                         CF_READERS_REJECT);

    const test_result replayed = test_shell(scope, cf_json_text(findings->child, "replay"));
    assert_prints(replayed, 1, cf_json_text(findings->child, "cause"));

    const char *const script =
        cf_sprintf(scope, "%s/replay.sh", cf_path_folder(scope, cf_json_text(findings->child, "file")));
    assert_string_equal(test_program(scope, script).out, replayed.out);
    assert_in_range(cf_json_uint(findings->child, "size", 0), 1, 2048);

    /* A change that would enlarge a sound file is another change on a faulty one, so a few findings need two.
     */
    int single = 0;
    CF_EACH_JSON (finding, findings)
        single += cJSON_GetArraySize(cf_json_get(finding, "mutations")) == 1;
    assert_in_range(cJSON_GetArraySize(findings) - single, 0, 1);
}

TEST(hashes_are_scored_on_verify_only)
{
    assert_status(fuzz(scope, "skips-hashes", "--format cmf --op open --count 150"), 0);
    findings_of(scope, fuzz(scope, "skips-hashes", "--format cmf --count 150"), "accepts-invalid");
}

TEST(reports_crashes_refusals_and_wrong_values)
{
    assert_int_equal(
        cJSON_GetArraySize(findings_of(scope, fuzz(scope, "ubsan", "--format p64 --count 20"), "crash")), 1);
    findings_of(scope, fuzz(scope, "rejects", "--adapter --format cmf --count 240"), "refuses-valid");
    findings_of(scope, fuzz(scope, "writes-nothing", "--adapter --format p64 --count 20"), "differs");
}

TEST(reaches_large_tensors_and_long_names)
{
    findings_of(scope, fuzz(scope, "decodes-64k", "--adapter --format p64 --count 60"), "differs");
    findings_of(scope, fuzz(scope, "finds-short-names", "--adapter --format cmf --count 100"), "differs");
}

TEST(a_faulty_file_that_was_accepted_is_decoded_too)
{
    const test_result result = fuzz(scope, "decodes-blindly", "--adapter --format cmf --count 100");
    const cJSON *const finding = cf_json_find(test_printed(scope, result, "findings"), "kind", "crash");

    assert_non_null(finding);
    assert_string_equal(cf_json_text(finding, "op"), "dequantize");
}

TEST(a_finding_keeps_only_the_tensors_that_it_needs)
{
    const cJSON *const findings =
        findings_of(scope, fuzz(scope, "forgets-a-tensor", "--adapter --format cmf --count 60"), "differs");
    const test_result shown = test_conform(scope, "show", "--json", cf_json_text(findings->child, "file"));

    assert_in_range(cJSON_GetArraySize(test_printed(scope, shown, "tensors")), 4, 5);
}

TEST(shards_merge_into_the_whole_run)
{
    const char *const options = "--format p64 --count 24";
    const cJSON *const whole = findings_of(scope, fuzz(scope, "ubsan", options), "crash")->child;
    const char *parts[2];

    for (int i = 0; i < 2; i++)
        parts[i] =
            test_write_text(scope, "part.json",
                            fuzz(scope, "ubsan", cf_sprintf(scope, "%s --shard %d/2", options, i + 1)).out);

    const cJSON *const merged =
        findings_of(scope, test_conform(scope, "fuzz", "merge", "--json", parts[0], parts[1]), "crash");
    assert_int_equal(cJSON_GetArraySize(merged), 1);
    assert_int_equal(cf_json_uint(merged->child, "count", 0), cf_json_uint(whole, "count", 1));
    assert_contains(test_conform(scope, "fuzz", "merge", parts[0]).err, "one of 2 shards");
    assert_contains(test_conform(scope, "fuzz", "merge", parts[0], parts[0]).err, "the same shard");
}

TEST(a_signature_leaves_out_what_differs_between_files)
{
    assert_string_equal(
        cf_message_signature(scope, "loading\nError: tensor 'a b' at 0x40 (blk.0.w) ends past 12 bytes"),
        "Error: tensor at ends past bytes");
    assert_string_equal(
        cf_message_signature(scope, "thread 'main' panicked at /x/src/format.rs:71:9:\nindex 5\nnote: more"),
        "thread panicked at format.rs:71:9:");
}

TEST(a_random_model_is_shrunk_to_the_size_at_which_the_fault_begins)
{
    const cJSON *const findings =
        findings_of(scope, fuzz(scope, "wraps-at-128", "--adapter --format p64 --count 40"), "differs");
    const cJSON *finding = findings->child;

    while (finding && strcmp(cf_json_print(scope, cf_json_get(finding, "mutations")),
                             "[\"tokens in the prompt: 129\"]") != 0)
        finding = finding->next;
    assert_non_null(finding);

    assert_prints(test_shell(scope, cf_json_text(finding, "replay")), 1, "at position 128");
    assert_status(test_shell(scope, cf_json_text(finding, "trace")), 0);
}

TEST(a_random_model_may_be_unsupported_but_is_not_invalid)
{
    assert_status(fuzz(scope, "lacks-long-prompts", "--adapter --format p64 --count 100"), 0);
    findings_of(scope, fuzz(scope, "rejects-long-prompts", "--adapter --format p64 --count 100"),
                "refuses-valid");
}
