#include "conformance/runner/driver/process.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "conformance/runner/driver/memory.h"
#include "conformance/runner/driver/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

/* Enough to empty the largest pipe. What comes after that is from a process that is still writing. */
enum { READS_TO_DRAIN = 16 };
/* A grandchild may hold the pipes open, so the program's end is looked for between naps that grow. They are
 * short just after a pipe has closed, which is the usual sign. */
enum { SHORTEST_NAP_NS = 25000, FIRST_NAP_NS = 5000000, LONGEST_NAP_NS = 20000000 };
/* Most programs in file mode have ended by then, and are never weighed. */
static const double weighing_interval = 0.1;
/* Far longer than a nap. Past it we were not running, and the answer may have been waiting all along. */
static const double longest_counted_gap = 0.25;

static void close_pipe(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static void stop(void *arg)
{
    cf_process *const process = arg;

    if (process->pid)
        cf_child_end(process->pid);
    for (int fd = 0; fd < 3; fd++)
        close_pipe(&process->pipes[fd]);
}

static _Noreturn void fail_to_start(const char *program, int error)
{
    if (error == ENOENT && !strchr(program, '/') && cf_path_exists(program))
        cf_fail(CF_IO, "cannot start %s: it is not on PATH; did you mean ./%s?", program, program);
    cf_fail(CF_IO, "cannot start %s: %s%s", program, strerror(error),
            error == ENOENT && strchr(program, ' ')      ? " (no shell is used: give each argument as a word)"
            : error == ENOENT && cf_path_exists(program) ? " (is the interpreter on its #! line missing?)"
                                                         : "");
}

cf_process *cf_process_start(cf_scope *scope, char *const *argv, uint64_t memory_cap)
{
    cf_process *const process = CF_NEW(scope, cf_process, 1);
    int theirs[3] = {-1, -1, -1};
    int error = 0;
    pid_t pid;

    process->memory_cap = memory_cap;
    process->last_weighed = cf_seconds();
    memcpy(process->pipes, theirs, sizeof theirs);
    cf_defer(scope, stop, process);
    for (int fd = 0, ends[2]; fd < 3 && !error; fd++) {
        if (pipe2(ends, O_CLOEXEC) != 0) {
            error = errno;
            break;
        }
        theirs[fd] = ends[fd != STDIN_FILENO];
        process->pipes[fd] = ends[fd == STDIN_FILENO];
        fcntl(process->pipes[fd], F_SETFL, O_NONBLOCK);
    }
    if (!error && (error = cf_child_start(argv, theirs, &pid)) == 0)
        process->pid = pid;
    for (int fd = 0; fd < 3; fd++)
        close_pipe(&theirs[fd]);
    if (error)
        fail_to_start(argv[0], error);
    return process;
}

void cf_process_close_input(cf_process *process)
{
    process->unsent.size = 0;
    close_pipe(&process->pipes[STDIN_FILENO]);
}

static void send_some(cf_process *process)
{
    const ssize_t size = write(process->pipes[STDIN_FILENO], process->unsent.data, process->unsent.size);

    if (size >= 0)
        process->unsent = cf_slice(process->unsent, (size_t)size, process->unsent.size - (size_t)size);
    else if (errno != EAGAIN)
        cf_process_close_input(process);
}

/* Empty if nothing is waiting. */
static cf_span read_some(cf_process *process, int fd)
{
    const ssize_t size =
        process->pipes[fd] < 0 ? 0 : read(process->pipes[fd], process->chunk, sizeof process->chunk);

    if (size == 0)
        close_pipe(&process->pipes[fd]);
    return (cf_span){process->chunk, size < 0 ? 0 : (size_t)size};
}

static void drain_errors(cf_process *process)
{
    cf_span bytes;

    for (int i = 0; i < READS_TO_DRAIN && (bytes = read_some(process, STDERR_FILENO)).size > 0; i++)
        cf_transcript_add(&process->errors, bytes);
}

static bool outgrew_cap(cf_process *process)
{
    if (!process->memory_cap || cf_seconds() - process->last_weighed < weighing_interval)
        return false;
    process->is_over_cap = cf_session_exceeds(process->pid, process->memory_cap);
    process->last_weighed = cf_seconds();
    return process->is_over_cap;
}

/* It is not reaped until its group has been killed, so that its id cannot pass to another process. */
static void notice_end(cf_process *process)
{
    siginfo_t info = {0};

    if ((waitid(P_PID, (id_t)process->pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid != 0) ||
        outgrew_cap(process)) {
        process->status = cf_child_end(process->pid);
        process->pid = 0;
    }
}

void cf_process_allow(cf_process *process, double seconds)
{
    process->time_left = seconds;
    process->last_looked = cf_seconds();
}

static bool is_late(cf_process *process)
{
    const double gap = cf_seconds() - process->last_looked;

    cf_process_allow(process, process->time_left - fmin(gap, longest_counted_gap));
    return process->time_left <= 0;
}

cf_process_event cf_process_wait(cf_process *process, cf_span *output)
{
    for (long nap = FIRST_NAP_NS; process->pid; nap = (long)cf_min(2 * nap, LONGEST_NAP_NS)) {
        struct pollfd polled[] = {
            {.fd = process->unsent.size ? process->pipes[STDIN_FILENO] : -1, .events = POLLOUT},
            {.fd = process->pipes[STDOUT_FILENO], .events = POLLIN},
            {.fd = process->pipes[STDERR_FILENO], .events = POLLIN},
        };

        if (cf_is_interrupted() || is_late(process))
            return CF_PROCESS_IS_LATE;
        ppoll(polled, CF_COUNT(polled), &(struct timespec){.tv_nsec = nap}, NULL);
        if ((polled[STDOUT_FILENO].revents | polled[STDERR_FILENO].revents) & POLLHUP)
            nap = SHORTEST_NAP_NS;
        if (polled[STDIN_FILENO].revents)
            send_some(process);
        if (polled[STDERR_FILENO].revents)
            drain_errors(process);
        notice_end(process);
        if (polled[STDOUT_FILENO].revents && (*output = read_some(process, STDOUT_FILENO)).size > 0)
            return CF_PROCESS_WROTE;
    }
    if (process->reads_after_end++ < READS_TO_DRAIN && (*output = read_some(process, STDOUT_FILENO)).size > 0)
        return CF_PROCESS_WROTE;
    return CF_PROCESS_ENDED;
}

cf_reply cf_process_failure(cf_scope *scope, const cf_process *process, double timeout)
{
    const int status = process->status;

    cf_require_uninterrupted();
    if (process->pid)
        return (cf_reply){.status = CF_REPLY_TIMEOUT,
                          .summary = cf_sprintf(scope, "no answer within %.3g s", timeout)};
    if (process->is_over_cap)
        return (cf_reply){.status = CF_REPLY_CRASH,
                          .summary =
                              cf_sprintf(scope, "stopped for using more than %s of memory (see --memory)",
                                         cf_size_text(scope, process->memory_cap))};
    return (cf_reply){.status = CF_REPLY_CRASH,
                      .summary = WIFSIGNALED(status)
                                     ? cf_sprintf(scope, "killed by signal %d (%s)", WTERMSIG(status),
                                                  strsignal(WTERMSIG(status)))
                                     : cf_sprintf(scope, "ended with exit status %d", WEXITSTATUS(status))};
}

void cf_process_annotate(cf_scope *scope, cf_process *process, cf_reply *reply)
{
    cf_transcript *const transcripts[] = {&process->transcript, &process->errors};
    const char *printed = "";

    drain_errors(process);
    for (size_t i = 0; i < CF_COUNT(transcripts); i++) {
        const char *const text = cf_transcript_text(scope, transcripts[i]);

        printed = cf_sprintf(scope, "%s%s%s", printed, *printed && *text ? "\n" : "", text);
        reply->has_traceback |= transcripts[i]->has_traceback;
        if (transcripts[i]->has_sanitizer_report)
            *reply = (cf_reply){.status = CF_REPLY_CRASH, .summary = "a sanitizer reported an error"};
        *transcripts[i] = (cf_transcript){0};
    }
    if (!reply->message || !*reply->message)
        reply->message = printed;
}
