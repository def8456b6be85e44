#include "conformance/runner/driver/watchdog.h"

#include "base/file.h"
#include "base/text.h"
#include "conformance/runner/driver/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_ROUNDS = 100, NAP_US = 10000 };

typedef struct {
    const cf_watchdog *watchdog;
    bool has_found;
} hunt;

/* A process may leave its session, or clear its environment, and is found unless it does both. */
static void kill_if_ours(pid_t pid, void *arg)
{
    hunt *const round = arg;
    const pid_t session = getsid(pid);
    bool is_ours = cf_process_has_variable(pid, round->watchdog->mark);

    for (size_t i = 0; session > 0 && i < round->watchdog->count; i++)
        is_ours |= round->watchdog->sessions[i] == session;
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
        hunt round = {watchdog, false};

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
    munmap(watchdog->sessions, watchdog->count * sizeof(pid_t));
    unsetenv(watchdog->mark);
}

cf_watchdog *cf_watchdog_start(cf_scope *scope, const char *folder, size_t session_count)
{
    cf_watchdog *const watchdog = CF_NEW(scope, cf_watchdog, 1);
    int ends[2];

    /* The name is this run's alone, so a run within a run bears both marks. */
    watchdog->mark = cf_sprintf(scope, "CONFORM_RUN_%d_%s", (int)getpid(), strrchr(folder, '-') + 1);
    watchdog->count = session_count;
    watchdog->sessions =
        mmap(NULL, session_count * sizeof(pid_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (watchdog->sessions == MAP_FAILED || pipe2(ends, O_CLOEXEC) != 0)
        cf_fail_errno("start", "the watchdog");
    watchdog->lifeline = ends[1];
    watchdog->pid = fork();
    if (watchdog->pid == 0)
        watch(watchdog, ends[0], folder);
    close(ends[0]);
    cf_defer(scope, dismiss, watchdog);
    if (watchdog->pid < 0 || setenv(watchdog->mark, "1", true) != 0)
        cf_fail_errno("start", "the watchdog");
    return watchdog;
}
