/* A running program and its three pipes. Nothing that it does can block us past its time. */
#ifndef CF_CONFORMANCE_RUNNER_DRIVER_PROCESS_H
#define CF_CONFORMANCE_RUNNER_DRIVER_PROCESS_H

#include "conformance/runner/driver/transcript.h"
#include "conformance/suite/reply.h"

#include <sys/types.h>

typedef struct {
    pid_t pid;    /* 0 once it has ended */
    int status;   /* then, as waitpid gives it */
    int pipes[3]; /* our ends, by the program's descriptor; -1 once closed */
    cf_span unsent;
    uint64_t memory_cap; /* in bytes; 0 for none */
    bool is_over_cap;    /* and was killed for it */
    double last_weighed;
    double time_left, last_looked;
    cf_transcript errors;     /* its stderr */
    cf_transcript transcript; /* whatever the caller puts here of its stdout */
    size_t reads_after_end;
    uint8_t chunk[65536];
} cf_process;

typedef enum { CF_PROCESS_WROTE, CF_PROCESS_ENDED, CF_PROCESS_IS_LATE } cf_process_event;

/* Needs cf_supervise. Fails if argv cannot be started. The end of the scope kills it. */
cf_process *cf_process_start(cf_scope *scope, char *const *argv, uint64_t memory_cap);
void cf_process_close_input(cf_process *process);

/* Gives it so long from now. Time in which we ourselves stand still, as after Ctrl-Z, is not counted. */
void cf_process_allow(cf_process *process, double seconds);
/* Sends what is unsent and takes in stderr, until stdout has bytes (valid until the next call), the program
 * has ended, or its time is up. Ctrl-C ends its time. */
cf_process_event cf_process_wait(cf_process *process, cf_span *output);

/* The reply of a program that ended or was late, if that is a crash or a time-out. */
cf_reply cf_process_failure(cf_scope *scope, const cf_process *process, double timeout);
/* Adds what was printed since the last call to the reply. A sanitizer's report makes that a crash. */
void cf_process_annotate(cf_scope *scope, cf_process *process, cf_reply *reply);

#endif
