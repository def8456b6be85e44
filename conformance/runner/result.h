/* What became of one case. */
#ifndef CF_CONFORMANCE_RUNNER_RESULT_H
#define CF_CONFORMANCE_RUNNER_RESULT_H

#include "conformance/suite/case.h"

typedef enum {
    CF_OUTCOME_PASS,
    CF_OUTCOME_FAIL,
    CF_OUTCOME_CRASH,
    CF_OUTCOME_TIMEOUT,
    CF_OUTCOME_INCONCLUSIVE, /* rejected, but so was its valid twin; or see is_unjudged */
    CF_OUTCOME_UNSUPPORTED,
    CF_OUTCOME_UNSCORED,
    CF_OUTCOME_SKIPPED, /* not run, after too many time-outs */
    CF_OUTCOME_COUNT
} cf_outcome;

extern const char *const cf_outcome_names[CF_OUTCOME_COUNT];
/* What "happened" to a case whose operation the adapter lacks. */
#define CF_NOT_LISTED "does not list the operation"
#define CF_NOT_READ "does not read the format"
#define CF_CASE_FOLDER "{case}"

/* Each string may be NULL, and none is escaped yet. */
typedef struct {
    const cf_case *test;
    const cf_operation *op; /* what was asked: open and verify stand in for each other */
    cf_outcome outcome;
    const cf_clause *broken; /* if the judge found which clause its answer breaks */
    const char *expected, *happened;
    const char *message;      /* the implementation's own */
    const char *mistake;      /* the usual mistake that gives its answer */
    const char *altered;      /* the name of an input file that it changed or removed */
    const char *after;        /* a state bug: the ids of the earlier cases that bring it on, between commas */
    const char *sent;         /* its requests, as a JSON array whose paths are under CF_CASE_FOLDER */
    const char **sent_before; /* the same for each case of `after` */
    /* Kept, after a failure: paths, and then commands. */
    const char *file, *requests, *answer;
    const char *replay; /* runs this case again */
    const char *direct; /* the implementation's own command, on what was kept */
    const char *trace;  /* has the reference trace the same forward pass */
    uint64_t size;      /* of the file */
    double seconds;
    bool is_refusal, has_traceback;
    bool may_lack_feature; /* it refused a valid file of an optional profile */
    bool is_flaky;         /* a failure that nothing made happen again */
    bool is_stateful;      /* a failure that needs earlier requests to the same process */
    bool is_strict;        /* --strict has made it a file to reject */
    bool is_unjudged;      /* inconclusive, since the judge had trouble of its own */
    bool is_lost;          /* it passed in the run of --compare, and does not now */
    bool is_known;         /* listed in --known-failures */
} cf_result;

/* The clause that a failure is shown under. */
static inline cf_clause_id cf_result_clause(const cf_result *result)
{
    return result->broken ? (cf_clause_id)(result->broken - cf_clauses) : result->test->clauses[0];
}

static inline bool cf_is_failure(const cf_result *result)
{
    return result->outcome >= CF_OUTCOME_FAIL && result->outcome <= CF_OUTCOME_TIMEOUT;
}

/* Whether the requests that bring it on are known, so that it can be replayed. */
static inline bool cf_is_explained(const cf_result *result)
{
    return !result->is_stateful || result->after || result->test->has_earlier;
}

#endif
