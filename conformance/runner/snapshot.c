#include "conformance/runner/snapshot.h"

#include "base/file.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { PIECE_SIZE = 64 << 10 };

/* One of a file's aligned pieces that is not all zero. */
typedef struct {
    uint64_t offset;
    cf_span bytes;
} piece;

typedef struct {
    const char *name;
    uint64_t size;
    piece *pieces;
    size_t piece_count;
} contents;

struct cf_snapshot {
    cf_scope *scope;
    contents *files;
    size_t count;
};

static void close_descriptor(void *fd)
{
    close(*(int *)fd);
}

static int open_until_end(cf_scope *scope, const char *path, int flags)
{
    int *const fd = CF_NEW(scope, int, 1);

    *fd = open(path, flags | O_CLOEXEC | O_NONBLOCK, 0666);
    if (*fd >= 0)
        cf_defer(scope, close_descriptor, fd);
    return *fd;
}

/* Read, not mapped: the implementation may cut the file short at any time. False if it is no file to read. */
static bool read_contents(cf_scope *scope, const char *path, contents *file)
{
    CF_SCRATCH(reading, scope);
    const int fd = open_until_end(reading, path, O_RDONLY);
    struct stat info;
    bool is_read = fd >= 0 && fstat(fd, &info) == 0 && S_ISREG(info.st_mode);

    file->size = is_read ? (uint64_t)info.st_size : 0;
    for (uint64_t at = 0; is_read && at < file->size;) {
        uint8_t bytes[PIECE_SIZE];
        const size_t size = cf_min(PIECE_SIZE, file->size - at);

        is_read = pread(fd, bytes, size, (off_t)at) == (ssize_t)size;
        if (is_read && !cf_all_zero((cf_span){bytes, size})) {
            const piece found = {at, {memcpy(cf_alloc_unset(scope, size, 1), bytes, size), size}};

            *CF_PUSH(scope, file->pieces, file->piece_count) = found;
            at += size;
            continue;
        }

        const off_t data = lseek(fd, (off_t)(at + size), SEEK_DATA);
        if (data < 0 && errno == ENXIO)
            break;
        at = cf_max(at + size, data < 0 ? 0 : (uint64_t)data / PIECE_SIZE * PIECE_SIZE);
    }
    return is_read;
}

static void take_folder(cf_snapshot *snapshot, const char *folder, size_t root_size)
{
    size_t count;
    char **const paths = cf_folder_list(snapshot->scope, folder, &count);

    for (size_t i = 0; i < count; i++) {
        contents file = {.name = paths[i] + root_size + 1};

        if (read_contents(snapshot->scope, paths[i], &file))
            *CF_PUSH(snapshot->scope, snapshot->files, snapshot->count) = file;
        else
            take_folder(snapshot, paths[i], root_size);
    }
}

cf_snapshot *cf_snapshot_of(cf_scope *scope, const char *folder)
{
    cf_snapshot *const snapshot = CF_NEW(scope, cf_snapshot, 1);

    snapshot->scope = scope;
    take_folder(snapshot, folder, strlen(folder));
    return snapshot;
}

static void write_contents(cf_scope *scope, const char *path, const contents *file)
{
    const int fd = open_until_end(scope, path, O_WRONLY | O_CREAT | O_EXCL);
    bool is_written = fd >= 0 && ftruncate(fd, (off_t)file->size) == 0;

    for (size_t i = 0; is_written && i < file->piece_count; i++) {
        const piece *const part = &file->pieces[i];

        errno = ENOSPC; /* which is what a short write means */
        is_written =
            pwrite(fd, part->bytes.data, part->bytes.size, (off_t)part->offset) == (ssize_t)part->bytes.size;
    }
    if (!is_written)
        cf_fail_errno("write", path);
}

void cf_snapshot_write(const cf_snapshot *snapshot, const char *folder)
{
    for (size_t i = 0; i < snapshot->count; i++) {
        CF_SCRATCH(scope, snapshot->scope);
        const char *const path = cf_sprintf(scope, "%s/%s", folder, snapshot->files[i].name);

        cf_folder_make(scope, cf_path_folder(scope, path));
        cf_folder_remove(path);
        write_contents(scope, path, &snapshot->files[i]);
    }
}

static bool is_same(const contents *a, const contents *b)
{
    bool same = a->size == b->size && a->piece_count == b->piece_count;

    for (size_t i = 0; same && i < a->piece_count; i++)
        same = a->pieces[i].offset == b->pieces[i].offset &&
               cf_span_equal(a->pieces[i].bytes, b->pieces[i].bytes);
    return same;
}

const char *cf_snapshot_altered(const cf_snapshot *snapshot, const char *folder)
{
    const char *altered = NULL;

    for (size_t i = 0; !altered && i < snapshot->count; i++) {
        CF_SCRATCH(scope, snapshot->scope);
        const contents *const original = &snapshot->files[i];
        contents now = {0};

        if (!read_contents(scope, cf_sprintf(scope, "%s/%s", folder, original->name), &now) ||
            !is_same(original, &now))
            altered = original->name;
    }
    return altered;
}

void cf_move_paths(cf_scope *scope, cJSON *tree, const char *from, const char *to)
{
    const char *const rest = cJSON_IsString(tree) ? cf_after_prefix(tree->valuestring, from) : NULL;
    cJSON *child;

    if (rest && (*rest == '/' || !*rest) && !cJSON_SetValuestring(tree, cf_sprintf(scope, "%s%s", to, rest)))
        cf_fail_memory();
    cJSON_ArrayForEach (child, tree)
        cf_move_paths(scope, child, from, to);
}

cJSON *cf_with_paths_moved(cf_scope *scope, const cJSON *tree, const char *from, const char *to)
{
    cJSON *const copy = cf_json_copy(scope, tree);

    cf_move_paths(scope, copy, from, to);
    return copy;
}
