#include "tests/support/test.h"

#include "base/file.h"
#include "base/output.h"
#include "base/text.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

void test_fail(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    vprint_error(format, args);
    va_end(args);
    print_error("\n");
    fail();
    abort();
}

void test_skip(const char *reason)
{
    print_message("not run: %s\n", reason);
    skip();
    abort();
}

void test_assert_contains(const char *text, const char *part, const char *file, int line)
{
    if (!text || !strstr(text, part))
        test_fail("%s:%d: \"%s\" is not in:\n%s", file, line, part, text ? text : "(null)");
}

void test_assert_status(test_result result, int expected, const char *file, int line)
{
    if (result.status != expected)
        test_fail("%s:%d: exit status %d, not %d\n%.400s%.500s", file, line, result.status, expected,
                  result.out, result.err);
}

void test_assert_ending(test_result result, int status, bool is_error, const char *words, const char *file,
                        int line)
{
    test_assert_status(result, status, file, line);
    test_assert_contains(is_error ? result.err : result.out, words, file, line);
}

void assert_job_fails(cf_job *job, const void *arg, cf_status status, const char *words)
{
    cf_error error;

    if (cf_try(&error, job, (void *)arg) != status)
        test_fail("the job ended with status %d, not %d and \"%s\"", error.status, status, words);
    assert_contains(error.message, words);
}

char *test_shared_path(cf_scope *scope, const char *relative)
{
    if (!cf_path_is_folder("../shared/samples"))
        test_skip("../shared is absent");
    return cf_sprintf(scope, "../shared/%s", relative);
}

char *test_sample_path(cf_scope *scope, const char *relative)
{
    return test_shared_path(scope, cf_sprintf(scope, "samples/%s", relative));
}

char *test_fresh_path(cf_scope *scope, const char *name)
{
    return cf_sprintf(scope, "%s/%s", cf_folder_temporary(scope), name);
}

void test_put_bytes(cf_scope *scope, const char *folder, const char *name, cf_span bytes)
{
    cf_file_write_unsynced(scope, cf_sprintf(scope, "%s/%s", folder, name), bytes);
}

void test_put_file(cf_scope *scope, const char *folder, const char *name, const char *text)
{
    test_put_bytes(scope, folder, name, cf_span_of(text));
}

char *test_write_file(cf_scope *scope, const char *name, cf_span bytes)
{
    const char *const folder = cf_folder_temporary(scope);

    test_put_bytes(scope, folder, name, bytes);
    return cf_sprintf(scope, "%s/%s", folder, name);
}

char *test_write_text(cf_scope *scope, const char *name, const char *text)
{
    return test_write_file(scope, name, cf_span_of(text));
}

const char *test_conform_path(void)
{
    return CF_BUILD_DIR "/conform";
}

test_result test_run(cf_scope *scope, const char *const *argv)
{
    CF_SCRATCH(running, scope);
    const char *const folder = cf_folder_temporary(running);
    const char *const out = cf_sprintf(running, "%s/out", folder), *const err =
                                                                       cf_sprintf(running, "%s/err", folder);
    posix_spawn_file_actions_t actions;
    pid_t child;
    int status;

    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, out, O_WRONLY | O_CREAT, 0600);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, err, O_WRONLY | O_CREAT, 0600);
    const int failure = posix_spawnp(&child, argv[0], &actions, NULL, (char *const *)argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (failure != 0 || waitpid(child, &status, 0) != child)
        test_fail("cannot run %s: %s", argv[0], strerror(failure));

    return (test_result){WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                         cf_text_from_bytes(scope, cf_file_map(running, out)),
                         cf_text_from_bytes(scope, cf_file_map(running, err))};
}

char *test_run_making(cf_scope *scope, const char *name, const char *const *words)
{
    char *const path = test_fresh_path(scope, name);
    const char *argv[24] = {test_conform_path()};
    size_t count = 1;

    while (*words)
        argv[count++] = *words++;
    argv[count++] = "-o";
    argv[count] = path;
    assert_status(test_run(scope, argv), 0);
    return path;
}

test_result test_run_line(cf_scope *scope, const char *line)
{
    size_t count;
    char **const words = cf_split(scope, line, " ", &count);

    return test_run(scope, cf_grow(scope, words, count, 1, sizeof *words));
}

cJSON *test_parse_json(cf_scope *scope, const char *text)
{
    cf_json_fault fault;
    cJSON *const tree = cf_json_parse(scope, cf_span_of(text), &fault);

    if (!tree)
        test_fail("not JSON (%s at byte %zu): %.500s", fault.reason, fault.offset, text);
    return tree;
}

const cJSON *test_printed(cf_scope *scope, test_result result, const char *key)
{
    return cf_json_get(test_parse_json(scope, result.out), key);
}

char *test_requote(cf_scope *scope, const char *text)
{
    return cf_replace_all(scope, text, "'", "\"");
}
