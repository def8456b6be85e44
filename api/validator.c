#include "api/bridge.h"
#include "base/text.h"
#include "kernels/ops.h"
#include "validator/check.h"

#include <stdio.h>

struct conform_report {
    cf_scope *scope;
    conform_finding *findings;
    size_t count;
};

typedef struct {
    const char *path;
    unsigned flags;
    cf_api_result result;
    conform_report *report;
    const char *first_error; /* or NULL */
} checking;

static conform_finding public_finding(const cf_finding *finding)
{
    const cf_clause *const clause = &cf_clauses[finding->clause];

    return (conform_finding){.severity = (conform_severity)clause->severity,
                             .clause = clause->id,
                             .section = clause->section,
                             .error_class = *clause->error_class ? clause->error_class : NULL,
                             .tensor = finding->place.tensor,
                             .path = finding->path,
                             .offset = finding->place.offset,
                             .message = finding->message};
}

static void check(cf_scope *unused, void *arg)
{
    checking *const job = arg;
    cf_scope *const scope = job->result.scope;
    const cf_ops ops = cf_fast_ops(0);
    const cf_check_options options = {.ops = &ops, .is_alone = job->flags & CONFORM_ALONE};

    (void)unused;
    if (!job->path)
        cf_fail(CF_USAGE, "the path is NULL");

    const cf_report *const found = cf_check_file(scope, cf_sprintf(scope, "%s", job->path), &options).report;
    conform_report *const report = CF_NEW(scope, conform_report, 1);
    *report =
        (conform_report){scope, CF_NEW(scope, conform_finding, found->finding_count), found->finding_count};
    for (size_t i = 0; i < report->count; i++)
        report->findings[i] = public_finding(&found->findings[i]);
    if (found->totals[CF_ERROR] > 0)
        job->first_error = cf_finding_text(scope, cf_report_worst(found));
    job->result.report = found;
    job->report = report;
}

conform_status conform_check(const char *path, unsigned flags, conform_report **report, conform_error *error)
{
    checking job = {.path = path, .flags = flags};
    const conform_status status = cf_api_call(check, &job, &job.result, error);

    *report = job.report;
    if (!job.first_error)
        return status;
    cf_api_name_clause(error, job.result.report);
    if (error)
        snprintf(error->message, sizeof error->message, "%s", job.first_error);
    return CONFORM_INVALID;
}

const conform_finding *conform_findings(const conform_report *report, size_t *count)
{
    *count = report->count;
    return report->findings;
}

void conform_report_free(conform_report *report)
{
    if (report)
        cf_scope_free(report->scope);
}
