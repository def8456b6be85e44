#include "conformance/runner/editions.h"

#include "base/file.h"
#include "conformance/runner/judge.h"

bool cf_is_newer_than_reader(const cf_implementation *implementation, const cf_case *test)
{
    const cf_edition *const edition = implementation->editions[test->format];

    /* An older reader is also spared later maths that no feature bit announces: it could not know to refuse.
     */
    return edition && test->edition > edition && (cf_is_container_op(test->op) || test->may_refuse);
}

static const cf_report *findings_by(const cf_trial *trial, const cf_edition *edition)
{
    cf_report *const report = cf_report_new(trial->scope, trial->file);
    cf_reading reading = {.ops = trial->ops, .depth = CF_DEPTH_VERIFY};

    reading.editions[trial->test->format] = edition;
    cf_container_read(trial->scope, report, trial->test->format, cf_file_map(trial->scope, trial->file),
                      &reading);
    return report;
}

bool cf_is_later_answer(const cf_implementation *implementation, const cf_trial *trial, bool is_refusal)
{
    const cf_case *const test = trial->test;
    /* A release between two editions passes for the older, but may refuse for the newer's reasons. */
    const cf_edition *const later =
        is_refusal ? cf_newest_edition(test->format) : implementation->editions[test->format];

    if (!cf_is_container_op(test->op) || test->is_huge || later <= test->edition)
        return false;

    const cf_report *const then = findings_by(trial, test->edition);
    const cf_report *const now = findings_by(trial, later);
    return memcmp(then->raised, now->raised, sizeof now->raised) != 0 &&
           (is_refusal ? cf_report_readers(now) != CF_READERS_ACCEPT
                       : cf_report_readers(now) != CF_READERS_REJECT);
}
