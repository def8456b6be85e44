#include "base/output.h"

#include "base/destination.h"
#include "base/file.h"
#include "base/guard.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <unistd.h>

enum { WRITEBACK_STEP = 16 << 20 };

struct cf_output {
    cf_buffer *memory;
    cf_scope *scope;
    cf_scope *claim;  /* on the destination, until the commit */
    const char *path; /* as it was given */
    cf_destination to;
    char *staging;    /* the name that the file has just before its rename; NULL for a stream */
    bool is_staged;   /* whether that name exists */
    bool is_in_place; /* that name is the path itself */
    bool is_parked;   /* fd is closed between uses, so that thousands of shards can be unfinished at once */
    int fd;
    int stream; /* once bytes for a stream have come out of order: the stream, while fd collects them */
    uint64_t streamed; /* how much a stream has been given */
    uint64_t size, written_back;
};

cf_output *cf_output_memory(cf_buffer *buffer)
{
    return CF_COPY(buffer->scope, &(cf_output){.memory = buffer, .size = buffer->size});
}

static void discard(void *arg)
{
    const cf_output *const out = arg;

    if (out->fd >= 0)
        close(out->fd);
    if (out->stream >= 0)
        close(out->stream);
    if (out->is_staged)
        unlink(out->staging);
}

/* A file without a name leaves nothing behind, even if we are killed. Not every file system has them. */
static void open_staging(cf_output *out, mode_t mode)
{
    const char *const folder = cf_path_folder(out->scope, out->to.path);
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

/* Only some may give a file away, and not every file system has modes: the output is whole without them. */
static void inherit_access(const cf_output *out)
{
    const struct stat *const old = &out->to.old;
    const bool has_group =
        fchown(out->fd, old->st_uid, old->st_gid) == 0 || fchown(out->fd, (uid_t)-1, old->st_gid) == 0;
    const mode_t group =
        has_group ? S_IRWXG : (old->st_mode & S_IRWXO) << 3; /* a new group gets what others had */

    fchmod(out->fd, old->st_mode & (S_IRWXU | group | S_IRWXO));
}

static void give_name(cf_output *out)
{
    if (!out->is_staged && linkat(AT_FDCWD, cf_sprintf(out->scope, "/proc/self/fd/%d", out->fd), AT_FDCWD,
                                  out->staging, AT_SYMLINK_FOLLOW) != 0)
        cf_fail_errno("write", out->path);
    out->is_staged = true;
}

static void close_file(cf_output *out)
{
    const int closed = close(out->fd);

    out->fd = -1;
    if (closed != 0)
        cf_fail_errno("write", out->path);
}

static void park(cf_output *out)
{
    if (out->is_parked)
        close_file(out);
}

static void unpark(cf_output *out)
{
    if (out->fd < 0 && (out->fd = open(out->staging, O_WRONLY | O_NOFOLLOW | O_CLOEXEC)) < 0)
        cf_fail_errno("write", out->path);
}

/* A parked file needs a name, and would be left behind if we were killed. So the limit on open files is
 * raised first, as far as it goes. */
static bool must_park(const cf_output *out)
{
    struct rlimit limit;

    if (cf_descriptors_run_low(out->fd) && getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    return cf_descriptors_run_low(out->fd);
}

static cf_output *new_output(cf_scope *scope, const char *path)
{
    cf_output *const out = CF_COPY(scope, &(cf_output){.scope = scope, .path = path, .fd = -1, .stream = -1});

    cf_defer(scope, discard, out);
    return out;
}

cf_output *cf_output_file(cf_scope *scope, const char *path)
{
    cf_output *const out = new_output(scope, path);

    out->claim = cf_scope_new(scope);
    out->to = cf_destination_claim(out->claim, path);
    out->to.path = cf_sprintf(scope, "%s", out->to.path);
    if (out->to.kind == CF_TO_DESCRIPTOR) /* opening it anew would lose its position, and >> */
        out->fd = fcntl(out->to.descriptor, F_DUPFD_CLOEXEC, 0);
    else if (out->to.kind == CF_TO_DEVICE)
        out->fd = open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
    else
        open_staging(out, out->to.kind == CF_TO_OLD_FILE ? 0600 : 0666);
    if (out->fd < 0)
        cf_fail_errno("write", path);
    if (out->to.kind == CF_TO_OLD_FILE)
        inherit_access(out);
    out->is_parked = out->staging && must_park(out);
    if (out->is_parked)
        give_name(out);
    park(out);
    return out;
}

cf_output *cf_output_scratch(cf_scope *scope, const char *path)
{
    cf_output *const out = new_output(scope, path);

    out->staging = cf_sprintf(scope, "%s", path);
    out->fd = open(path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
    out->is_staged = out->is_in_place = out->fd >= 0;
    return out->is_in_place ? out : cf_output_file(scope, path);
}

static void write_to_stream(cf_output *out, int fd, cf_span bytes)
{
    if (out->to.kind == CF_TO_DESCRIPTOR)
        fflush(stdout); /* what was printed before comes first */
    for (size_t done = 0; done < bytes.size;) {
        const ssize_t size = write(fd, bytes.data + done, bytes.size - done);

        if (size < 0 && errno == EPIPE && out->to.kind == CF_TO_DESCRIPTOR)
            break; /* the reader has gone: SIGPIPE reports that, and other outputs can finish */
        if (size < 0 && errno != EINTR)
            cf_fail_errno("write", out->path);
        done += size < 0 ? 0 : (size_t)size;
    }
    out->streamed += bytes.size;
}

/* A stream cannot seek, so the rest waits in a temporary file. */
static void start_collecting(cf_output *out)
{
    const int collector = cf_file_nameless(out->scope);

    out->stream = out->fd;
    out->fd = collector;
}

static void pass_on_collected(cf_output *out)
{
    enum { PIECE = 1 << 20 };
    uint8_t *const piece = CF_NEW(out->scope, uint8_t, PIECE);

    while (out->streamed < out->size) {
        const ssize_t size = pread(out->fd, piece, PIECE, (off_t)out->streamed);

        if (size <= 0)
            cf_fail_errno("write", out->path);
        write_to_stream(out, out->stream, (cf_span){piece, (size_t)size});
    }
}

static bool can_seek(const cf_output *out)
{
    return out->staging || out->stream >= 0 ||
           (out->to.kind == CF_TO_DEVICE && lseek(out->fd, 0, SEEK_CUR) >= 0);
}

static void write_fully(cf_output *out, uint64_t offset, cf_span bytes)
{
    if (offset < out->streamed)
        cf_fail(CF_IO, "cannot write %s: this output needs a file, not a stream", out->path);
    if (!can_seek(out) && offset == out->streamed) {
        write_to_stream(out, out->fd, bytes);
        return;
    }
    if (!can_seek(out))
        start_collecting(out);
    unpark(out);
    for (size_t done = 0; done < bytes.size;) {
        const ssize_t size = pwrite(out->fd, bytes.data + done, bytes.size - done, (off_t)(offset + done));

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
        cf_output_pad(out, offset);

        const size_t overlap = cf_min(bytes.size, out->size - offset);
        if (overlap > 0)
            memcpy(out->memory->data + offset, bytes.data, overlap);
        cf_buffer_append(out->memory, cf_slice(bytes, overlap, bytes.size - overlap));
        out->size += bytes.size - overlap;
        return;
    }
    write_fully(out, offset, bytes);
    out->size = cf_max(out->size, offset + bytes.size);
    if (bytes.size >= 4096 && out->size - out->written_back >= WRITEBACK_STEP) {
        /* Start the disk now, so that the final sync has little left to wait for. */
        sync_file_range(out->fd, (off_t)out->written_back, 0, SYNC_FILE_RANGE_WRITE);
        out->written_back = out->size;
    }
    park(out);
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
        cf_output_write(out, size - 1, (cf_span){(const uint8_t *)"", 1});
    out->size = size;
}

uint64_t cf_output_size(const cf_output *out)
{
    return out->size;
}

static void stage(cf_output *out)
{
    struct stat made;

    if (!out->is_in_place) /* the job may have read the old file since it began this one */
        cf_destination_find(out->scope, out->path);
    unpark(out);
    if (fstat(out->fd, &made) == 0)
        cf_guard_made(&made);
    give_name(out);
    close_file(out);
}

static void restore_signals(void *mask)
{
    pthread_sigmask(SIG_SETMASK, mask, NULL);
}

/* Whatever can fail for lack of space comes before the first rename, and Ctrl-C waits for the last. */
static void publish(cf_output *const *outs, size_t count)
{
    cf_scope *const uninterrupted = cf_scope_new(outs[0]->scope);
    sigset_t all;
    sigset_t *const before = CF_NEW(uninterrupted, sigset_t, 1);

    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, before);
    cf_defer(uninterrupted, restore_signals, before);
    for (size_t i = 0; i < count; i++)
        if (outs[i]->staging)
            stage(outs[i]);
    for (size_t i = count; i-- > 0; outs[i]->is_staged = false)
        if (outs[i]->staging && !outs[i]->is_in_place && rename(outs[i]->staging, outs[i]->to.path) != 0)
            cf_fail_errno("write", outs[i]->path);
    cf_scope_free(uninterrupted);
}

static void commit(cf_output *const *outs, size_t count, bool syncs)
{
    for (size_t i = 0; i < count; i++) {
        if (outs[i]->stream >= 0)
            pass_on_collected(outs[i]);
        unpark(outs[i]);
        if (syncs && outs[i]->staging && fsync(outs[i]->fd) != 0)
            cf_fail_errno("write", outs[i]->path);
        park(outs[i]);
    }
    publish(outs, count);
    for (size_t i = 0; i < count; i++)
        cf_scope_free(outs[i]->claim);
}

void cf_output_commit_unsynced(cf_output *out)
{
    if (!out->memory)
        commit(&out, 1, false);
}

void cf_output_commit_all(cf_output *const *outs, size_t count)
{
    commit(outs, count, true);
}

void cf_output_commit(cf_output *out)
{
    if (!out->memory)
        commit(&out, 1, true);
}

void cf_file_write(cf_scope *scope, const char *path, cf_span bytes)
{
    CF_SCRATCH(writing, scope);
    cf_output *const out = cf_output_file(writing, path);

    cf_output_append(out, bytes);
    cf_output_commit(out);
}

void cf_file_write_unsynced(cf_scope *scope, const char *path, cf_span bytes)
{
    cf_output *const out = cf_output_scratch(scope, path);

    cf_output_append(out, bytes);
    cf_output_commit_unsynced(out);
}
