#include "base/file.h"
#include "base/text.h"
#include "conformance/runner/result.h"
#include "tests/support/quirky.h"

static const char *saved(cf_scope *scope, quirky_run run)
{
    return test_write_text(scope, "report.json", run.ended.out);
}

TEST(a_failure_comes_with_a_kept_file_and_commands_that_replay_it)
{
    const char *const keep = test_fresh_path(scope, "kept here");
    const char *const log = test_fresh_path(scope, "log");
    const test_result text =
        test_conform(scope, "run", "--keep", keep, "--only", BAD_MAGIC, QUIRKY, "exits-3", log);
    const test_result json =
        test_conform(scope, "run", "--json", "--keep", keep, "--only", BAD_MAGIC, QUIRKY, "exits-3", log);
    const cJSON *const entry = quirky_case(test_parse_json(scope, json.out), BAD_MAGIC);
    const char *const replay =
        cf_replace_all(scope, cf_json_text(entry, "replay"), " run ", " run --no-keep ");

    assert_contains(text.out, cf_clauses[CMF_ENVELOPE_MAGIC].summary);
    assert_contains(text.out, cf_json_text(entry, "file"));
    assert_status(test_conform(scope, "check", cf_json_text(entry, "file")), 1);
    assert_status(test_shell(scope, cf_json_text(entry, "direct")), 3);
    assert_contains(test_shell(scope, replay).out, "1 crash");
}

TEST(known_failures_are_forgiven_until_they_pass)
{
    const char *const list = test_fresh_path(scope, "known.txt");
    const char *const only = "--adapter --only " BAD_MAGIC ",p64/plain";

    assert_run_exits(scope, 1, "accepts", "%s --write-known-failures %s", only, list);
    assert_run_exits(scope, 0, "accepts", "%s --known-failures %s", only, list);
    assert_int_equal(
        quirky_count(quirky_run_with(scope, "none", "%s --known-failures %s", only, list).report, "stale"),
        1);
    assert_run_exits(scope, 1, "none", "%s --known-failures %s", only, list);

    quirky_run_with(scope, "none", "--adapter --only p64/plain --write-known-failures %s", list);
    assert_contains(cf_file_read_text(scope, list), BAD_MAGIC);
    quirky_run_with(scope, "none", "%s --write-known-failures %s", only, list);
    assert_null(strstr(cf_file_read_text(scope, list), BAD_MAGIC));
}

TEST(a_known_failures_file_may_be_typed_by_hand)
{
    const char *const untidy = test_write_text(
        scope, "known.txt", "\xef\xbb\xbf# ours\r\n\r\n \t" BAD_MAGIC "  # why\r\n" BAD_MAGIC);
    const char *const mistyped = test_write_text(scope, "known.txt", "\r\np64/plian\r\n");
    const quirky_run refused = quirky_run_with(scope, "none", "--known-failures %s", mistyped);

    assert_run_exits(scope, 0, "accepts", "--adapter --only " BAD_MAGIC ",p64/plain --known-failures %s",
                     untidy);
    assert_complains(refused.ended, 2, "line 2");
}

static const char *outcomes(cf_scope *scope, const cJSON *report)
{
    cf_buffer text = {.scope = scope};

    CF_EACH_JSON (entry, cf_json_get(report, "cases"))
        cf_buffer_printf(&text, "%s %s\n", cf_json_text(entry, "id"), cf_json_text(entry, "outcome"));
    return cf_buffer_text(&text);
}

TEST(merged_shards_equal_the_whole_run)
{
    const char *const only = "--adapter --name q --only " BAD_MAGIC ",cmf/plain,p64/plain";
    const quirky_run whole = quirky_run_with(scope, "accepts", "%s", only);
    const char *const first = saved(scope, quirky_run_with(scope, "accepts", "%s --shard 1/2", only));
    const char *const second = saved(scope, quirky_run_with(scope, "accepts", "%s --shard 2/2", only));
    const test_result merged = test_conform(scope, "merge", "--json", second, first);

    assert_status(merged, 1);
    assert_string_equal(outcomes(scope, test_parse_json(scope, merged.out)), outcomes(scope, whole.report));
    assert_status(test_conform(scope, "merge", first), 2);
    assert_status(test_conform(scope, "merge", first, first), 2);
    assert_status(test_conform(scope, "merge", "Makefile"), 2);
    assert_contains(test_conform(scope, "merge", first, second, "--html", first).err, "also an input");
}

TEST(a_comparison_tells_regressions_from_fixes)
{
    const char *const good = saved(scope, quirky_run_with(scope, "none", "--adapter --only " BAD_MAGIC));
    const quirky_run bad =
        quirky_run_with(scope, "accepts", "--adapter --only " BAD_MAGIC " --compare %s", good);

    assert_contains(bad.ended.out, "\"regressed\":[{\"id\":\"" BAD_MAGIC "\",\"before\":\"pass\"");
    assert_contains(test_conform(scope, "merge", good, "--compare", saved(scope, bad)).out,
                    "0 regressed, 1 fixed");
}

TEST(an_implementations_words_stay_text_in_every_report)
{
    const char *const report =
        saved(scope, quirky_run_with(scope, "hostile-text", "--adapter --only " BAD_MAGIC));
    const char *const html = test_fresh_path(scope, "r.html");
    const char *const xml = test_fresh_path(scope, "r.xml");
    const char *const markdown = test_conform(scope, "report", report, report).out;
    const char *const parse =
        "import sys, xml.etree.ElementTree as t; print(len(t.parse(sys.argv[1]).findall('.//failure')))";

    assert_null(strchr(test_conform(scope, "merge", report, "--html", html, "--junit", xml).out, '\033'));
    assert_contains(cf_file_read_text(scope, html), "&#60;/pre&#62;&#60;script&#62;");
    assert_null(strstr(cf_file_read_text(scope, html), "</pre><script>"));
    assert_contains(cf_file_read_text(scope, html), "<ins>");
    assert_contains(markdown, "| B: \\<script\\>\\\\x1b\\[2J\\| ");
    assert_string_equal(test_program(scope, "python3", "-c", parse, xml).out, "1\n");
}

TEST(a_page_compares_no_bytes_of_a_model_that_gave_wrong_values)
{
    const char *const id = "cmf/dequantize/q8_row/tall";
    const char *const html = test_fresh_path(scope, "r.html");

    assert_non_null(cf_suite_find(test_suite(), id)->twin);
    assert_outcome(quirky_run_with(scope, "writes-nothing", "--adapter --only %s --html %s", id, html), id,
                   "fail");
    assert_null(strstr(cf_file_read_text(scope, html), "Changed bytes"));
}

TEST(an_export_can_be_moved_and_made_again)
{
    const char *const folder = test_fresh_path(scope, "out");

    assert_status(test_conform(scope, "export", folder, "--only", "p64/plain"), 0);
    assert_status(test_conform(scope, "export", folder, "--only", BAD_MAGIC), 0);

    const cJSON *const entry =
        quirky_case(cf_json_read_file(scope, cf_sprintf(scope, "%s/manifest.json", folder)), BAD_MAGIC);
    size_t count;
    cf_folder_list(scope, cf_sprintf(scope, "%s/cases", folder), &count);
    assert_int_equal(count, 1);
    assert_string_equal(cf_json_text(entry, "expect"), "reject");
    assert_status(
        test_conform(scope, "check", cf_sprintf(scope, "%s/%s", folder, cf_json_text(entry, "file"))), 1);
}

TEST(the_manifest_is_enough_to_judge_each_answer)
{
    const char *const folder = test_fresh_path(scope, "out");

    assert_status(test_conform(scope, "export", folder, "--only",
                               "*/forward/plain,*/q4_0/matrix,*/list/model,*/gpt2/words,cmf/chat/plain"),
                  0);
    CF_EACH_JSON (entry, cf_json_get(cf_json_read_file(scope, cf_sprintf(scope, "%s/manifest.json", folder)),
                                     "cases")) {
        const char *const values = cf_json_text(entry, "expected");

        if (!values) {
            assert_true(cJSON_IsObject(cf_json_get(entry, "expected")));
            continue;
        }
        assert_true(cf_path_exists(cf_sprintf(scope, "%s/%s", folder, values)));
        assert_true(cf_json_number(entry, "tolerance", 0) > 0);
        assert_string_equal(cf_json_text(entry, "tolerance_kind"),
                            cf_json_get(entry, "tensor") ? "relative" : "absolute");
    }
}

TEST(an_export_spares_what_is_not_its_own)
{
    const char *const manifest = test_write_text(scope, "manifest.json", "{}");

    assert_status(test_conform(scope, "export", cf_path_folder(scope, manifest)), 2);
    assert_string_equal(cf_file_read_text(scope, manifest), "{}");
}

TEST(a_lost_ability_fails_under_compare_and_under_known_failures)
{
    const char *const id = "cmf/dequantize/q8_row/matrix";
    const char *const only = cf_sprintf(scope, "--adapter --only %s,p64/plain,cmf/plain", id);
    const char *const list = test_fresh_path(scope, "known.txt");
    const char *const before =
        saved(scope, quirky_run_with(scope, "none", "%s --write-known-failures %s", only, list));
    static const char *const losses[] = {"refuses-to-decode", "lists-open", "p64-only"};

    for (size_t i = 0; i < CF_COUNT(losses); i++) {
        assert_run_exits(scope, 0, losses[i], "%s", only);
        assert_run_exits(scope, 1, losses[i], "%s --compare %s", only, before);
        assert_run_exits(scope, 1, losses[i], "%s --known-failures %s", only, list);
    }
    assert_run_exits(scope, 0, "none", "%s --known-failures %s --compare %s", only, list, before);
    assert_run_exits(scope, 0, "none", "--adapter --only p64/plain --known-failures %s --compare %s", list,
                     before);
    quirky_run_with(scope, "lists-open", "%s --write-known-failures %s", only, list);
    assert_run_exits(scope, 0, "lists-open", "%s --known-failures %s", only, list);
}

TEST(a_reader_that_drops_verify_fails_under_known_failures)
{
    const char *const list = test_fresh_path(scope, "known.txt");
    const char *const only = "--adapter --only " BAD_HASH ",cmf/plain";

    quirky_run_with(scope, "none", "%s --write-known-failures %s", only, list);

    const quirky_run lost = quirky_run_with(scope, "lists-open", "%s --known-failures %s", only, list);
    assert_status(lost.ended, 1);
    assert_prints(test_conform(scope, "merge", saved(scope, lost)), 1, BAD_HASH);
    quirky_run_with(scope, "lists-open", "%s --write-known-failures %s", only, list);
    assert_run_exits(scope, 0, "lists-open", "%s --known-failures %s", only, list);
    assert_run_exits(scope, 0, "lists-open", "%s --require cmf.container", only);
}

TEST(a_known_failure_that_became_unsupported_is_stale)
{
    const char *const list = test_write_text(scope, "known.txt", "p64/list/model\n");
    const quirky_run run = quirky_run_with(
        scope, "lists-open", "--adapter --only p64/plain,p64/list/model --known-failures %s", list);

    assert_status(run.ended, 1);
    assert_int_equal(quirky_count(run.report, "stale"), 1);
}

TEST(a_failed_require_names_its_cases)
{
    const char *const report =
        saved(scope, quirky_run_with(scope, "lists-open",
                                     "--adapter --only p64/plain,p64/list/model --require p64.list"));

    assert_contains(test_conform(scope, "merge", report).out, "p64/list/model: " CF_NOT_LISTED);
    assert_contains(test_conform(scope, "report", report).out, "`p64/list/model` is required");
}

TEST(a_green_run_is_a_few_lines)
{
    const test_result ended = test_conform(scope, "run", "--adapter", "--only", "*/plain,*/matrix", "--",
                                           test_conform_path(), "serve");
    size_t lines;

    assert_status(ended, 0);
    cf_split(scope, ended.out, "\n", &lines);
    assert_in_range(lines, 1, 8);
}
