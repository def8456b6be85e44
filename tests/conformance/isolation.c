/* Nothing that an implementation does to its files changes what it is judged by. */
#include "base/file.h"
#include "base/output.h"
#include "base/random.h"
#include "base/text.h"
#include "conformance/runner/judge.h"
#include "conformance/runner/snapshot.h"
#include "conformance/runner/verdict.h"
#include "tests/support/quirky.h"

#include <unistd.h>

TEST(answers_that_fit_a_damaged_input_fail)
{
    static const char *const rows[][2] = {{"zeroes-input", "cmf/forward/plain"},
                                          {"damages-input", "cmf/convert/llama"}};

    for (size_t i = 0; i < CF_COUNT(rows); i++) {
        const quirky_run run = quirky_run_with(scope, rows[i][0], "--adapter --only %s", rows[i][1]);

        assert_outcome(run, rows[i][1], "fail");
        assert_non_null(cf_json_text(quirky_case(run.report, rows[i][1]), "altered"));
    }
}

TEST(a_right_answer_passes_though_its_input_is_removed)
{
    static const char *const ids[] = {"p64/plain",
                                      "cmf/forward/plain",
                                      "cmf/apply/plain",
                                      "cmf/sign/plain",
                                      "cmf/split/plain",
                                      "p64/list/model",
                                      "cmf/export-skill/plain",
                                      "cmf/sequence/back-again/after-forward/forward"};

    for (size_t i = 0; i < CF_COUNT(ids); i++) {
        const quirky_run run = quirky_run_with(scope, "removes-input", "--adapter --only %s", ids[i]);

        assert_outcome(run, ids[i], "pass");
        assert_non_null(cf_json_text(quirky_case(run.report, ids[i]), "altered"));
    }
    assert_null(strstr(quirky_run_with(scope, "none", "--adapter --only p64/plain").ended.out, "altered"));
}

TEST(the_second_case_of_a_model_gets_whole_files_whatever_the_first_did)
{
    const quirky_run run = quirky_run_with(scope, "removes-input", "--adapter --only cmf/feature/shards/*");

    assert_int_equal(quirky_count(run.report, "pass"), 2);
    assert_non_null(cf_json_text(quirky_case(run.report, "cmf/feature/shards/generate"), "altered"));
}

TEST(the_two_cases_of_a_model_are_judged_apart)
{
    const quirky_run wrong_logits =
        quirky_run_with(scope, "zeroes-input", "--adapter --only cmf/feature/llama/*");
    const quirky_run wrong_ids =
        quirky_run_with(scope, "generates-without-task", "--adapter --only cmf/feature/mask/*");

    assert_outcome(wrong_logits, "cmf/feature/llama/forward", "fail");
    assert_outcome(wrong_logits, "cmf/feature/llama/generate", "pass");
    assert_outcome(wrong_ids, "cmf/feature/mask/forward", "pass");
    assert_outcome(wrong_ids, "cmf/feature/mask/generate", "fail");
}

TEST(logits_that_are_flushed_only_at_the_next_request_fail)
{
    const quirky_run run = quirky_run_with(scope, "flushes-late", "--adapter --only cmf/feature/llama/*");

    assert_outcome(run, "cmf/feature/llama/forward", "fail");
    assert_outcome(run, "cmf/feature/llama/generate", "pass");
}

static bool shares_files_with_next(const cf_case *test)
{
    return test->files_key && test->op == &cf_operation_forward && !test->is_huge;
}

static void require_same_as_alone(cf_trial *first)
{
    cf_scope *const scope = first->scope;
    const cf_case *const test =
        cf_suite_find(test_suite(), cf_sprintf(scope, "%s/generate", cf_path_folder(scope, first->test->id)));
    const cf_trial *const beside = cf_trial_build_beside(scope, test, first);
    const cf_trial *const alone = cf_trial_build_held(scope, test, "/held");
    cJSON *const request = cf_with_paths_moved(scope, alone->request, alone->folder, first->folder);

    if (test->files_key != first->test->files_key || !cf_json_equal(scope, request, beside->request) ||
        cf_snapshot_altered(cf_snapshot_of_held(scope, alone->folder, alone->held_paths, alone->held_count),
                            first->folder))
        cf_fail(CF_INVALID, "its `generate` case is another when it is built alone");
    cJSON_DeleteItemFromObject(request, "max_tokens");
    cf_json_put_text(request, "op", "forward");
    cf_json_put_text(request, "out", first->out);
    if (!cf_json_equal(scope, request, first->request))
        cf_fail(CF_INVALID, "its `generate` case has another prompt");
}

TEST(cases_that_share_a_model_have_the_same_files_and_prompt)
{
    test_each_case(scope, shares_files_with_next, require_same_as_alone);
}

static void assert_blames_disk(cf_scope *scope, const char *id, const char *adapter)
{
    static const char script[] = "mount -t tmpfs -o size=4m none \"$1\" && "
                                 "TMPDIR=$1 exec \"$0\" run --adapter --no-keep --only \"$2\" -- $3";
    const char *const folder = cf_folder_temporary(scope);

    if (test_shell(scope, "unshare -rm mount -t tmpfs none \"$0\"", folder).status != 0)
        test_skip("no file system can be mounted");
    assert_prints(
        test_program(scope, "unshare", "-rm", "sh", "-c", script, test_conform_path(), folder, id, adapter),
        2, "TMPDIR is nearly full");
}

TEST(a_full_disk_is_not_the_implementations_fault)
{
    assert_blames_disk(scope, "cmf/dequantize/q1s/rows-past-16-bits",
                       cf_sprintf(scope, "%s serve", test_conform_path()));
    assert_blames_disk(scope, "cmf/payload/q8_row/one-dimension",
                       cf_sprintf(scope, "%s decodes-blindly %s", QUIRKY, test_fresh_path(scope, "log")));
}

static bool judge_without_its_file(cf_trial *trial, const cf_reply *reply, cf_mismatch *mismatch)
{
    (void)reply, (void)mismatch;
    return cf_file_map(trial->scope, cf_trial_path(trial, "absent")).size > 0;
}

TEST(the_judges_own_trouble_is_no_verdict)
{
    const cf_suite *const suite = test_suite();
    const cf_operation troubled = {.name = "troubled", .judge = judge_without_its_file};
    cf_case test = *cf_suite_find(suite, "p64/plain");

    test.op = &troubled;

    cf_result results[] = {{.test = &test, .op = &troubled, .outcome = CF_OUTCOME_PASS},
                           cf_judge(test_build(scope, &test), &troubled, &(cf_reply){.message = ""})};
    const cf_run run = {
        .suite = suite, .required = (const cf_profile *[]){NULL}, .results = results, .count = 2};
    assert_true(results[1].is_unjudged);
    assert_int_equal(cf_run_verdict(&run), CF_RUN_UNDECIDED);
}

static void write_islands(cf_scope *scope, const char *path, const uint64_t *offsets, size_t count,
                          uint64_t size)
{
    cf_output *const out = cf_output_file(scope, path);

    for (size_t i = 0; i < count; i++)
        cf_output_write(out, offsets[i], cf_span_of("x"));
    cf_output_pad(out, size);
    cf_output_commit_unsynced(out);
}

TEST(one_changed_byte_of_a_sparse_file_is_noticed_and_undone)
{
    cf_random random = {1};

    for (unsigned bits = 8; bits <= 33; bits++) {
        const char *const original = cf_folder_temporary(scope);
        const char *const copy = cf_folder_temporary(scope);
        const uint64_t size = (UINT64_C(1) << bits) + bits;
        const uint64_t offsets[] = {2 * cf_random_below(&random, size / 2),
                                    2 * cf_random_below(&random, size / 2),
                                    2 * cf_random_below(&random, size / 2) + 1};

        write_islands(scope, cf_sprintf(scope, "%s/model", original), offsets, 2, size);

        const cf_snapshot *const snapshot = cf_snapshot_of(scope, original);
        write_islands(scope, cf_sprintf(scope, "%s/model", copy), offsets, 3, size);
        assert_string_equal(cf_snapshot_altered(snapshot, copy), "model");
        cf_snapshot_write(snapshot, copy);
        assert_null(cf_snapshot_altered(snapshot, copy));

        const cf_span restored = cf_file_map(scope, cf_sprintf(scope, "%s/model", copy));
        assert_int_equal(restored.size, size);
        assert_memory_equal(
            ((uint8_t[]){restored.data[offsets[0]], restored.data[offsets[1]], restored.data[offsets[2]]}),
            "xx", 3);
    }
}

TEST(each_case_gets_an_empty_folder_whatever_became_of_the_last)
{
    enum { LITTERED, LOCKED, REMOVED, LINKED, FATES };
    const char *const parent = cf_folder_temporary(scope);
    const char *const elsewhere = cf_folder_temporary(scope);
    const char *const kept = cf_sprintf(scope, "%s/kept", elsewhere);
    const char *last = "";

    cf_folder_make(scope, kept);
    for (int fate = 0; fate <= FATES; fate++) {
        CF_SCRATCH(turn, scope);
        const char *const folder = cf_numbered_folder(turn, parent);
        struct stat info;

        assert_false(cf_path_exists(last));
        assert_int_equal(lstat(folder, &info), 0);
        assert_int_equal(info.st_mode & (S_IFMT | S_IRWXU), S_IFDIR | S_IRWXU);
        assert_int_equal(rmdir(folder), 0); /* which only an empty one allows */
        if (fate == LITTERED)
            cf_folder_make(turn, cf_sprintf(turn, "%s/.hidden/deep", folder));
        assert_true(fate != LOCKED || mkdir(folder, 0500) == 0);
        assert_true(fate != LINKED || symlink(elsewhere, folder) == 0);
        last = cf_sprintf(scope, "%s", folder);
    }
    assert_true(cf_path_exists(kept));
}
