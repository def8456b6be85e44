#include "conformance/suite/operation.h"

#include "base/file.h"
#include "conformance/formats/format.h"
#include "conformance/suite/case.h"

const cf_operation *const cf_operations[] = {
#define CF_ITEM(name) &cf_operation_##name,
#include "operations.inc"
#undef CF_ITEM
    NULL};

const cf_operation *cf_operation_find(const char *name)
{
    const cf_operation *const *op = cf_operations;

    while (*op && strcmp((*op)->name, name) != 0)
        op++;
    return *op;
}

void cf_export_served(cf_trial *trial, cJSON *entry)
{
    trial->test->op->serve(trial->scope, trial->ops, trial->request, cf_json_put_object(entry, "expected"));
}

const char *cf_request_text(const cJSON *request, const char *key)
{
    const char *const text = cf_json_text(request, key);

    if (!text)
        cf_fail(CF_USAGE, "the request has no string \"%s\"", key);
    return text;
}

static cf_format requested_format(const cJSON *request)
{
    const char *const name = cf_json_text(request, "format");
    const cf_format format = name ? cf_format_named(name) : CF_NO_FORMAT;

    if (name && format == CF_NO_FORMAT)
        cf_fail(CF_UNSUPPORTED, "the format \"%s\" is not one that the suite tests", name);
    return format;
}

cf_container *cf_request_container(cf_scope *scope, const cf_ops *ops, const cJSON *request, cJSON *reply,
                                   cf_depth depth)
{
    cf_report *const report = cf_report_new(scope, cf_request_text(request, "file"));
    cf_container *const container =
        cf_container_read(scope, report, requested_format(request), cf_file_map(scope, report->path),
                          &(cf_reading){.ops = ops, .depth = depth});
    const cf_finding *const worst = cf_report_worst(report);

    if (!container->is_accepted && *cf_clauses[worst->clause].error_class)
        cf_json_put_text(reply, "class", cf_clauses[worst->clause].error_class);
    cf_report_require_clean(report);
    return container;
}
