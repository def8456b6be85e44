#include "base/output.h"

#include "base/file.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

enum { WRITEBACK_STEP = 16 << 20 };

struct cf_output {
    cf_buffer *memory;
    cf_scope *scope;
    const char *path;
    char *staging;  /* the name that the file has just before its rename; NULL for a pipe or device */
    bool is_staged; /* whether that name exists */
    int fd;
    uint64_t size, written_back;
};

cf_output *cf_output_memory(cf_buffer *buffer)
{
    cf_output *const out = CF_NEW(buffer->scope, cf_output, 1);

    *out = (cf_output){.memory = buffer, .size = buffer->size};
    return out;
}

static void discard(void *arg)
{
    const cf_output *const out = arg;

    if (out->fd >= 0)
        close(out->fd);
    if (out->is_staged)
        unlink(out->staging);
}

/* A file without a name leaves nothing behind, even if we are killed. Not every file system has them. */
static void open_staging(cf_output *out, mode_t mode)
{
    const char *const folder = cf_path_folder(out->scope, out->path);
    uint8_t unique[8];

    if (getrandom(unique, sizeof unique, 0) < 0)
        cf_fail_errno("name a temporary file for", out->path);
    out->staging = cf_sprintf(out->scope, "%s/.conform-%s", folder,
                              cf_hex(out->scope, (cf_span){unique, sizeof unique}));
    out->fd = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
    if (out->fd < 0 && (errno == EOPNOTSUPP || errno == EISDIR)) {
        out->fd = open(out->staging, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
        out->is_staged = out->fd >= 0;
    }
}

cf_output *cf_output_file(cf_scope *scope, const char *path)
{
    cf_output *const out = CF_NEW(scope, cf_output, 1);
    struct stat old;

    *out = (cf_output){.scope = scope, .path = path, .fd = -1};
    cf_defer(scope, discard, out);
    if (stat(path, &old) != 0) {
        open_staging(out, 0666);
    } else if (!S_ISREG(old.st_mode)) {
        out->fd = open(path, O_WRONLY | O_CLOEXEC);
    } else if (cf_file_is_mapped(&old)) {
        cf_fail(CF_USAGE, "%s is also an input: choose another name for the output", path);
    } else {
        char *const target = realpath(path, NULL); /* replace what a link points at, not the link */

        if (!target)
            cf_fail_errno("write", path);
        cf_defer(scope, free, target);
        out->path = target;
        open_staging(out, old.st_mode & 0777);
    }
    if (out->fd < 0)
        cf_fail_errno("write", path);
    return out;
}

static void write_fully(cf_output *out, uint64_t offset, cf_span bytes)
{
    const bool is_stream = !out->staging && offset == out->size;

    for (size_t done = 0; done < bytes.size;) {
        const ssize_t size =
            is_stream ? write(out->fd, bytes.data + done, bytes.size - done)
                      : pwrite(out->fd, bytes.data + done, bytes.size - done, (off_t)(offset + done));
        if (size < 0 && errno != EINTR)
            cf_fail_errno("write", out->path);
        done += size < 0 ? 0 : (size_t)size;
    }
}

void cf_output_write(cf_output *out, uint64_t offset, cf_span bytes)
{
    if (bytes.size == 0)
        return;
    if (out->memory) {
        cf_output_pad(out, offset + bytes.size);
        memcpy(out->memory->data + offset, bytes.data, bytes.size);
        return;
    }
    write_fully(out, offset, bytes);
    out->size = cf_max(out->size, offset + bytes.size);
    if (bytes.size >= 4096 && out->size - out->written_back >= WRITEBACK_STEP) {
        /* Start the disk now, so that the final sync has little left to wait for. */
        sync_file_range(out->fd, (off_t)out->written_back, 0, SYNC_FILE_RANGE_WRITE);
        out->written_back = out->size;
    }
}

void cf_output_append(cf_output *out, cf_span bytes)
{
    cf_output_write(out, out->size, bytes);
}

void cf_output_pad(cf_output *out, uint64_t size)
{
    if (size <= out->size)
        return;
    if (out->memory)
        cf_buffer_extend(out->memory, size - out->size);
    else
        write_fully(out, size - 1, (cf_span){(const uint8_t *)"", 1});
    out->size = size;
}

uint64_t cf_output_size(const cf_output *out)
{
    return out->size;
}

static void stage(cf_output *out)
{
    if (!out->is_staged && linkat(AT_FDCWD, cf_sprintf(out->scope, "/proc/self/fd/%d", out->fd), AT_FDCWD,
                                  out->staging, AT_SYMLINK_FOLLOW) != 0)
        cf_fail_errno("write", out->path);
    out->is_staged = true;

    const int closed = close(out->fd);
    out->fd = -1;
    if (closed != 0)
        cf_fail_errno("write", out->path);
}

static void restore_signals(void *mask)
{
    pthread_sigmask(SIG_SETMASK, mask, NULL);
}

/* Whatever can fail for lack of space comes before the first rename, and Ctrl-C waits for the last. */
static void publish(cf_output *const *outs, size_t count)
{
    cf_scope *const uninterrupted = cf_scope_new(outs[0]->scope);
    sigset_t all, *const before = CF_NEW(uninterrupted, sigset_t, 1);

    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, before);
    cf_defer(uninterrupted, restore_signals, before);
    for (size_t i = 0; i < count; i++)
        if (outs[i]->staging)
            stage(outs[i]);
    for (size_t i = count; i-- > 0; outs[i]->is_staged = false)
        if (outs[i]->staging && rename(outs[i]->staging, outs[i]->path) != 0)
            cf_fail_errno("write", outs[i]->path);
    cf_scope_free(uninterrupted);
}

void cf_output_commit_unsynced(cf_output *out)
{
    if (out->staging)
        publish(&out, 1);
}

void cf_output_commit_all(cf_output *const *outs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (outs[i]->staging && fsync(outs[i]->fd) != 0)
            cf_fail_errno("write", outs[i]->path);
    publish(outs, count);
}

void cf_output_commit(cf_output *out)
{
    if (out->staging)
        cf_output_commit_all(&out, 1);
}

void cf_file_write(cf_scope *scope, const char *path, cf_span bytes)
{
    cf_scope *const writing = cf_scope_new(scope);
    cf_output *const out = cf_output_file(writing, path);

    cf_output_append(out, bytes);
    cf_output_commit(out);
    cf_scope_free(writing);
}
