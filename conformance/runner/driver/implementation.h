/* Drives an implementation, in file mode or adapter mode, and outlives whatever it does. */
#ifndef CF_CONFORMANCE_RUNNER_DRIVER_IMPLEMENTATION_H
#define CF_CONFORMANCE_RUNNER_DRIVER_IMPLEMENTATION_H

#include "conformance/runner/driver/supervisor.h"
#include "conformance/runner/snapshot.h"
#include "conformance/suite/case.h"

enum { CF_EXIT_STATUSES = 256 };

typedef struct {
    char *const *argv; /* ends with NULL */
    bool is_adapter;
    cf_format format;     /* the only one to try, or CF_NO_FORMAT */
    const char *edition;  /* that it reads, if the user said so */
    double timeout;       /* in seconds */
    uint64_t memory;      /* the cap on each process with its children, in bytes; 0 for the default */
    size_t jobs;          /* how many of its processes may run at once */
    size_t parallel_jobs; /* takes the place of `jobs` for an adapter that says "parallel", unless it is 0 */
    /* File mode only. */
    const cf_operation *op; /* open or verify: what the command does */
    bool rejects_with[CF_EXIT_STATUSES];
} cf_command;

typedef struct {
    cf_command command;
    const char *folder; /* temporary: make each request's own folder in it */
    const char *name, *version;
    cf_arithmetic arithmetic;
    bool reads[CF_TESTED_FORMATS];
    const char *why_not_read[CF_TESTED_FORMATS];   /* NULL if it is read, or was not to be tried */
    const cf_edition *editions[CF_TESTED_FORMATS]; /* of the formats that it reads */
    const cJSON *ops;                              /* an adapter's own list */
    struct cf_pool *pool;
} cf_implementation;

/* Greets an adapter, or tries a command on the plain file of each format. The scope's end leaves nothing
 * behind: see cf_supervise. */
cf_implementation *cf_implementation_start(cf_scope *scope, const cf_suite *suite, const cf_command *command);
bool cf_implementation_reads_any(const cf_implementation *implementation);
/* Fails, with the program's own output, if it reads no format. */
void cf_require_some_format(cf_scope *scope, const cf_implementation *implementation);
bool cf_implementation_has(const cf_implementation *implementation, const cf_operation *op);

typedef struct {
    const cJSON *request; /* "op", "format", "file" and the arguments, without "id" */
    double timeout;
    bool needs_fresh_process;
    double seconds;       /* set to how long the answer took, without the wait for a process */
    const cJSON *earlier; /* see cf_trial; any whose operation or format the adapter lacks is left out */
    /* If given, each request finds these files in the folder as they were, whatever the last did to them. */
    const cf_snapshot *files;
    const char *folder;
    cf_buffer *sent;     /* if given, each request is added to it, after a comma */
    const char *altered; /* set to the name of one that had to be put back */
} cf_question;

/* From any thread; it waits while `jobs` others are asking. An adapter is restarted after a crash or a
 * time-out. Fails only after Ctrl-C, or if the program can no longer be started. */
cf_reply cf_implementation_ask(cf_scope *scope, cf_implementation *implementation, cf_question *question);

/* Runs one process at a time, and keeps its adapter: for questions that must reach the same process. */
typedef struct cf_worker cf_worker;

/* Waits for a free one, and holds it until the scope ends. */
cf_worker *cf_worker_take(cf_scope *scope, cf_implementation *implementation);
cf_reply cf_worker_ask(cf_scope *scope, cf_implementation *implementation, cf_worker *worker,
                       cf_question *question);
/* A number that only the adapter process which was last asked in this worker has; 0 in file mode. */
uint64_t cf_worker_process(const cf_worker *worker);

/* Quoted for a shell. With a file: the command as file mode would run it on that. */
char *cf_command_text(cf_scope *scope, const cf_command *command, const char *file);

#endif
