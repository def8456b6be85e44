#include "conformance/runner/snapshot.h"

#include "base/file.h"
#include "base/held_file.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum { PIECE_SIZE = 64 << 10 };

/* A part of a file. All that lies outside its pieces is zero. */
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

/* A file that is read, and not mapped: the implementation may cut it short at any time. */
typedef struct {
    int fd; /* negative if it is no file to read */
    uint64_t size;
    uint8_t *chunk;
} reader;

static reader open_reader(cf_scope *scope, const char *path)
{
    const int fd = open_until_end(scope, path, O_RDONLY);
    struct stat info;

    if (fd < 0 || fstat(fd, &info) != 0 || !S_ISREG(info.st_mode))
        return (reader){.fd = -1};
    return (reader){fd, (uint64_t)info.st_size, cf_alloc_unset(scope, cf_min(PIECE_SIZE, info.st_size), 1)};
}

/* Some of the bytes from `at` to `end`, or none if they cannot be read. */
static cf_span read_chunk(const reader *file, uint64_t at, uint64_t end)
{
    const ssize_t size = pread(file->fd, file->chunk, cf_min(PIECE_SIZE, end - at), (off_t)at);

    return (cf_span){file->chunk, size < 0 ? 0 : (size_t)size};
}

/* The next chunk before `end` that is not all zero. It is empty, and at `end`, if there is none. */
static piece next_piece(const reader *file, uint64_t at, uint64_t end)
{
    while (at < end) {
        const cf_span bytes = read_chunk(file, at, end);

        if (bytes.size == 0 || !cf_all_zero(bytes))
            return (piece){at, bytes};
        at += bytes.size;

        const off_t data = lseek(file->fd, (off_t)at, SEEK_DATA);
        at = data >= 0 ? (uint64_t)data : errno == ENXIO ? end : at;
    }
    return (piece){.offset = end};
}

/* False if it is no file to read. */
static bool read_contents(cf_scope *scope, const char *path, contents *file)
{
    CF_SCRATCH(reading, scope);
    const reader from = open_reader(reading, path);
    piece found = {0};

    file->size = from.size;
    while ((found = next_piece(&from, found.offset + found.bytes.size, from.size)).bytes.size > 0) {
        found.bytes.data = cf_copy(scope, found.bytes.data, found.bytes.size);
        *CF_PUSH(scope, file->pieces, file->piece_count) = found;
    }
    return from.fd >= 0 && found.offset == from.size;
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

cf_snapshot *cf_snapshot_of_held(cf_scope *scope, const char *folder, const char *const *paths, size_t count)
{
    cf_snapshot *const snapshot =
        CF_COPY(scope, &(cf_snapshot){scope, CF_NEW(scope, contents, count), count});

    for (size_t i = 0; i < count; i++) {
        const piece whole = {0, cf_buffer_span(cf_file_held(paths[i]))};

        snapshot->files[i] =
            (contents){paths[i] + strlen(folder) + 1, whole.bytes.size, CF_COPY(scope, &whole), 1};
    }
    return snapshot;
}

uint64_t cf_snapshot_size(const cf_snapshot *snapshot, const char *name)
{
    const contents *const file =
        cf_find_named(snapshot->files, snapshot->count, sizeof *file, offsetof(contents, name), name);

    return file ? file->size : 0;
}

static int create(cf_scope *scope, const char *path)
{
    const int flags = O_WRONLY | O_CREAT | O_EXCL;
    const int fd = open_until_end(scope, path, flags);

    if (fd >= 0)
        return fd;
    cf_folder_make(scope, cf_path_folder(scope, path));
    cf_folder_remove(path);
    return open_until_end(scope, path, flags);
}

static void write_contents(cf_scope *scope, const char *path, const contents *file)
{
    const int fd = create(scope, path);
    bool is_written = fd >= 0;
    uint64_t end = 0;

    for (const piece *part = file->pieces; is_written && part < file->pieces + file->piece_count; part++) {
        errno = ENOSPC; /* which is what a short write means */
        is_written =
            pwrite(fd, part->bytes.data, part->bytes.size, (off_t)part->offset) == (ssize_t)part->bytes.size;
        end = part->offset + part->bytes.size;
    }
    if (!is_written || (end < file->size && ftruncate(fd, (off_t)file->size) != 0))
        cf_fail_errno("write", path);
}

void cf_snapshot_move(const cf_snapshot *snapshot, const char *from, const char *to)
{
    for (const contents *file = snapshot->files; file < snapshot->files + snapshot->count; file++) {
        CF_SCRATCH(scope, snapshot->scope);
        const char *const path = cf_sprintf(scope, "%s/%s", to, file->name);

        if (!from || rename(cf_sprintf(scope, "%s/%s", from, file->name), path) != 0)
            write_contents(scope, path, file);
    }
}

void cf_snapshot_write(const cf_snapshot *snapshot, const char *folder)
{
    cf_snapshot_move(snapshot, NULL, folder);
}

static bool holds_piece(const reader *file, piece part)
{
    for (size_t done = 0; done < part.bytes.size;) {
        const cf_span bytes = read_chunk(file, part.offset + done, part.offset + part.bytes.size);

        if (bytes.size == 0 || !cf_span_equal(bytes, cf_slice(part.bytes, done, bytes.size)))
            return false;
        done += bytes.size;
    }
    return true;
}

static bool holds_contents(const reader *file, const contents *original)
{
    uint64_t at = 0;

    if (file->fd < 0 || file->size != original->size)
        return false;
    for (size_t i = 0; i < original->piece_count; i++) {
        const piece part = original->pieces[i];

        if (next_piece(file, at, part.offset).offset != part.offset || !holds_piece(file, part))
            return false;
        at = part.offset + part.bytes.size;
    }
    return next_piece(file, at, file->size).offset == file->size;
}

const char *cf_snapshot_altered(const cf_snapshot *snapshot, const char *folder)
{
    for (const contents *original = snapshot->files; original < snapshot->files + snapshot->count;
         original++) {
        CF_SCRATCH(scope, snapshot->scope);
        const reader now = open_reader(scope, cf_sprintf(scope, "%s/%s", folder, original->name));

        if (!holds_contents(&now, original))
            return original->name;
    }
    return NULL;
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
