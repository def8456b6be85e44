#include "conformance/runner/driver/watchdog.h"

#include "base/file.h"
#include "base/text.h"
#include "conformance/runner/driver/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_ROUNDS = 100, NAP_US = 10000 };

typedef struct {
    const cf_watchdog *watchdog;
    bool has_found;
} search;

/* A process may clear its environment, and a run within a run replaces the limit. */
static void kill_if_ours(pid_t pid, void *arg)
{
    search *const round = arg;
    struct rlimit locks;
    const bool is_ours =
        cf_process_has_variable(pid, round->watchdog->variable) ||
        (prlimit(pid, RLIMIT_LOCKS, NULL, &locks) == 0 && locks.rlim_cur == round->watchdog->limit);

    /* A zombie, which has no memory, counts as gone: no signal can do more to it. */
    if (is_ours && kill(pid, SIGKILL) == 0)
        round->has_found |= cf_process_bytes(pid, "status", (const char *[]){"VmSize:", NULL}) > 0;
}

static _Noreturn void watch(const cf_watchdog *watchdog, int lifeline, const char *folder)
{
    char byte;

    /* The watchdog must survive a kill aimed at the runner's group, session or name. */
    setsid();
    prctl(PR_SET_NAME, "cf-watchdog");
    close(watchdog->lifeline);
    while (read(lifeline, &byte, 1) < 0 && errno == EINTR)
        continue;
    /* What forks during one round is found in the next. */
    for (int rounds = 0, quiet_rounds = 0; rounds < MAX_ROUNDS && quiet_rounds < 2; rounds++) {
        search round = {watchdog, false};

        cf_each_process(kill_if_ours, &round);
        quiet_rounds = round.has_found ? 0 : quiet_rounds + 1;
        usleep(NAP_US);
    }
    cf_folder_remove(folder);
    _exit(0);
}

static void dismiss(void *arg)
{
    const cf_watchdog *const watchdog = arg;

    if (watchdog->pid > 0 && kill(watchdog->pid, SIGKILL) == 0)
        waitpid(watchdog->pid, NULL, 0);
    close(watchdog->lifeline);
    setrlimit(RLIMIT_LOCKS, &watchdog->old_limit);
    unsetenv(watchdog->variable);
}

cf_watchdog *cf_watchdog_start(cf_scope *scope, const char *folder)
{
    cf_watchdog *const watchdog = CF_NEW(scope, cf_watchdog, 1);
    const char *const unique = strrchr(folder, '-') + 1; /* six letters and digits */
    int ends[2];

    /* The name is this run's alone, so a run within a run has both variables. */
    watchdog->variable = cf_sprintf(scope, "CONFORM_RUN_%d_%s", (int)getpid(), unique);
    watchdog->limit = (rlim_t)getpid() << 32 | strtoul(unique, NULL, 36);
    if (getrlimit(RLIMIT_LOCKS, &watchdog->old_limit) != 0 || pipe2(ends, O_CLOEXEC) != 0)
        cf_fail_errno("start", "the watchdog");
    watchdog->lifeline = ends[1];
    watchdog->pid = fork();
    if (watchdog->pid == 0)
        watch(watchdog, ends[0], folder);
    close(ends[0]);
    cf_defer(scope, dismiss, watchdog);
    if (watchdog->pid < 0 || setenv(watchdog->variable, "1", true) != 0)
        cf_fail_errno("start", "the watchdog");
    setrlimit(RLIMIT_LOCKS, &(struct rlimit){watchdog->limit, watchdog->old_limit.rlim_max});
    return watchdog;
}
