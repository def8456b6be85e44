/* Tests are cmocka tests that register themselves. Each file is a group: build/tests GROUP [TEST_GLOB]. */
#ifndef CF_TESTS_SUPPORT_TEST_H
#define CF_TESTS_SUPPORT_TEST_H

#include "base/json.h"
#include "reference/ops.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* The body has a `scope`. A cf_fail that reaches it fails the test. */
#define TEST(name)                                                                                           \
    static void name(cf_scope *scope);                                                                       \
    __attribute__((constructor)) static void register_##name(void)                                           \
    {                                                                                                        \
        test_register(__FILE__, #name, name);                                                                \
    }                                                                                                        \
    static void name(cf_scope *scope __attribute__((unused)))

void test_register(const char *file, const char *name, void (*body)(cf_scope *));

/* cmocka's own fail_msg and skip are not known to end the test, which misleads static analysis. */
_Noreturn void test_fail(const char *format, ...) CF_PRINTF(1);
_Noreturn void test_skip(const char *reason);

#define assert_contains(text, part) test_assert_contains(text, part, __FILE__, __LINE__)
void test_assert_contains(const char *text, const char *part, const char *file, int line);

/* The job must end with this status, and these words in its message. */
void assert_job_fails(cf_job *job, const void *arg, cf_status status, const char *words);

/* The reference's hot loops, and the kernels' on one thread. */
extern cf_ops test_reference_ops, test_fast_ops;

/* A path under ../shared, such as "samples/manifest.json". Skips the test where that folder is absent. */
char *test_shared_path(cf_scope *scope, const char *relative);
/* The same for a path under ../shared/samples. */
char *test_sample_path(cf_scope *scope, const char *relative);
/* A path in a new, empty folder. */
char *test_fresh_path(cf_scope *scope, const char *name);
/* These write a file in a new temporary folder, and give its path. */
char *test_write_file(cf_scope *scope, const char *name, cf_span bytes);
char *test_write_text(cf_scope *scope, const char *name, const char *text);
/* These write one in the given folder. */
void test_put_bytes(cf_scope *scope, const char *folder, const char *name, cf_span bytes);
void test_put_file(cf_scope *scope, const char *folder, const char *name, const char *text);

typedef struct {
    int status; /* 128 + N after signal N */
    char *out, *err;
} test_result;

/* The path of the conform that was built with these tests. Tests run from the repository's root. */
const char *test_conform_path(void);
/* Runs a program to its end, with no input. */
test_result test_run(cf_scope *scope, const char *const *argv);
#define test_program(scope, ...) test_run(scope, (const char *const[]){__VA_ARGS__, NULL})
#define test_shell(scope, ...) test_program(scope, "sh", "-c", __VA_ARGS__)
#define test_conform(scope, ...) test_program(scope, test_conform_path(), __VA_ARGS__)
/* The same with -o and a fresh path of this name. The second must succeed, and gives the path. */
#define test_try_making(scope, name, ...) test_conform(scope, __VA_ARGS__, "-o", test_fresh_path(scope, name))
#define test_make(scope, name, ...) test_run_making(scope, name, (const char *const[]){__VA_ARGS__, NULL})
char *test_run_making(cf_scope *scope, const char *name, const char *const *words);
/* Runs a command line that is cut at its spaces. */
test_result test_run_line(cf_scope *scope, const char *line);

#define assert_status(result, expected) test_assert_status(result, expected, __FILE__, __LINE__)
void test_assert_status(test_result result, int expected, const char *file, int line);
/* The status, and words on standard output or on standard error. */
#define assert_prints(result, status, words)                                                                 \
    test_assert_ending(result, status, false, words, __FILE__, __LINE__)
#define assert_complains(result, status, words)                                                              \
    test_assert_ending(result, status, true, words, __FILE__, __LINE__)
void test_assert_ending(test_result result, int status, bool is_error, const char *words, const char *file,
                        int line);

/* Fails the test unless text is JSON. */
cJSON *test_parse_json(cf_scope *scope, const char *text);

/* A member of the JSON object that a program printed, or NULL. */
const cJSON *test_printed(cf_scope *scope, test_result result, const char *key);
/* JSON that was written with ' for ". */
char *test_requote(cf_scope *scope, const char *text);

#endif
