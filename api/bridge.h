/* Turns our unwinding failures into the statuses of the public interface. */
#ifndef CF_API_BRIDGE_H
#define CF_API_BRIDGE_H

#include "api/conform.h"
#include "reference/report.h"

/* What a call makes. It lives in a scope that outlasts the call, and is freed here if the job fails. */
typedef struct {
    cf_scope *scope;
    const cf_report *report; /* once there is one: where a failure's clause comes from */
} cf_api_result;

/* result may be NULL. Otherwise its scope is made before the job starts. */
conform_status cf_api_call(cf_job *job, void *arg, cf_api_result *result, conform_error *error);
/* A copy that ends with a NUL, for the caller to pass to conform_free. Nothing may fail after it. */
void *cf_api_give(cf_span bytes);
/* Fills error, which may be NULL, from the report's first error. */
void cf_api_name_clause(conform_error *error, const cf_report *report);

#endif
