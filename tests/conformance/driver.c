/* The runner outlives whatever it runs. */
#include "base/file.h"
#include "base/parallel.h"
#include "base/text.h"
#include "conformance/runner/driver/adapter.h"
#include "conformance/runner/driver/supervisor.h"
#include "tests/support/quirky.h"

#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *const modes[] = {"--format cmf", "--adapter"};

TEST(each_way_of_ending_gets_its_outcome_in_both_modes)
{
    static const struct {
        const char *quirk, *outcome, *happened;
    } rows[] = {
        {"none", "pass", "rejected"},
        {"floods", "pass", "rejected"},
        {"forks", "pass", "rejected"},
        {"chatters", "pass", "rejected"},
        {"says-runtime-error", "pass", "rejected"},
        {"crashes", "crash", "signal 9"},
        {"exits-3", "crash", "exit status 3"},
        {"asan", "crash", "sanitizer"},
        {"ubsan", "crash", "sanitizer"},
    };

    for (size_t m = 0; m < CF_COUNT(modes); m++)
        for (size_t i = 0; i < CF_COUNT(rows); i++) {
            const quirky_run run = quirky_run_with(scope, rows[i].quirk, "%s --only " BAD_MAGIC, modes[m]);

            assert_status(run.ended, strcmp(rows[i].outcome, "pass") == 0 ? 0 : 1);
            assert_outcome(run, BAD_MAGIC, rows[i].outcome);
            assert_contains(cf_json_text(quirky_case(run.report, BAD_MAGIC), "happened"), rows[i].happened);
        }
}

TEST(a_hang_is_a_timeout_even_with_endless_output)
{
    const quirky_run run =
        quirky_run_with(scope, "floods-forever", "--adapter --timeout 0.2 --only " BAD_MAGIC);

    assert_outcome(run, BAD_MAGIC, "timeout");
    assert_contains(cf_json_text(quirky_case(run.report, BAD_MAGIC), "message"), "bytes left out");
    assert_outcome(quirky_run_with(scope, "hangs", "--format cmf --timeout 1.5 --only " BAD_MAGIC), BAD_MAGIC,
                   "timeout");
}

TEST(an_adapter_that_always_hangs_is_given_up)
{
    const quirky_run run =
        quirky_run_with(scope, "hangs-always", "--adapter --timeout 0.01 --profile p64.container --no-huge");

    assert_status(run.ended, 1);
    assert_in_range(quirky_count(run.report, "timeout"), 1, 10);
    assert_int_equal(quirky_count(run.report, "timeout") + quirky_count(run.report, "skipped"),
                     quirky_count(run.report, "total"));
}

TEST(a_sound_adapter_is_started_once)
{
    const quirky_run run = quirky_run_with(scope, "none", "--adapter --only */plain");

    assert_status(run.ended, 0);
    assert_int_equal(run.process_count, 1);
}

TEST(a_failure_that_does_not_repeat_is_flaky)
{
    const quirky_run run = quirky_run_with(scope, "crashes-once", "--adapter --only " BAD_MAGIC ",cmf/plain");

    assert_status(run.ended, 1);
    assert_outcome(run, BAD_MAGIC, "crash");
    assert_int_equal(quirky_count(run.report, "flaky"), 1);
    assert_run_exits(scope, 0, "crashes-once", "--adapter --allow-flaky --only " BAD_MAGIC ",cmf/plain");
    assert_run_exits(scope, 1, "crashes", "--adapter --allow-flaky --only " BAD_MAGIC ",cmf/plain");
}

TEST(tracebacks_are_counted_apart)
{
    assert_int_equal(
        quirky_count(quirky_run_with(scope, "traceback", "--only " BAD_MAGIC).report, "tracebacks"), 1);
    assert_int_equal(quirky_count(quirky_run_with(scope, "none", "--only " BAD_MAGIC).report, "tracebacks"),
                     0);
}

TEST(reject_exit_names_the_statuses_that_reject)
{
    assert_outcome(quirky_run_with(scope, "exits-3", "--reject-exit 2,3 --only " BAD_MAGIC), BAD_MAGIC,
                   "pass");
    assert_outcome(quirky_run_with(scope, "none", "--reject-exit 3 --only " BAD_MAGIC), BAD_MAGIC, "crash");
    assert_run_exits(scope, 2, "none", "--reject-exit 0");
}

TEST(the_path_replaces_the_placeholder_and_no_shell_sees_it)
{
    const char *const log = test_fresh_path(scope, "$(log); 'x'");

    assert_status(
        test_conform(scope, "run", "--only", "p64/plain", QUIRKY, "none", log, "--in={file}", "more"), 0);
    assert_true(cf_path_exists(log));
}

TEST(an_implementation_that_never_starts_is_no_verdict)
{
    const quirky_run refusing = quirky_run_with(scope, "rejects", "--jobs 1");
    const test_result missing = test_conform(scope, "run", "--", "no such program");
    const test_result silent = test_conform(scope, "run", "--adapter", "--", "true");

    assert_complains(refusing.ended, 2, "refused");
    assert_complains(missing, 2, "no shell is used");
    assert_complains(silent, 2, "hello");
}

/* Signals conform once quirky's log lists so many processes. Gives the status with which conform ended. */
static int end_and_expect_nothing_left(cf_scope *scope, char *const *argv, const char *log, size_t processes,
                                       int signal)
{
    const char *const temporary = cf_folder_temporary(scope);
    char *const environment[] = {cf_sprintf(scope, "TMPDIR=%s", temporary), NULL};
    size_t logged = 0, left;
    pid_t runner;
    int status, orphans;

    remove(log);
    assert_int_equal(posix_spawn(&runner, test_conform_path(), NULL, NULL, argv, environment), 0);
    for (int naps = 0; naps < 10000 && logged < processes; naps++, usleep(1000))
        cf_split(scope, cf_path_exists(log) ? cf_file_read_text(scope, log) : "", "\n", &logged);
    kill(runner, signal);
    waitpid(runner, &status, 0);
    while (wait(&orphans) > 0) /* only a subreaper has any; what nobody kills ends by its own alarm */
        assert_false(WIFSIGNALED(orphans) && WTERMSIG(orphans) == SIGALRM);
    assert_int_equal(quirky_require_all_ended(scope, log), processes);
    cf_folder_list(scope, temporary, &left);
    assert_int_equal(left, 0);
    return status;
}

TEST(ctrl_c_leaves_nothing_behind)
{
    char *const log = test_fresh_path(scope, "log");
    char *const argv[] = {"conform", "run", "--adapter", QUIRKY, "hangs-always", log, NULL};
    const int status = end_and_expect_nothing_left(scope, argv, log, 1, SIGINT);

    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGINT);
}

TEST(a_killed_runner_leaves_nothing_behind)
{
    char *const log = test_fresh_path(scope, "log");
    char *const run[] = {"conform", "run", "--adapter", QUIRKY, "forks-and-hangs", log, NULL};
    char *const fuzz[] = {"conform", "fuzz", "env", "-i", "setsid", "-w", QUIRKY, "hangs-always", log, NULL};

    prctl(PR_SET_CHILD_SUBREAPER, 1);
    end_and_expect_nothing_left(scope, run, log, 2, SIGKILL);
    end_and_expect_nothing_left(scope, fuzz, log, 1, SIGKILL);
    prctl(PR_SET_CHILD_SUBREAPER, 0);
}

TEST(the_memory_cap_counts_only_what_was_written_and_each_page_once)
{
    const char *const hogs[] = {"hogs", "child-hogs", "untraceable-hogs", "server-hogs"};

    for (size_t m = 0; m < CF_COUNT(hogs); m++) {
        const quirky_run run =
            quirky_run_with(scope, hogs[m], "%s --memory 200MiB --only " BAD_MAGIC, modes[m % 2]);

        assert_outcome(run, BAD_MAGIC, "crash");
        assert_contains(cf_json_text(quirky_case(run.report, BAD_MAGIC), "happened"),
                        "more than 200.0 MiB of memory");
    }
    assert_outcome(quirky_run_with(scope, "looks-large", "--format cmf --memory 200MiB --only " BAD_MAGIC),
                   BAD_MAGIC, "pass");
}

TEST(time_in_which_the_runner_stood_still_is_no_time_out)
{
    cf_span output;

    cf_supervise(scope);

    cf_process *const process = cf_process_start(scope, (char *[]){"echo", NULL}, 0);
    cf_process_allow(process, 60);
    process->last_looked -= 3600;
    assert_int_equal(cf_process_wait(process, &output), CF_PROCESS_WROTE);
}

TEST(a_crash_after_so_many_requests_is_never_flaky)
{
    const quirky_run run =
        quirky_run_with(scope, "crashes-on-5th", "--adapter --allow-flaky --only cmf/dequantize/f16/[a-r]*");

    assert_true(quirky_count(run.report, "crash") > 0);
    assert_int_equal(quirky_count(run.report, "flaky"), 0);
}

TEST(a_temporary_folder_that_json_cannot_name_is_not_the_implementations_fault)
{
    const char *const folder = test_fresh_path(scope, "caf\xe9");

    cf_folder_make(scope, folder);

    const test_result run = test_program(scope, "env", cf_sprintf(scope, "TMPDIR=%s", folder),
                                         test_conform_path(), "run", "true");
    assert_complains(run, 2, "set TMPDIR");
}

TEST(a_sign_is_seen_however_the_output_is_cut)
{
    const cf_span report = cf_span_of("a.c:1:2: runtime error: x");

    for (size_t cut = 0; cut <= report.size; cut++) {
        cf_transcript transcript = {0};

        cf_transcript_add(&transcript, cf_slice(report, 0, cut));
        cf_transcript_add(&transcript, cf_slice(report, cut, report.size - cut));
        assert_true(transcript.has_sanitizer_report);
        assert_string_equal(cf_transcript_text(scope, &transcript), (const char *)report.data);
    }
}

TEST(only_a_line_with_the_id_and_a_status_is_the_reply)
{
    static const char *const strays[] = {"",
                                         "{",
                                         "{\"id\":7}",
                                         "{\"id\":\"7\",\"status\":\"ok\"}",
                                         "{\"ID\":7,\"status\":\"ok\"}",
                                         "{\"id\":7.5,\"status\":\"ok\"}"};
    cf_reply reply;

    for (size_t i = 0; i < CF_COUNT(strays); i++)
        assert_false(cf_reply_parse(scope, cf_span_of(strays[i]), 7, &reply));
    assert_true(cf_reply_parse(
        scope, cf_span_of("{\"status\":\"reject\",\"id\":7,\"message\":\"\xff\xc0\x80\t\"}"), 7, &reply));
    assert_int_equal(reply.status, CF_REPLY_REJECT);
    assert_true(cf_reply_parse(scope, cf_span_of("{\"id\":7,\"status\":\"fine\"}"), 7, &reply));
    assert_int_equal(reply.status, CF_REPLY_CRASH);
}

TEST(an_adapter_may_ask_for_every_core_unless_the_user_says_otherwise)
{
    static const char options[] =
        "--adapter --edition 0.8.54 --only cmf/forward/plain,cmf/forward/biases,cmf/plain";

    if (cf_core_count() < 2)
        test_skip("there is one core");
    assert_true(quirky_run_with(scope, "parallel", "%s", options).process_count > 1);
    assert_int_equal(quirky_run_with(scope, "parallel", "%s --jobs 1", options).process_count, 1);
    assert_int_equal(quirky_run_with(scope, "parallel", "%s --after p64/plain", options).process_count, 1);
    assert_int_equal(quirky_run_with(scope, "none", "%s", options).process_count, 1);
}

TEST(serve_does_not_ask_for_every_core_on_behalf_of_a_wrapper)
{
    static const char script[] = "echo '{\"op\":\"hello\"}' | $1 \"$0\" serve";

    assert_prints(test_shell(scope, script, test_conform_path(), "setsid -w"), 0, "\"parallel\":true");
    assert_null(strstr(test_shell(scope, script, test_conform_path(), "").out, "parallel"));
}
