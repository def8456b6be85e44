/* Linked into conform: FAULT="kill 3" or "full 3" strikes at the third write or sync; a write gets half way.
 * Each call is logged on stderr, as E for the envelope, W for another write, and S for a sync. */
#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker chooses these names */
ssize_t __real_pwrite(int fd, const void *bytes, size_t size, off_t offset);
ssize_t __wrap_pwrite(int fd, const void *bytes, size_t size, off_t offset);
int __wrap_fsync(int fd);
int __real_flock(int fd, int operation);
int __wrap_flock(int fd, int operation);

static bool is_due(char call)
{
    static long calls;
    const char *const fault = getenv("FAULT");

    fputc(call, stderr);
    return fault && ++calls >= strtol(fault + sizeof "kill", NULL, 10);
}

static int strike(void)
{
    const char *const fault = getenv("FAULT");

    if (fault && *fault == 'k')
        raise(SIGKILL);
    errno = ENOSPC;
    return -1;
}

/* The envelope lies in one sector, so it is written whole or not at all. */
ssize_t __wrap_pwrite(int fd, const void *bytes, size_t size, off_t offset)
{
    if (!is_due(offset == 0 ? 'E' : 'W'))
        return __real_pwrite(fd, bytes, size, offset);
    __real_pwrite(fd, bytes, offset == 0 ? 0 : size / 2, offset);
    return strike();
}

int __wrap_fsync(int fd)
{
    return is_due('S') ? strike() : fdatasync(fd);
}

/* MEANWHILE is a shell command that runs after the file has been read, and before it is locked. */
int __wrap_flock(int fd, int operation)
{
    const char *const command = getenv("MEANWHILE");

    if (command && system(command) != 0) /* NOLINT(cert-env33-c) */
        abort();
    return __real_flock(fd, operation);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
