#include "api/bridge.h"
#include "base/text.h"
#include "kernels/ops.h"
#include "validator/check.h"

#include <stdio.h>

struct conform_report {
    cf_scope *scope;
    conform_finding *findings;
    size_t count;
    cf_verdict verdict;
};

typedef struct {
    const char *path;
    const char *source;
    unsigned flags;
    cf_api_result result;
    conform_report *report;
    const char *why_not_passed; /* or NULL */
} checking;

static conform_finding public_finding(const cf_verdict *verdict, const cf_finding *finding)
{
    const cf_clause *const clause = &cf_clauses[finding->clause];

    return (conform_finding){.severity = (conform_severity)cf_verdict_severity(verdict, finding->clause),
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
    const cf_check_options options = {.ops = &ops,
                                      .is_strict = job->flags & CONFORM_STRICT,
                                      .is_alone = job->flags & CONFORM_ALONE,
                                      .source = job->source ? cf_sprintf(scope, "%s", job->source) : NULL};

    (void)unused;
    if (!job->path)
        cf_fail(CF_USAGE, "the path is NULL");

    const cf_verdict verdict = cf_check_file(scope, cf_sprintf(scope, "%s", job->path), &options);
    const cf_report *const found = verdict.report;
    conform_report *const report = CF_NEW(scope, conform_report, 1);
    *report = (conform_report){scope, CF_NEW(scope, conform_finding, found->finding_count),
                               found->finding_count, verdict};
    for (size_t i = 0; i < report->count; i++)
        report->findings[i] = public_finding(&verdict, &found->findings[i]);
    if (!verdict.has_passed)
        job->why_not_passed = verdict.has_failed ? cf_finding_text(scope, cf_report_worst(found))
                                                 : "there is no verdict: see the report's notes";
    job->result.report = found;
    job->report = report;
}

conform_status conform_check_against(const char *path, const char *source, unsigned flags,
                                     conform_report **report, conform_error *error)
{
    checking job = {.path = path, .source = source, .flags = flags};
    const conform_status status = cf_api_call(check, &job, &job.result, error);

    *report = job.report;
    if (!job.why_not_passed)
        return status;
    cf_api_name_clause(error, job.result.report);
    if (error)
        snprintf(error->message, sizeof error->message, "%s", job.why_not_passed);
    return job.report->verdict.has_failed ? CONFORM_INVALID : CONFORM_UNSUPPORTED;
}

conform_status conform_check(const char *path, unsigned flags, conform_report **report, conform_error *error)
{
    return conform_check_against(path, NULL, flags, report, error);
}

typedef struct {
    const cf_verdict *verdict;
    char **json;
} describing;

static void describe(cf_scope *scope, void *arg)
{
    const describing *const job = arg;
    cJSON *const entry = cf_json_new_object(scope);

    cf_verdict_describe(job->verdict, entry);
    *job->json = cf_api_give(cf_span_of(cf_json_print(scope, entry)));
}

conform_status conform_report_json(const conform_report *report, char **json, conform_error *error)
{
    *json = NULL;
    return cf_api_call(describe, &(describing){&report->verdict, json}, NULL, error);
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
