#include "conformance/runner/driver/supervisor.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "conformance/runner/driver/procfs.h"
#include "conformance/runner/driver/watchdog.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/fs.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* As a subreaper we inherit every orphan, even one that left its process group. Nothing says which child
 * such a stray came from, and it may be a helper of one that is still at work. So children are numbered as
 * they start, and a stray is killed once all that had started when it was first seen have ended. */
typedef struct {
    pid_t pid;
    uint64_t serial;
} process;

enum { MAX_STRAYS = 1024 };
#define NOT_OURS UINT64_MAX /* the serial of a child that we had from the start */
static const double sweep_interval = 0.25;

static const int watched_signals[] = {SIGINT, SIGTERM, SIGQUIT, SIGHUP, SIGPIPE, SIGCHLD};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static process children[CF_MAX_JOBS], strays[MAX_STRAYS];
static size_t child_count, stray_count;
static uint64_t next_serial;
static atomic_int interruption;
static const cf_watchdog *watchdog;

static process *find(process *list, size_t count, pid_t pid)
{
    for (size_t i = 0; i < count; i++)
        if (list[i].pid == pid)
            return &list[i];
    return NULL;
}

static int kill_and_reap(pid_t pid)
{
    const pid_t group = getpgid(pid);
    int status = 0;

    if (group > 1)
        kill(-group, SIGKILL);
    if (kill(pid, SIGKILL) == 0)
        while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
            continue;
    return status;
}

/* What we start is never in our own session. */
static bool is_stray(pid_t pid)
{
    siginfo_t info;

    return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && getsid(pid) != getsid(0) &&
           pid != watchdog->pid && !find(children, child_count, pid) && kill(pid, 0) == 0;
}

typedef struct {
    uint64_t serial, oldest_at_work;
    process kept[MAX_STRAYS];
    size_t kept_count;
    bool any_ended;
} sweeping;

static void sweep_process(pid_t pid, void *arg)
{
    sweeping *const s = arg;

    if (!is_stray(pid))
        return;

    const process *const seen = find(strays, stray_count, pid);
    const process stray = seen ? *seen : (process){pid, s->serial};
    if (stray.serial <= s->oldest_at_work) {
        kill_and_reap(pid);
        s->any_ended = true;
    } else if (waitpid(pid, NULL, WNOHANG) == 0 && s->kept_count < MAX_STRAYS) {
        s->kept[s->kept_count++] = stray;
    }
}

/* Strays that are new get this serial. Gives whether any ended. */
static bool sweep(uint64_t serial)
{
    sweeping s = {.serial = serial, .oldest_at_work = next_serial};

    for (size_t i = 0; i < child_count; i++)
        s.oldest_at_work = cf_min(s.oldest_at_work, children[i].serial);
    cf_each_process(sweep_process, &s);
    memcpy(strays, s.kept, s.kept_count * sizeof *s.kept);
    stray_count = s.kept_count;
    return s.any_ended;
}

void cf_sweep_strays(void)
{
    static double last;

    pthread_mutex_lock(&lock);
    if (cf_seconds() - last >= sweep_interval) {
        sweep(next_serial);
        last = cf_seconds();
    }
    pthread_mutex_unlock(&lock);
}

int cf_child_start(char *const *argv, const int streams[3], pid_t *child)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none, all;

    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    posix_spawn_file_actions_init(&actions);
    for (int fd = 0; fd < 3; fd++)
        posix_spawn_file_actions_adddup2(&actions, streams[fd], fd);

    pthread_mutex_lock(&lock);
    const int error = child_count == CF_MAX_JOBS
                          ? EAGAIN
                          : posix_spawnp(child, argv[0], &actions, &attributes, argv, environ);
    if (error == 0)
        children[child_count++] = (process){*child, next_serial++};
    pthread_mutex_unlock(&lock);

    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return error;
}

int cf_child_end(pid_t child)
{
    const int status = kill_and_reap(child);

    pthread_mutex_lock(&lock);
    process *const entry = find(children, child_count, child);
    if (entry)
        *entry = children[--child_count];
    pthread_mutex_unlock(&lock);
    return status;
}

bool cf_is_interrupted(void)
{
    return interruption != 0;
}

void cf_require_uninterrupted(void)
{
    if (cf_is_interrupted())
        cf_fail(CF_IO, "interrupted");
}

static void note_interruption(int signal_number)
{
    interruption = signal_number;
}

static void watch_signals(struct sigaction *before)
{
    for (size_t i = 0; i < CF_COUNT(watched_signals); i++) {
        const int number = watched_signals[i];
        struct sigaction action = {.sa_handler = note_interruption, .sa_flags = SA_RESTART};

        sigaction(number, NULL, &before[i]);
        if (number == SIGPIPE || (number == SIGHUP && before[i].sa_handler == SIG_IGN)) /* under nohup */
            action.sa_handler = SIG_IGN;
        if (number == SIGCHLD) /* if it were ignored, no exit status could be read */
            action.sa_handler = SIG_DFL;
        sigaction(number, &action, NULL);
    }
}

static void restore_signals(void *arg)
{
    const struct sigaction *const before = arg;

    for (size_t i = 0; i < CF_COUNT(watched_signals); i++)
        sigaction(watched_signals[i], &before[i], NULL);
    if (cf_is_interrupted()) {
        fflush(NULL);
        signal(interruption, SIG_DFL);
        raise(interruption);
    }
}

/* Killing a stray makes strays of its children. */
static void kill_all_strays(void *unused)
{
    (void)unused;
    while (sweep(next_serial))
        continue;
    prctl(PR_SET_CHILD_SUBREAPER, 0);
}

/* An implementation that crashes on every case would fill the user's folder with them. */
static void forbid_core_files(void)
{
    struct rlimit limit;

    getrlimit(RLIMIT_CORE, &limit);
    limit.rlim_cur = 0;
    setrlimit(RLIMIT_CORE, &limit);
}

/* A hint that ext4 takes. Without a journal, it searches past every inode that was lately freed near a
 * folder, each time that a file is made there. */
static void spread_subfolders(const char *folder)
{
    const int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int flags;

    if (fd < 0)
        return;
    if (ioctl(fd, FS_IOC_GETFLAGS, &flags) == 0)
        ioctl(fd, FS_IOC_SETFLAGS, &(int){flags | FS_TOPDIR_FL});
    close(fd);
}

const char *cf_supervise(cf_scope *scope)
{
    struct sigaction *const before = CF_NEW(scope, struct sigaction, CF_COUNT(watched_signals));

    watch_signals(before);
    cf_defer(scope, restore_signals, before);

    const char *const nest = cf_folder_nest_temporaries(scope);
    spread_subfolders(nest);

    const char *const folder = cf_folder_temporary(scope);
    spread_subfolders(folder);

    char *const absolute = realpath(folder, CF_NEW(scope, char, PATH_MAX));
    if (!absolute)
        cf_fail_errno("resolve", folder);
    if (cf_utf8_prefix(cf_span_of(absolute)) < strlen(absolute)) /* requests are JSON, and hold paths */
        cf_fail(CF_USAGE, "the path of the temporary folder, %s, is not UTF-8: set TMPDIR to another",
                cf_path_folder(scope, cf_path_folder(scope, absolute)));

    watchdog = cf_watchdog_start(scope, nest);
    forbid_core_files();
    sweep(NOT_OURS);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    cf_defer(scope, kill_all_strays, NULL);
    return absolute;
}
