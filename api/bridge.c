#include "api/bridge.h"

#include "base/version.h"
#include "kernels/fork.h"

#include <stdio.h>
#include <stdlib.h>

_Static_assert((int)CF_NO_MEMORY == CONFORM_NO_MEMORY && (int)CF_ERROR == CONFORM_ERROR,
               "the public enumerations mirror ours");

const char *conform_version(void)
{
    return CF_VERSION;
}

void *cf_api_give(cf_span bytes)
{
    uint8_t *const copy = malloc(bytes.size + 1);

    if (!copy)
        cf_fail_memory();
    if (bytes.size > 0)
        memcpy(copy, bytes.data, bytes.size);
    copy[bytes.size] = '\0';
    return copy;
}

void conform_free(void *memory)
{
    free(memory);
}

void cf_api_name_clause(conform_error *error, const cf_report *report)
{
    if (!error || !report || report->totals[CF_ERROR] == 0)
        return;

    const cf_clause *const clause = &cf_clauses[cf_report_worst(report)->clause];
    error->clause = clause->id;
    error->error_class = *clause->error_class ? clause->error_class : NULL;
}

static void make_scope(cf_scope *unused, void *result)
{
    (void)unused;
    ((cf_api_result *)result)->scope = cf_scope_new(NULL);
}

conform_status cf_api_call(cf_job *job, void *arg, cf_api_result *result, conform_error *error)
{
    cf_error failure;

    cf_threads_allow_fork();
    if (!result || cf_try(&failure, make_scope, result) == CF_OK)
        cf_try(&failure, job, arg);
    if (error) {
        *error = (conform_error){0};
        snprintf(error->message, sizeof error->message, "%s", failure.message);
    }
    if (result && failure.status == CF_INVALID)
        cf_api_name_clause(error, result->report);
    if (result && failure.status != CF_OK)
        cf_scope_free(result->scope);
    return (conform_status)failure.status;
}
