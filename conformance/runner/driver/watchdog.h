/* A process that cleans up after us if we die without the chance to, as by SIGKILL. */
#ifndef CF_CONFORMANCE_RUNNER_DRIVER_WATCHDOG_H
#define CF_CONFORMANCE_RUNNER_DRIVER_WATCHDOG_H

#include "base/scope.h"

#include <sys/resource.h>
#include <sys/types.h>

typedef struct {
    pid_t pid;
    int lifeline; /* a pipe that closes when we die */
    /* Two marks that our descendants bear from birth: a variable's name, and a limit on file locks, which
     * Linux keeps but does not enforce. */
    const char *variable;
    rlim_t limit;
    struct rlimit old_limit;
} cf_watchdog;

/* If we die before the scope ends, it kills whatever bears either mark, and removes the
 * folder, which must come from cf_folder_temporary. */
cf_watchdog *cf_watchdog_start(cf_scope *scope, const char *folder);

#endif
