#include "base/error.h"

#include "base/scope.h"

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    jmp_buf target;
    cf_error *error;
} handler;

static _Thread_local handler *innermost;

cf_status cf_try(cf_error *error, cf_job *job, void *arg)
{
    handler *const outer = innermost;
    handler here = {.error = error};
    cf_scope *volatile scope = NULL;

    error->status = CF_OK;
    error->message[0] = '\0';
    innermost = &here;
    if (setjmp(here.target) == 0) {
        scope = cf_scope_new(NULL);
        job(scope, arg);
    }
    innermost = outer;
    cf_scope_free(scope);
    return error->status;
}

cf_status cf_try_input(cf_error *error, cf_job *job, void *arg)
{
    if (cf_try(error, job, arg) > CF_UNSUPPORTED)
        cf_rethrow(error);
    return error->status;
}

void cf_rethrow(const cf_error *error)
{
    if (!innermost)
        abort();
    *innermost->error = *error;
    longjmp(innermost->target, 1);
}

void cf_fail(cf_status status, const char *format, ...)
{
    cf_error error = {.status = status};
    va_list args;

    va_start(args, format);
    vsnprintf(error.message, sizeof error.message, format, args);
    va_end(args);
    cf_rethrow(&error);
}

void cf_fail_errno(const char *action, const char *path)
{
    cf_fail(errno == ENOMEM ? CF_NO_MEMORY : CF_IO, "cannot %s %s: %s", action, path, strerror(errno));
}

void cf_fail_memory(void)
{
    cf_fail(CF_NO_MEMORY, "out of memory");
}
