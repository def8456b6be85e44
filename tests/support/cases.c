#include "tests/support/cases.h"

#include "base/file.h"
#include "base/parallel.h"

#include <stdatomic.h>

const cf_suite *test_suite(void)
{
    static const cf_suite *suite;

    if (!suite)
        suite = cf_suite_load(cf_scope_new(NULL));
    return suite;
}

const cf_case *test_find_case(const char *id)
{
    const cf_case *const test = cf_suite_find(test_suite(), id);

    if (!test)
        test_fail("there is no case %s", id);
    return test;
}

cf_trial *test_build(cf_scope *scope, const cf_case *test)
{
    return cf_trial_build(scope, test, cf_folder_temporary(scope));
}

cf_trial *test_case(cf_scope *scope, const char *id)
{
    return test_build(scope, test_find_case(id));
}

typedef struct {
    bool (*is_chosen)(const cf_case *test);
    test_case_check *check;
    atomic_size_t *faults;
    const cf_case *test;
} visit;

static void check_case(cf_scope *scope, void *arg)
{
    const visit *const v = arg;

    v->check(test_build(scope, v->test));
}

static void visit_case(cf_scope *scratch, void *arg, size_t index)
{
    visit v = *(const visit *)arg;
    cf_error error;

    (void)scratch;
    v.test = &test_suite()->cases[index];
    if (v.is_chosen(v.test) && cf_try(&error, check_case, &v) != CF_OK) {
        print_error("%s: %s\n", v.test->id, error.message);
        ++*v.faults;
    }
}

void test_each_case(cf_scope *scope, bool (*is_chosen)(const cf_case *test), test_case_check *check)
{
    atomic_size_t faults = 0;

    cf_parallel(scope, cf_core_count(), test_suite()->count, visit_case,
                &(visit){is_chosen, check, &faults, NULL});
    assert_int_equal(faults, 0);
}
