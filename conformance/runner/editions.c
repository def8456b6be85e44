#include "conformance/runner/editions.h"

#include "conformance/runner/judge.h"

bool cf_is_newer_than_reader(const cf_implementation *implementation, const cf_case *test)
{
    const cf_edition *const edition = implementation->editions[test->format];

    /* An older reader is also spared later maths that no feature bit announces: it could not know to refuse.
     */
    return edition && test->edition > edition && (cf_is_container_op(test->op) || test->may_refuse);
}

bool cf_is_later_answer(const cf_implementation *implementation, const cf_trial *trial, bool is_refusal)
{
    const cf_case *const test = trial->test;
    /* A release between two editions passes for the older, but may refuse for the newer's reasons. */
    const cf_edition *const later =
        is_refusal ? cf_newest_edition(test->format) : implementation->editions[test->format];

    if (!cf_is_container_op(test->op) || test->is_huge || later <= test->edition)
        return false;

    const cf_report *const then = cf_trial_parse(trial, test->edition, CF_DEPTH_VERIFY);
    const cf_report *const now = cf_trial_parse(trial, later, CF_DEPTH_VERIFY);
    return memcmp(then->raised, now->raised, sizeof now->raised) != 0 &&
           (is_refusal ? cf_report_readers(now) != CF_READERS_ACCEPT
                       : cf_report_readers(now) != CF_READERS_REJECT);
}
