/* Puts one case to an implementation: its files, each request that it calls for, and the score. */
#ifndef CF_CONFORMANCE_RUN_EXAM_H
#define CF_CONFORMANCE_RUN_EXAM_H

#include "conformance/run/patience.h"
#include "conformance/run/run.h"

#include <stdatomic.h>

/* What the exams of one run share, on any thread. */
typedef struct {
    const cf_run *run;
    cf_implementation *implementation;
    cf_patience *patience;
    const char *own_folder; /* for the judge's files: the implementation is never told of it */
    atomic_size_t folders;
} cf_examiner;

typedef struct cf_exam cf_exam;

/* Whether the implementation has what it takes to be asked this case. */
bool cf_can_examine(const cf_examiner *examiner, const cf_case *test);
/* Builds the case. Its files go when the scope ends. */
cf_exam *cf_exam_prepare(cf_scope *scope, cf_examiner *examiner, const cf_case *test);

typedef struct {
    cf_slot *slot;
    cf_scope *turn; /* or NULL. Freed after the last request, so that judging holds nobody up. */
    bool needs_fresh_process;
    bool omits_earlier;
    bool is_repeat;   /* only the outcome is wanted */
    uint64_t process; /* set to the one that was asked: see cf_slot_process */
} cf_sitting;

/* Scored as if the case's twin had passed. The result's strings last as long as the exam. */
cf_result cf_exam_sit(cf_exam *exam, cf_sitting *sitting);

#endif
