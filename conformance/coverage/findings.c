#include "conformance/coverage/findings.h"

#include "conformance/run/judge.h"
#include "validator/check.h"
#include "validator/key.h"

bool cf_case_is_checkable(const cf_case *test)
{
    for (size_t i = 0; i < test->clause_count; i++)
        if (cf_clauses[test->clauses[i]].severity != CF_SILENT)
            return true;
    return false;
}

const cf_report *cf_case_findings(cf_trial *trial)
{
    const char *const pinned = cf_json_text(trial->request, "key");
    uint8_t key[CF_ED25519_KEY_SIZE];

    if (pinned)
        cf_public_key_read(trial->scope, pinned, key);

    const cf_check_options options = {.ops = trial->ops,
                                      .is_alone = cf_is_container_op(trial->test->op),
                                      .source = cf_json_text(trial->request, "source"),
                                      .base = cf_json_text(trial->request, "base"),
                                      .key = pinned ? key : NULL};
    const cf_verdict verdict = cf_check_file(trial->scope, trial->file, &options);

    /* `check` goes by content, so it cannot say which format's magic a file lacks. */
    if (verdict.report->raised[FILE_FORMAT])
        cf_container_read(trial->scope, verdict.report, trial->test->format, verdict.container->bytes,
                          &(cf_reading){.ops = trial->ops, .depth = CF_DEPTH_VERIFY});
    return verdict.report;
}
