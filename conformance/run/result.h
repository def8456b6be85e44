/* What became of one case. */
#ifndef CF_CONFORMANCE_RUN_RESULT_H
#define CF_CONFORMANCE_RUN_RESULT_H

#include "conformance/case.h"

typedef enum {
    CF_OUTCOME_PASS,
    CF_OUTCOME_FAIL,
    CF_OUTCOME_CRASH,
    CF_OUTCOME_TIMEOUT,
    CF_OUTCOME_INCONCLUSIVE, /* rejected, but so was its valid twin */
    CF_OUTCOME_UNSUPPORTED,
    CF_OUTCOME_UNSCORED,
    CF_OUTCOME_SKIPPED, /* not run, after too many time-outs */
    CF_OUTCOME_COUNT
} cf_outcome;

extern const char *const cf_outcome_names[CF_OUTCOME_COUNT];
/* What "happened" to a case whose operation the adapter lacks. */
#define CF_NOT_LISTED "does not list the operation"

/* Each string may be NULL, and none is escaped yet. */
typedef struct {
    const cf_case *test;
    const cf_operation *op; /* what was asked: open and verify stand in for each other */
    cf_outcome outcome;
    const char *expected, *happened;
    const char *message; /* the implementation's own */
    const char *mistake; /* the usual mistake that gives its answer */
    const char *file;    /* kept, after a failure */
    const char *replay;  /* runs this case again */
    const char *direct;  /* file mode: the implementation's own command, on the kept file */
    uint64_t size;       /* of the file */
    double seconds;
    bool is_refusal, has_traceback;
    bool may_lack_feature; /* it refused a valid file of an optional profile */
    bool is_flaky;         /* a failure that a fresh process did not repeat */
    bool is_known;         /* listed in --known-failures */
} cf_result;

static inline bool cf_is_failure(const cf_result *result)
{
    return result->outcome >= CF_OUTCOME_FAIL && result->outcome <= CF_OUTCOME_TIMEOUT;
}

#endif
