#include "tests/support/test.h"

#include "base/text.h"
#include "kernels/ops.h"

#include <stdio.h>
#include <stdlib.h>

enum { MAX_TESTS = 4096 };

typedef struct {
    const char *file, *name;
    void (*body)(cf_scope *);
} registration;

cf_ops test_reference_ops, test_fast_ops;

static registration registered[MAX_TESTS];
static size_t registered_count;

/* cmocka leaves a failed or skipped test by a jump of its own, past cf_try. */
static cf_scope *abandoned;

void test_register(const char *file, const char *name, void (*body)(cf_scope *))
{
    if (registered_count == MAX_TESTS)
        abort();
    registered[registered_count++] = (registration){file, name, body};
}

static void run_body(cf_scope *scope, void *test)
{
    abandoned = scope;
    ((const registration *)test)->body(scope);
}

static void run_one(void **state)
{
    cf_error error;

    cf_try(&error, run_body, *state);
    abandoned = NULL;
    if (error.status != CF_OK)
        test_fail("%s", error.message);
}

static int clean_up(void **state)
{
    (void)state;
    cf_scope_free(abandoned);
    abandoned = NULL;
    return 0;
}

static bool is_in_group(const registration *test, const char *group)
{
    const char *const name = cf_after_prefix(test->file, "tests/");
    const char *const rest = name ? cf_after_prefix(name, group) : NULL;

    return rest && strcmp(rest, ".c") == 0;
}

int main(int argc, char **argv)
{
    static struct CMUnitTest tests[MAX_TESTS];
    size_t count = 0;

    for (size_t i = 0; i < registered_count; i++)
        if (argc < 2 || is_in_group(&registered[i], argv[1]))
            tests[count++] = (struct CMUnitTest){registered[i].name, run_one, NULL, clean_up, &registered[i]};
    if (count == 0) {
        fprintf(stderr, "no tests in that group: name a file of tests/, such as base/json\n");
        return 1;
    }
    test_reference_ops = cf_reference_ops();
    test_fast_ops = cf_fast_ops(1);
    if (argc > 2)
        cmocka_set_test_filter(argv[2]);
    return _cmocka_run_group_tests(argc < 2 ? "all" : argv[1], tests, count, NULL, NULL) != 0;
}
