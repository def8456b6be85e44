/* Makes sure that nothing outlasts a run of other people's programs: no process and no temporary file. */
#ifndef CF_CONFORMANCE_RUNNER_DRIVER_SUPERVISOR_H
#define CF_CONFORMANCE_RUNNER_DRIVER_SUPERVISOR_H

#include "base/scope.h"

#include <stdbool.h>
#include <sys/types.h>

enum { CF_MAX_JOBS = 256 };

/* One at a time. Gives the absolute path of a temporary folder. When the scope ends, every descendant is
 * killed and the folder is removed. Ctrl-C and its like are put off until then, and then end this process.
 * If it is killed outright, a watchdog does the same. */
const char *cf_supervise(cf_scope *scope);

bool cf_is_interrupted(void);
/* Fails the job after Ctrl-C, so that it unwinds. */
void cf_require_uninterrupted(void);

/* Starts argv, without a shell, in a session of its own, on these three descriptors. Gives 0 or an errno. */
int cf_child_start(char *const *argv, const int streams[3], pid_t *child);
/* Kills the child and its process group, and gives its status as waitpid does. */
int cf_child_end(pid_t child);
/* Now and then, kills what ended children have left behind. Cheap enough to call for each request. */
void cf_sweep_strays(void);

#endif
