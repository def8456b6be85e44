/* A failure is traced to its cause, and comes with the means to see it again. */
#include "base/file.h"
#include "base/text.h"
#include "tests/support/quirky.h"
#include "tests/support/tiny.h"

/* The entry of one case, whose files are kept. */
static const cJSON *kept_entry(cf_scope *scope, const char *quirk, const char *only, const char *id)
{
    const test_result ended =
        test_conform(scope, "run", "--adapter", "--json", "--keep", test_fresh_path(scope, "kept here"),
                     "--only", only, QUIRKY, quirk, test_fresh_path(scope, "log"));

    return quirky_case(test_parse_json(scope, ended.out), id);
}

static test_result replay(cf_scope *scope, const cJSON *entry)
{
    return test_shell(scope,
                      cf_replace_all(scope, cf_json_text(entry, "replay"), " run ", " run --no-keep "));
}

TEST(a_state_bug_is_shown_with_the_earlier_request_and_is_not_forgiven)
{
    const char *const only = "cmf/forward/plain,cmf/list/model,*/gpt2/words,*/plain," BAD_MAGIC;
    const cJSON *const entry = kept_entry(scope, "leaks-state", only, BAD_MAGIC);
    const quirky_run lenient =
        quirky_run_with(scope, "leaks-state", "--adapter --allow-flaky --only %s", only);
    const test_result again = replay(scope, entry);

    assert_string_equal(cf_json_text(entry, "after"), "cmf/list/model");
    assert_contains(cf_file_read_text(scope, cf_json_text(entry, "requests")), "\"op\":\"list\"");
    assert_contains(test_shell(scope, cf_json_text(entry, "direct")).out, "\"ok\"}\r\n{\"id\":3,");
    assert_prints(again, 1, "fails after the requests of cmf/list/model");
    assert_status(lenient.ended, 1);
    assert_int_equal(quirky_count(lenient.report, "flaky"), 0);
}

TEST(a_sequence_that_fails_only_after_its_own_earlier_request_is_a_state_bug)
{
    static const char id[] = "cmf/sequence/task-then-none/after-forward/forward";
    const cJSON *const entry = kept_entry(scope, "keeps-task", id, id);

    assert_true(cJSON_IsTrue(cf_json_get(entry, "stateful")));
    assert_contains(cf_file_read_text(scope, cf_json_text(entry, "requests")), "\"task\":\"chosen\"");
    assert_contains(replay(scope, entry).out, "fails after the case's own earlier requests");
}

TEST(ignoring_the_task_of_a_generation_is_named)
{
    static const char id[] = "cmf/feature/mask/generate";

    assert_contains(cf_json_text(kept_entry(scope, "generates-without-task", id, id), "mistake"),
                    "task or skill");
}

TEST(a_size_may_be_unsupported_but_is_not_invalid)
{
    static const char id[] = "p64/model-size/prompt/129/forward";

    assert_quirk_gives(scope, "lacks-long-prompts", id, "unsupported");
    assert_quirk_gives(scope, "rejects-long-prompts", id, "fail");
}

TEST(a_state_bug_may_need_two_requests_that_lie_apart)
{
    const char *const only =
        "cmf/forward/plain,cmf/list/model,cmf/plain,p64/plain,p64/tokenize/gpt2/words," BAD_MAGIC;

    assert_string_equal(cf_json_text(kept_entry(scope, "leaks-two-states", only, BAD_MAGIC), "after"),
                        "cmf/list/model,p64/tokenize/gpt2/words");
}

TEST(one_job_gets_the_same_requests_in_the_same_order)
{
    const char *const command = cf_sprintf(scope,
                                           "%s run --adapter --only '*/plain,*/matrix' -- sh -c 'tee \"$1\" "
                                           "| \"$0\" serve' %s \"$0\" >/dev/null && "
                                           "sed 's,\"/[^\"]*/,\",g' \"$0\"",
                                           test_conform_path(), test_conform_path());
    const char *const argv[] = {"sh", "-c", command, test_fresh_path(scope, "requests"), NULL};
    const char *const first = test_run(scope, argv).out;

    assert_contains(first, "\"id\":50,");
    assert_string_equal(test_run(scope, argv).out, first);
}

TEST(one_bug_is_shown_once)
{
    static const struct {
        const char *quirk, *only, *shown;
    } rows[] = {
        {"pairs-by-half", "p64/forward/plain,p64/forward/rope-*,p64/forward/tied-head",
         "likely    RoPE pairs"},
        {"writes-nothing", "cmf/forward/plain,cmf/masked/heads,cmf/moe/plain", "under other clauses"},
        {"salts-first", "cmf/plain,cmf/full,cmf/moe", "under other clauses"},
    };

    for (size_t i = 0; i < CF_COUNT(rows); i++) {
        const char *const summary = test_fresh_path(scope, "summary.md");
        const test_result ended =
            test_conform(scope, "run", "--adapter", "--no-keep", "--markdown", summary, "--only",
                         rows[i].only, QUIRKY, rows[i].quirk, test_fresh_path(scope, "log"));

        assert_contains(ended.out, rows[i].shown);
        assert_contains(ended.out, "  also ");
        assert_contains(ended.out, "/plain (");
        assert_null(
            strstr(strstr(strstr(cf_file_read_text(scope, summary), "Smallest case"), "\n| `") + 1, "\n| `"));
        assert_null(strstr(strstr(ended.out, "replay ") + 1, "replay "));
    }
}

TEST(wrong_logits_come_with_the_request_the_answer_and_a_command_that_traces_them)
{
    static const char *const ids[] = {"p64/forward/plain", "cmf/forward/long", "cmf/masked/heads"};

    for (size_t i = 0; i < CF_COUNT(ids); i++) {
        const cJSON *const entry = kept_entry(scope, "writes-nothing", ids[i], ids[i]);
        const char *const logits = test_fresh_path(scope, "logits.f32");

        assert_contains(cf_file_read_text(scope, cf_json_text(entry, "requests")), "\"tokens\":[");
        assert_status(test_shell(scope, cf_sprintf(scope, "%s -o %s", cf_json_text(entry, "trace"), logits)),
                      0);

        /* The trace is the scalar reference's, and the answer the kernels'. */
        const cf_span traced = cf_file_map(scope, logits);
        const cf_span answer = cf_file_map(scope, cf_json_text(entry, "answer"));
        assert_int_equal(traced.size, answer.size);
        assert_within((const float *)traced.data, (const float *)answer.data, answer.size / sizeof(float),
                      1e-4, ids[i]);
    }
}

TEST(a_first_probe_that_fails_is_kept_and_its_hash_is_named)
{
    const char *const keep = test_fresh_path(scope, "kept");
    const test_result ended =
        test_conform(scope, "run", "--keep", keep, QUIRKY, "salts-first", test_fresh_path(scope, "log"));
    const quirky_run refusing = quirky_run_with(scope, "rejects", "--format cmf");

    assert_complains(ended, 2, "before fmix64");
    assert_contains(ended.err, "0x186f5e627dd41972");
    assert_contains(ended.err, "--only cmf/plain");
    assert_status(test_conform(scope, "check", cf_sprintf(scope, "%s/cmf/plain/model.cmf", keep)), 0);
    assert_contains(refusing.ended.err, "--only cmf/plain");
    assert_null(strstr(refusing.ended.err, "fmix64"));
    assert_contains(cf_json_text(kept_entry(scope, "salts-first", "cmf/plain", "cmf/plain"), "mistake"),
                    "before fmix64");
}

TEST(a_command_that_reads_nothing_is_quoted_once_and_without_rulings)
{
    const test_result ended =
        test_conform(scope, "run", "--no-keep", "--", "sh", "-c", "expr 6 \\* 7; exit 1");

    assert_complains(ended, 2, "42] [cmf: the same] [gguf: the same]");
    assert_null(strstr(ended.err, "ruling"));
}

TEST(a_faulty_file_that_is_accepted_is_also_decoded)
{
    static const char *const ids[] = {"cmf/payload/q8_row/one-dimension", "cmf/payload/f32/square-2p31-empty",
                                      "cmf/directory.in-file/no-records/2p61"};

    for (size_t i = 0; i < 2; i++) {
        assert_quirk_gives(scope, "decodes-blindly", ids[i], "crash");
        assert_quirk_gives(scope, "accepts", ids[i], "unscored");
    }
    assert_quirk_gives(scope, "accepts", ids[2], "fail");
}
