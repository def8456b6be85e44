/* A process that cleans up after us if we die without the chance to, as by SIGKILL. */
#ifndef CF_CONFORMANCE_RUNNER_DRIVER_WATCHDOG_H
#define CF_CONFORMANCE_RUNNER_DRIVER_WATCHDOG_H

#include "base/scope.h"

#include <sys/types.h>

typedef struct {
    pid_t pid;
    int lifeline;    /* a pipe that closes when we die */
    pid_t *sessions; /* shared with it, and for the caller to fill; 0 is none */
    size_t count;
    const char *mark; /* the name of a variable that all our descendants inherit */
} cf_watchdog;

/* If we die before the scope ends, it kills those sessions and whatever bears the mark, and removes the
 * folder, which must come from cf_folder_temporary. */
cf_watchdog *cf_watchdog_start(cf_scope *scope, const char *folder, size_t session_count);

#endif
