/* How long to wait, so that an implementation that keeps hanging costs minutes and not hours. By the time
 * any wait is shortened, the run has failed anyway. Any thread may call these. */
#ifndef CF_CONFORMANCE_RUN_PATIENCE_H
#define CF_CONFORMANCE_RUN_PATIENCE_H

#include "conformance/talk/implementation.h"

typedef struct cf_patience cf_patience;

cf_patience *cf_patience_new(cf_scope *scope, const cf_command *command);
/* The time-out for asking this case as op, or 0 if it is no longer worth asking. */
double cf_patience_timeout(cf_patience *patience, const cf_case *test, const cf_operation *op);
void cf_patience_note_answer(cf_patience *patience, const cf_case *test, const cf_operation *op,
                             bool is_timeout, double seconds);

/* What is done to explain failures. Each has a budget of time. */
typedef enum {
    CF_RETRYING,  /* retries that fail again in a fresh process */
    CF_CLEARING,  /* retries that pass there */
    CF_SEARCHING, /* for the earlier requests behind a state bug */
    CF_NAMING,    /* the usual mistake behind a wrong answer */
    CF_ERRAND_COUNT
} cf_errand;

bool cf_patience_allows(cf_patience *patience, cf_errand errand);
void cf_patience_spend(cf_patience *patience, cf_errand errand, double seconds);

#endif
