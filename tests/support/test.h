/* Tests are cmocka tests that register themselves. Each file is a group: build/tests GROUP [TEST_GLOB]. */
#ifndef CF_TESTS_SUPPORT_TEST_H
#define CF_TESTS_SUPPORT_TEST_H

#include "base/json.h"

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

/* A path under ../shared, such as "samples/manifest.json". Skips the test where that folder is absent. */
char *test_shared_path(cf_scope *scope, const char *relative);
/* Writes a file in a new temporary folder, and gives its path. */
char *test_write_file(cf_scope *scope, const char *name, cf_span bytes);

typedef struct {
    int status; /* 128 + N after signal N */
    char *out, *err;
} test_result;

/* The path of the conform that was built with these tests. Tests run from the repository's root. */
const char *test_conform_path(void);
/* Runs a program to its end, with no input. */
test_result test_run(cf_scope *scope, const char *const *argv);
#define test_conform(scope, ...)                                                                             \
    test_run(scope, (const char *const[]){test_conform_path(), __VA_ARGS__, NULL})

#define assert_status(result, expected) test_assert_status(result, expected, __FILE__, __LINE__)
void test_assert_status(test_result result, int expected, const char *file, int line);
/* Fails the test unless text is JSON. */
cJSON *test_parse_json(cf_scope *scope, const char *text);

#endif
