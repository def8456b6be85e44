/* The built-in suite, and its cases as files. */
#ifndef CF_TESTS_SUPPORT_CASES_H
#define CF_TESTS_SUPPORT_CASES_H

#include "conformance/suite/case.h"
#include "tests/support/test.h"

/* Loaded once for all tests. */
const cf_suite *test_suite(void);
/* Fails the test if there is no such case. */
const cf_case *test_find_case(const char *id);
/* These build a case in a temporary folder. */
cf_trial *test_build(cf_scope *scope, const cf_case *test);
cf_trial *test_case(cf_scope *scope, const char *id);

/* Builds each chosen case, and checks it on some thread. A check objects with cf_fail. */
typedef void test_case_check(cf_trial *trial);
void test_each_case(cf_scope *scope, bool (*is_chosen)(const cf_case *test), test_case_check *check);

#endif
