#include "base/file.h"
#include "base/text.h"
#include "conformance/runner/judge.h"
#include "conformance/runner/serve.h"
#include "tests/support/quirky.h"

TEST(the_reference_passes_everything)
{
    const test_result ended = test_conform(scope, "run", "--adapter", "--no-keep", "--json", "--strict",
                                           "--jobs", "2", "--", test_conform_path(), "serve");

    assert_status(ended, 0);
    CF_EACH_JSON (entry, test_printed(scope, ended, "cases")) {
        const char *const outcome = cf_json_text(entry, "outcome");
        /* There is nothing to route by in some of the models that cannot run. */
        const bool is_excused =
            cf_ends_with(cf_json_text(entry, "profile"), ".unrunnable") && cf_json_says(entry, "op", "route");

        if (cf_operation_find(cf_json_text(entry, "op"))->serve && strcmp(outcome, "pass") != 0 &&
            strcmp(outcome, is_excused ? "unsupported" : "unscored") != 0)
            test_fail("%s: %s", cf_json_text(entry, "id"), outcome);
    }
}

TEST(cases_are_well_formed)
{
    const cf_suite *const suite = test_suite();

    for (const cf_case *test = suite->cases; test < suite->cases + suite->count; test++) {
        const char *const id = test->id;

        if (id[strspn(id, "abcdefghijklmnopqrstuvwxyz0123456789._+-/")] || strstr(id, "..") ||
            !cf_after_prefix(id, cf_format_names[test->format]))
            test_fail("%s is not a well-formed id", id);
        if (!test->description || !*test->description)
            test_fail("%s has no description", id);
        if (test->profile->is_container && !cf_is_container_op(test->op))
            test_fail("%s would hold every implementation to %s", id, test->op->name);
        if (test->error_classes && test->format == CF_P64)
            test_fail("%s asks for an error class, and P64's spec names none", id);
    }
}

TEST(an_adapter_is_scored_by_what_it_answers)
{
    static const struct {
        const char *quirk, *outcome;
        int status;
    } rows[] = {
        {"accepts", "fail", 1},
        {"verify-accepts", "fail", 1},
        {"rejects", "inconclusive", 1},
        {"unsupported", "inconclusive", 1},
        {"unsupported-if-invalid", "pass", 0},
        {"errs", "crash", 1},
        {"wrong-class", "fail", 1},
        {"no-class", "pass", 0},
        {"lists-open", "pass", 0},
        {"lists-verify", "pass", 0},
        {"lists-nothing", "unsupported", 1},
    };

    for (size_t i = 0; i < CF_COUNT(rows); i++) {
        const quirky_run run = quirky_run_with(scope, rows[i].quirk, "--adapter --only " BAD_MAGIC);

        assert_outcome(run, BAD_MAGIC, rows[i].outcome);
        assert_status(run.ended, rows[i].status);
        assert_int_equal(quirky_count(run.report, "total"), 1);
    }
}

TEST(a_reply_with_the_wrong_id_is_explained)
{
    const quirky_run run = quirky_run_with(scope, "stale-ids", "--adapter --timeout 0.5 --only p64/plain");

    assert_outcome(run, "p64/plain", "timeout");
    assert_contains(run.ended.out, "no line was a JSON object with");
}

TEST(only_verify_is_held_to_the_hashes)
{
    const quirky_run opener = quirky_run_with(scope, "skips-hashes", "--op open --only " BAD_HASH);

    assert_outcome(quirky_run_with(scope, "skips-hashes", "--only " BAD_HASH), BAD_HASH, "fail");
    assert_outcome(opener, BAD_HASH, "unscored");
    assert_status(opener.ended, 2); /* nothing passed */
    assert_quirk_gives(scope, "lists-open", BAD_HASH, "unscored");
    assert_quirk_gives(scope, "none", BAD_HASH, "pass");
}

TEST(strict_holds_a_reader_to_the_errors_of_check_and_to_no_warning)
{
    const char *const error = "cmf/payload/f16/not-finite";
    const char *const warning = "cmf/name.plain/odd/nul";
    const char *const only = cf_sprintf(scope, "--only %s,%s", error, warning);
    const quirky_run lax = quirky_run_with(scope, "accepts", "--strict %s", only);

    assert_outcome(quirky_run_with(scope, "accepts", "%s", only), error, "unscored");
    assert_outcome(lax, error, "fail");
    assert_outcome(lax, warning, "unscored");
    assert_contains(cf_json_text(quirky_case(lax.report, error), "replay"), "--strict");
    assert_outcome(quirky_run_with(scope, "none", "--strict %s", only), error, "pass");
    assert_outcome(quirky_run_with(scope, "lists-open", "--adapter --strict %s", only), error, "unscored");
}

TEST(a_format_that_is_not_read_is_left_out_unless_required)
{
    static const char *const modes[] = {"", "--adapter"};

    for (size_t m = 0; m < CF_COUNT(modes); m++) {
        const quirky_run run = quirky_run_with(scope, "p64-only", "%s --only */plain", modes[m]);

        assert_status(run.ended, 0);
        assert_outcome(run, "p64/plain", "pass");
        assert_null(strstr(run.ended.out, "cmf/plain"));
        assert_run_exits(scope, 1, "p64-only", "%s --only */plain --require cmf.container", modes[m]);
        assert_run_exits(scope, 2, "p64-only", "%s --format cmf", modes[m]);
    }
}

TEST(an_optional_profile_fails_a_run_only_if_required_or_wrong)
{
    const cf_case *const test = test_find_case("cmf/dequantize/f32/matrix");
    const char *const only = cf_sprintf(scope, "--adapter --only %s,p64/plain", test->id);
    const quirky_run lacking = quirky_run_with(scope, "lists-open", "%s", only);

    assert_status(lacking.ended, 0);
    assert_outcome(lacking, test->id, "unsupported");
    assert_contains(lacking.ended.out, "\"status\":\"not met\"");
    assert_run_exits(scope, 1, "lists-open", "%s --require %s", only, test->profile->name);
    assert_outcome(quirky_run_with(scope, "rejects", "%s", only), test->id, "unsupported");
    assert_outcome(quirky_run_with(scope, "only-opens", "%s", only), test->id, "fail");
    assert_outcome(quirky_run_with(scope, "writes-nothing", "%s", only), test->id, "fail");
}

TEST(rejecting_a_request_for_a_feature_that_may_be_lacking_is_no_failure)
{
    static const char *const lacking[] = {"cmf/dequantize/q4tp/tall", "p64/dequantize/q6_k/matrix",
                                          "cmf/moe/defragged",        "cmf/masked/heads",
                                          "cmf/forward/biases",       "cmf/tokenize/llama2/words"};
    static const char *const basic[] = {"p64/dequantize/f32/matrix", "cmf/forward/plain",
                                        "cmf/forward/narrowed-ffn", "cmf/tokenize/gpt2/words",
                                        "cmf/list/model"};

    for (size_t i = 0; i < CF_COUNT(lacking); i++)
        assert_quirk_gives(scope, "only-opens", lacking[i], "unsupported");
    for (size_t i = 0; i < CF_COUNT(basic); i++)
        assert_quirk_gives(scope, "only-opens", basic[i], "fail");
}

TEST(unsupported_is_a_rejection_where_the_twin_passes)
{
    const char *const id = "cmf/forward/skill-file";

    assert_quirk_gives(scope, "unsupported-if-invalid", id, "pass");
    assert_quirk_gives(scope, "unsupported", id, "unsupported");
}

TEST(the_summary_says_which_operations_were_not_asked)
{
    const char *const log = test_fresh_path(scope, "log");
    const test_result ended =
        test_conform(scope, "run", "--adapter", "--only", "p64/plain,p64/forward/plain,p64/list/model",
                     QUIRKY, "lists-list", log);

    assert_prints(ended, 1, "does not list them: forward, open.");
    assert_contains(ended.out, "need open or verify");
}

static const uint8_t *find_in_case(cf_scope *scope, const char *id, const char *text)
{
    const cf_case *const test = test_find_case(id);
    const cf_span file = cf_file_map(scope, test_build(scope, test)->file);

    return memmem(file.data, file.size, text, strlen(text));
}

/* Otherwise a tokenizer that adds one whenever its file says so would pass. */
TEST(some_tokenizer_of_each_kind_asks_for_a_bos_token)
{
    enum { ADD_BOS_AT = 16 };

    assert_true(find_in_case(scope, "p64/tokenize/gpt2/words", "Q42T")[ADD_BOS_AT]);
    assert_non_null(find_in_case(scope, "cmf/tokenize/smollm/words", "TemplateProcessing"));
    assert_non_null(find_in_case(scope, "cmf/tokenize/llama2/words", "TemplateProcessing"));
}

TEST(refusing_a_feature_that_the_twin_shows_it_has_is_a_failure)
{
    const cf_case plainest = {.id = "plainest"}, odd = {.id = "odd", .twin = &plainest};
    const cf_result refused = {.test = &odd,
                               .outcome = CF_OUTCOME_UNSUPPORTED,
                               .happened = "rejected",
                               .is_refusal = true,
                               .may_lack_feature = true};
    cf_result result = refused;

    cf_judge_by_twin(scope, &result, &refused);
    assert_int_equal(result.outcome, CF_OUTCOME_UNSUPPORTED);
    cf_judge_by_twin(scope, &result, &(cf_result){.test = &plainest, .outcome = CF_OUTCOME_PASS});
    assert_int_equal(result.outcome, CF_OUTCOME_FAIL);
}

TEST(a_mistyped_name_gets_the_nearest)
{
    assert_contains(quirky_run_with(scope, "none", "--only p64/plian").ended.err, "did you mean p64/plain");
    assert_contains(quirky_run_with(scope, "none", "--require cmf.contianer").ended.err, "cmf.container");
    assert_contains(quirky_run_with(scope, "none", "--clause p64.").ended.err, "'p64.*'");
    assert_run_exits(scope, 2, "none", "--only p64/plain --require cmf.container");
    assert_run_exits(scope, 2, "none", "--shard 3/2");
}

TEST(serve_answers_every_line)
{
    static const char *const rows[][2] = {
        {"{\"id\":1,\"op\":\"hello\",\"more\":[]}", "{\"id\":1,\"status\":\"ok\",\"name\":\"conform\""},
        {"{\"id\":\"x\",\"op\":\"dance\"}", "{\"id\":\"x\",\"status\":\"unsupported\""},
        {"{\"id\":2,\"op\":\"open\"}", "{\"id\":2,\"status\":\"error\""},
        {"{\"id\":3,\"op\":\"open\",\"file\":\"absent\"}", "{\"id\":3,\"status\":\"error\""},
        {"{\"id\":4,\"op\":\"open\",\"format\":\"cmf\",\"file\":\"Makefile\"}", "\"class\":\"InvalidMagic\""},
        {"nonsense", "{\"status\":\"error\""},
    };

    for (size_t i = 0; i < CF_COUNT(rows); i++)
        assert_contains(
            cf_json_print(scope, cf_serve_line(scope, &test_reference_ops, cf_span_of(rows[i][0]))),
            rows[i][1]);
}
