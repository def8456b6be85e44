#include "producer/edit/append.h"

#include "base/destination.h"
#include "base/file.h"
#include "producer/write/cmf.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

struct cf_appender {
    cf_scope *scope;
    const cf_ops *ops;
    const cf_container *file;
    int fd;
    uint64_t live_size, end;             /* what the envelope may refer to, and how far we have written */
    uint8_t envelope[CMF_ENVELOPE_SIZE]; /* as we last read or wrote it */
    cf_range sections[CMF_SECTION_COUNT];
    cf_tensor *tensors;
    size_t count;
};

static bool has_our_envelope(const cf_appender *a)
{
    uint8_t envelope[CMF_ENVELOPE_SIZE];

    return pread(a->fd, envelope, sizeof envelope, 0) == sizeof envelope &&
           memcmp(envelope, a->envelope, sizeof envelope) == 0;
}

/* The lock holds off other appenders only. Anyone may rename another file over ours, or copy one into it. */
static void require_unchanged(const cf_appender *a)
{
    struct stat opened, named;

    if (fstat(a->fd, &opened) != 0 || stat(a->file->path, &named) != 0 || !cf_is_same_file(&opened, &named) ||
        (uint64_t)opened.st_size != a->end || !has_our_envelope(a))
        cf_fail(CF_IO, "%s was changed or replaced while it was being edited: try again", a->file->path);
}

static void finish(void *arg)
{
    const cf_appender *const a = arg;

    if (a->end > a->live_size && has_our_envelope(a))
        (void)!ftruncate(a->fd, (off_t)a->live_size); /* if this fails, the tail is only dead space */
    close(a->fd);
}

/* Another appender may have been at work between our reading the file and our locking it. */
static void lock_unchanged(cf_appender *a)
{
    const char *const path = a->file->path;

    if (flock(a->fd, LOCK_EX | LOCK_NB) != 0) {
        if (errno == EWOULDBLOCK)
            cf_fail(CF_IO, "another program is adding to %s: try again when it has finished", path);
        cf_fail_errno("lock", path);
    }
    memcpy(a->envelope, a->file->bytes.data, sizeof a->envelope);
    for (size_t section = 0; section < CMF_SECTION_COUNT; section++) /* the mapping shows later writes too */
        cf_store_u64(a->envelope + CMF_ENVELOPE_OFFSET(section), a->sections[section].offset);
    require_unchanged(a);
}

cf_appender *cf_append_begin(cf_scope *scope, const cf_ops *ops, const cf_container *file)
{
    cf_appender *const a = CF_NEW(scope, cf_appender, 1);

    *a = (cf_appender){
        .scope = scope, .ops = ops, .file = file, .live_size = file->bytes.size, .end = file->bytes.size};
    memcpy(a->sections, file->cmf->sections, sizeof a->sections);
    for (size_t i = 0; i < file->tensors.count; i++)
        *CF_PUSH(scope, a->tensors, a->count) = file->tensors.items[i];
    if (cf_descriptor_named(scope, file->path) >= 0)
        cf_fail(CF_USAGE, "%s cannot be changed in place: give a file's name, or -o", file->path);
    cf_file_require_writable(file->path);
    a->fd = open(file->path, O_RDWR | O_CLOEXEC);
    if (a->fd < 0)
        cf_fail_errno("write", file->path);
    cf_defer(scope, finish, a);
    lock_unchanged(a);
    return a;
}

static void write_at(const cf_appender *a, uint64_t offset, cf_span bytes)
{
    for (size_t done = 0; done < bytes.size;) {
        const ssize_t size = pwrite(a->fd, bytes.data + done, bytes.size - done, (off_t)(offset + done));

        if (size < 0 && errno != EINTR)
            cf_fail_errno("write", a->file->path);
        done += size < 0 ? 0 : (size_t)size;
    }
}

static cf_range write_tail(cf_appender *a, cf_span bytes, uint64_t alignment)
{
    const cf_range range = {cf_round_up(a->end, alignment), bytes.size};

    require_unchanged(a);
    if (bytes.size > 0)
        a->end = cf_range_end(range);
    write_at(a, range.offset, bytes);
    return range;
}

static void sync_file(const cf_appender *a)
{
    if (fsync(a->fd) != 0)
        cf_fail_errno("write", a->file->path);
}

/* Ruling C17: the blob stretches over whatever lies between it and the new tensor. */
void cf_append_tensor(cf_appender *a, const cf_tensor *described, cf_span bytes)
{
    cf_tensor *const placed = CF_PUSH(a->scope, a->tensors, a->count);

    *placed = *described;
    placed->payload.size = bytes.size;
    placed->checksum = cf_hash64(a->ops, bytes);
    placed->offset = write_tail(a, bytes, CMF_TENSOR_ALIGNMENT).offset;
    a->sections[CMF_DATA].size = placed->offset + bytes.size - a->sections[CMF_DATA].offset;
}

uint64_t cf_append_commit(cf_appender *a, const cJSON *header)
{
    const cmf_file *const old = a->file->cmf;
    const uint32_t features = old->features | cmf_features(header, a->tensors, a->count, false);
    const cf_span contents[CMF_SECTION_COUNT] = {
        [CMF_HEADER] = cmf_write_header(a->scope, a->ops, header, old->contents),
        [CMF_DIRECTORY] = cmf_write_directory(a->scope, a->tensors, a->count, a->sections[CMF_DATA].offset)};

    a->sections[CMF_DIRECTORY] = write_tail(a, contents[CMF_DIRECTORY], 8);
    a->sections[CMF_HEADER] = write_tail(a, contents[CMF_HEADER], 1);
    const cf_span envelope = cmf_write_envelope(a->scope, a->ops, features, a->sections, contents);

    sync_file(a);
    require_unchanged(a);
    a->live_size = a->end; /* from here on, cutting the tail off could cut what the envelope points at */
    write_at(a, 0, envelope);
    memcpy(a->envelope, envelope.data, sizeof a->envelope);
    sync_file(a);
    require_unchanged(a);
    return a->end;
}
