/* Talks to an implementation, in file mode or adapter mode, and outlives whatever it does. */
#ifndef CF_CONFORMANCE_TALK_IMPLEMENTATION_H
#define CF_CONFORMANCE_TALK_IMPLEMENTATION_H

#include "conformance/case.h"
#include "conformance/talk/supervisor.h"

enum { CF_EXIT_STATUSES = 256 };

typedef struct {
    char *const *argv; /* ends with NULL */
    bool is_adapter;
    cf_format format; /* the only one to try, or CF_NO_FORMAT */
    double timeout;   /* in seconds */
    size_t jobs;      /* how many of its processes may run at once */
    /* File mode only. */
    const cf_operation *op; /* open or verify: what the command does */
    bool rejects_with[CF_EXIT_STATUSES];
} cf_command;

typedef struct {
    cf_command command;
    const char *folder; /* temporary: make each request's own folder in it */
    const char *name, *version;
    cf_arithmetic arithmetic;
    bool reads[CF_CMF + 1];
    const char *why_not_read[CF_CMF + 1]; /* NULL if it is read, or was not to be tried */
    const cJSON *ops;                     /* an adapter's own list */
    struct cf_pool *pool;
} cf_implementation;

extern const char *const cf_arithmetic_names[CF_ARITHMETIC_INT8 + 1];

/* Greets an adapter, or tries a command on a plain file of each format. Fails, with the program's own
 * output, if it reads none. The scope's end leaves nothing behind: see cf_supervise. */
cf_implementation *cf_implementation_start(cf_scope *scope, const cf_suite *suite, const cf_command *command);
bool cf_implementation_has(const cf_implementation *implementation, const cf_operation *op);

typedef struct {
    const cJSON *request; /* "op", "format", "file" and the arguments, without "id" */
    double timeout;
    bool needs_fresh_process;
    double seconds;       /* set to how long the answer took, without the wait for a process */
    const cJSON *earlier; /* see cf_trial; any whose operation or format the adapter lacks is left out */
} cf_question;

/* From any thread; it waits while `jobs` others are asking. An adapter is restarted after a crash or a
 * time-out. Fails only after Ctrl-C, or if the program can no longer be started. */
cf_reply cf_implementation_ask(cf_scope *scope, cf_implementation *implementation, cf_question *question);

/* Quoted for a shell. With a file: the command as file mode would run it on that. */
char *cf_command_text(cf_scope *scope, const cf_command *command, const char *file);

#endif
