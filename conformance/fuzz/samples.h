/* The files of the generated cases, as material for mutation. */
#ifndef CF_CONFORMANCE_FUZZ_SAMPLES_H
#define CF_CONFORMANCE_FUZZ_SAMPLES_H

#include "conformance/suite/case.h"

typedef bool cf_case_filter(const void *arg, const cf_case *test);
typedef void cf_file_visitor(cf_scope *scratch, void *arg, const cf_case *test, const char *path);

/* Builds each case that is wanted, but for the huge ones, and visits its files while they last. */
void cf_visit_case_files(cf_scope *scope, const cf_suite *suite, cf_case_filter *wants,
                         cf_file_visitor *visit, void *arg);

#endif
