/* What the results of a run add up to. */
#ifndef CF_CONFORMANCE_RUNNER_VERDICT_H
#define CF_CONFORMANCE_RUNNER_VERDICT_H

#include "conformance/runner/run.h"

typedef struct {
    size_t total, outcomes[CF_OUTCOME_COUNT];
    size_t failures, tracebacks, flaky, stateful, unjudged, altered, lost, lacking;
    size_t scored;  /* all but those where any answer would have done */
    size_t known;   /* would count against the run, were they not listed */
    size_t stale;   /* listed as known, and no longer failing */
    size_t against; /* all that count against the run, stale ones too */
} cf_tally;

void cf_tally_add(cf_tally *tally, const cf_run *run, const cf_result *result);
/* Of one profile, or of all for NULL. */
cf_tally cf_tally_of(const cf_run *run, const cf_profile *profile);
/* "812 pass, 3 fail, 40 unscored". */
char *cf_tally_text(cf_scope *scope, const cf_tally *tally);

typedef bool cf_result_filter(const cf_run *run, const cf_result *result);

/* A failure, a case that was skipped, or one of a required profile that did not get to pass. */
bool cf_falls_short(const cf_run *run, const cf_result *result);
/* Listed as known, and it does not fall short. */
bool cf_is_stale(const cf_run *run, const cf_result *result);
/* It falls short by being unsupported or unscored, and is not listed as known. */
bool cf_is_lacking(const cf_run *run, const cf_result *result);
bool cf_is_scored(const cf_result *result);
bool cf_is_new_failure(const cf_result *result);
bool cf_counts_against(const cf_run *run, const cf_result *result);

typedef enum {
    CF_PROFILE_MET,
    CF_PROFILE_PARTLY_RUN, /* no fault in those of its cases that were selected */
    CF_PROFILE_FAILED,
    CF_PROFILE_NOT_MET,
    CF_PROFILE_UNSCORED,
    CF_PROFILE_NOT_RUN,
} cf_profile_status;

extern const char *const cf_profile_status_names[];

cf_profile_status cf_profile_status_of(const cf_run *run, const cf_profile *profile, const cf_tally *tally);

/* In the order of the exit statuses. Nothing having passed is no verdict, and so is an unjudged answer. */
typedef enum { CF_RUN_PASSED, CF_RUN_FAILED, CF_RUN_UNDECIDED } cf_conclusion;

extern const char *const cf_conclusion_names[];

cf_conclusion cf_run_verdict(const cf_run *run);
/* A sentence for each thing that the verdict and the tally leave unsaid. Not yet escaped. */
const char **cf_run_remarks(cf_scope *scope, const cf_run *run, size_t *count);
/* "NAME VERSION". */
const char *cf_run_title(cf_scope *scope, const cf_run *run);

#endif
