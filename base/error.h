/* Failures unwind to the nearest cf_try, which frees everything that the job held (see scope.h). */
#ifndef CF_BASE_ERROR_H
#define CF_BASE_ERROR_H

#define CF_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

typedef enum {
    CF_OK,
    CF_INVALID,     /* the input is at fault; every other failure is "no verdict" */
    CF_UNSUPPORTED, /* the input may be sound, but needs something that we do not implement */
    CF_USAGE,
    CF_IO,
    CF_LIMIT,
    CF_NO_MEMORY,
} cf_status;

typedef struct {
    cf_status status;
    char message[1024]; /* may hold text from a file: escape it for wherever it goes */
} cf_error;

typedef struct cf_scope cf_scope;
typedef void cf_job(cf_scope *scope, void *arg);

/* Runs job in a fresh scope, which is freed however the job ends. */
cf_status cf_try(cf_error *error, cf_job *job, void *arg);

/* The same, but catches only CF_INVALID and CF_UNSUPPORTED: a lack of memory says nothing about the input. */
cf_status cf_try_input(cf_error *error, cf_job *job, void *arg);

/* Needs a cf_try on the same thread, so a parallel loop's body must not fail or allocate without its own. */
_Noreturn void cf_fail(cf_status status, const char *format, ...) CF_PRINTF(2);
/* CF_IO (or CF_NO_MEMORY), worded "cannot ACTION PATH: reason". */
_Noreturn void cf_fail_errno(const char *action, const char *path);
_Noreturn void cf_fail_memory(void);
_Noreturn void cf_rethrow(const cf_error *error);

#endif
