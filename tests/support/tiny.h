/* The suite's tiny models, for tests of the forward pass. */
#ifndef CF_TESTS_SUPPORT_TINY_H
#define CF_TESTS_SUPPORT_TINY_H

#include "conformance/runner/judge.h"
#include "conformance/suite/forward/request.h"
#include "conformance/suite/forward/tiny/tiny.h"
#include "conformance/suite/forward/tolerance.h"
#include "tests/support/cases.h"

/* A case made of a row of the test's own. Its id need only start with the format. */
cf_trial *test_tiny_row(cf_scope *scope, tiny_case row);
cf_container *test_tiny_file(const cf_trial *trial);
cf_model_request *test_tiny_request(const cf_trial *trial);
/* The path of a copy of the trial's CMF file, with another header or another `arch`. */
const char *test_with_header(const cf_trial *trial, const cJSON *header);
const char *test_with_arch(const cf_trial *trial, const cJSON *arch);
/* The same, with these members put into `arch`. */
const char *test_with_settings(const cf_trial *trial, const char *members);
/* The reference's reply to the trial's request, with one member changed. */
cJSON *test_served_with(const cf_trial *trial, const char *key, const char *value);
/* Its reply once these members are put into each skill's `selection`. */
cJSON *test_served_with_selection(const cf_trial *trial, const char *members);

/* As test_each_case. */
void test_each_stress_case(cf_scope *scope, test_case_check *check);

/* The logits that the case asks for: those of the model, or of its draft head. */
const float *test_logits(const cf_trial *trial, const cf_model_request *request, const cf_math *math);

/* What the judge makes of an "ok" reply, of these logits, or of what this arithmetic gives for the request.
 * The logits of its first `skipped` tokens are no part of the answer. */
cf_result test_submit(cf_trial *trial, const cJSON *body, cf_arithmetic arithmetic);
cf_result test_submit_logits(cf_trial *trial, const float *logits, size_t count, cf_arithmetic arithmetic);
cf_result test_submit_run(cf_trial *trial, const cf_model_request *request, const cf_math *math,
                          size_t skipped, cf_arithmetic arithmetic);

#define assert_within(a, b, count, tolerance, subject)                                                       \
    do {                                                                                                     \
        const double gap = cf_greatest_gap(a, b, count);                                                     \
        if (!(gap <= (tolerance)))                                                                           \
            test_fail("%s: off by %g, and the tolerance is %g", subject, gap, (double)(tolerance));          \
    } while (0)

#endif
