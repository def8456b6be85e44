#include "base/file.h"

#include "base/buffer.h"
#include "base/guard.h"
#include "base/held_file.h"
#include "base/limits.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <sys/resource.h>
#include <unistd.h>

typedef struct mapping {
    LIST_ENTRY(mapping) link;
    void *start;
    size_t size;
    int fd; /* kept open only if the file has large holes */
    LIST_ENTRY(mapping) sparse_link;
} mapping;

enum { WORTH_MAPPING = 128 << 10, HOLES_WORTH_SKIPPING = 32 << 20, WORTH_HUGE_PAGES = 32 << 20 };

static LIST_HEAD(, mapping) mappings, sparse_mappings;
static pthread_mutex_t mappings_lock = PTHREAD_MUTEX_INITIALIZER;

static void unmap(void *arg)
{
    mapping *const m = arg;

    pthread_mutex_lock(&mappings_lock);
    LIST_REMOVE(m, link);
    if (m->fd >= 0) {
        LIST_REMOVE(m, sparse_link);
        close(m->fd);
    }
    pthread_mutex_unlock(&mappings_lock);
    munmap(m->start, m->size);
}

/* Opening a named pipe would wait for a writer, and a device may never end. */
static struct stat take_input(const char *path)
{
    struct stat info;

    if (stat(path, &info) != 0)
        cf_fail_errno("open", path);
    if (S_ISDIR(info.st_mode))
        cf_fail(CF_IO, "%s is a folder, not a file", path);
    if (!S_ISREG(info.st_mode))
        cf_fail(CF_IO, "%s is a pipe or a device: save it to a file first", path);
    cf_guard_input(path);
    return info;
}

bool cf_descriptors_run_low(int latest)
{
    struct rlimit limit;

    return getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)latest >= limit.rlim_cur / 2;
}

static void close_stream(void *stream)
{
    fclose(stream);
}

static FILE *open_stream(cf_scope *scope, const char *path)
{
    FILE *const stream = fopen(path, "rbe");

    if (!stream)
        cf_fail_errno("open", path);
    cf_defer(scope, close_stream, stream);
    setbuf(stream, NULL); /* every read is large */
    return stream;
}

static cf_span read_small(cf_scope *scope, const char *path, size_t size)
{
    CF_SCRATCH(reading, scope);
    uint8_t *const bytes = cf_alloc_unset(scope, size, 1);
    FILE *const stream = open_stream(reading, path);

    size = fread(bytes, 1, size, stream);
    if (ferror(stream))
        cf_fail_errno("read", path);
    return (cf_span){bytes, size};
}

cf_span cf_file_map(cf_scope *scope, const char *path)
{
    cf_buffer *const held = cf_file_held(path);

    if (held)
        return cf_buffer_span(held);

    const struct stat info = take_input(path);
    if (info.st_size < WORTH_MAPPING)
        return read_small(scope, path, (size_t)info.st_size);

    mapping *const m = CF_COPY(scope, &(mapping){.size = (size_t)info.st_size});
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        cf_fail_errno("open", path);
    m->start = mmap(NULL, m->size, PROT_READ, MAP_SHARED, fd, 0);

    const bool is_sparse = info.st_size - 512 * info.st_blocks > HOLES_WORTH_SKIPPING;
    m->fd = m->start != MAP_FAILED && is_sparse && !cf_descriptors_run_low(fd) ? fd : -1;
    if (m->fd < 0)
        close(fd);
    if (m->start == MAP_FAILED)
        cf_fail_errno("map", path);
    /* What is not yet cached is then read 2 MiB at a time, and costs one fault for each. */
    if (!is_sparse && m->size >= WORTH_HUGE_PAGES)
        madvise(m->start, m->size, MADV_HUGEPAGE);
    pthread_mutex_lock(&mappings_lock);
    LIST_INSERT_HEAD(&mappings, m, link);
    if (m->fd >= 0)
        LIST_INSERT_HEAD(&sparse_mappings, m, sparse_link);
    pthread_mutex_unlock(&mappings_lock);
    cf_defer(scope, unmap, m);
    return (cf_span){m->start, m->size};
}

void cf_file_release(cf_span bytes)
{
    const uintptr_t page = CF_HUGE_PAGE; /* releasing part of a huge page would split its mapping */
    const uintptr_t start = (uintptr_t)bytes.data;
    const size_t lead = cf_round_up(start, page) - start;
    const mapping *m;

    pthread_mutex_lock(&mappings_lock);
    for (m = LIST_FIRST(&mappings); m && start - (uintptr_t)m->start >= m->size;)
        m = LIST_NEXT(m, link);
    pthread_mutex_unlock(&mappings_lock);
    if (m && bytes.size > lead)
        madvise((void *)(bytes.data + lead), (bytes.size - lead) / page * page, MADV_DONTNEED);
}

size_t cf_file_hole(cf_span bytes)
{
    const mapping *m;

    pthread_mutex_lock(&mappings_lock);
    for (m = LIST_FIRST(&sparse_mappings); m && (uintptr_t)bytes.data - (uintptr_t)m->start >= m->size;)
        m = LIST_NEXT(m, sparse_link);
    pthread_mutex_unlock(&mappings_lock);
    if (!m)
        return 0;

    const off_t start = bytes.data - (const uint8_t *)m->start, data = lseek(m->fd, start, SEEK_DATA);
    if (data < 0)
        return errno == ENXIO && lseek(m->fd, 0, SEEK_END) >= (off_t)m->size ? bytes.size : 0;
    return cf_min((uint64_t)(data - start), bytes.size);
}

size_t cf_file_first_nonzero(cf_span bytes)
{
    enum { STEP = 64 << 10 };
    size_t at = 0;

    while (bytes.size - at > STEP) {
        /* Up to a page's edge: on tmpfs, a page that has been read is no longer a hole. */
        const size_t step = STEP - (uintptr_t)(bytes.data + at) % STEP;

        if (!cf_all_zero(cf_slice(bytes, at, step)))
            break;
        at += step;
        at += cf_file_hole(cf_slice(bytes, at, bytes.size - at));
    }
    return at + cf_first_nonzero(cf_slice(bytes, at, bytes.size - at));
}

cf_range cf_file_zeros_around(cf_span bytes, uint64_t at, uint64_t floor)
{
    const uint64_t end = at + cf_file_first_nonzero(cf_slice(bytes, at, bytes.size - at));

    while (at > floor && bytes.data[at - 1] == 0)
        at--;
    return (cf_range){at, end - at};
}

char *cf_file_read_text(cf_scope *scope, const char *path)
{
    CF_SCRATCH(reading, scope);
    cf_buffer text = {.scope = scope};
    uint8_t piece[16384];

    take_input(path);

    FILE *const stream = open_stream(reading, path);
    for (size_t size; (size = fread(piece, 1, sizeof piece, stream)) > 0;) {
        cf_buffer_append(&text, (cf_span){piece, size});
        cf_limit(text.size, CF_MAX_JSON_BYTES, "bytes of text");
    }
    if (ferror(stream))
        cf_fail_errno("read", path);

    char *const start = cf_buffer_text(&text);
    const size_t sound = cf_utf8_prefix(cf_span_of(start));
    if (sound < text.size)
        cf_fail(CF_USAGE, "%s is not UTF-8 text (byte %zu): save it as UTF-8", path, sound);
    return cf_after_prefix(start, "\xef\xbb\xbf") ? start + 3 : start;
}

void cf_file_require_writable(const char *path)
{
    struct stat file;

    /* The superuser may write any file, but one that nobody may write was made so on purpose. */
    if (stat(path, &file) == 0 && (!(file.st_mode & 0222) || (access(path, W_OK) != 0 && errno == EACCES)))
        cf_fail(CF_IO, "%s is read-only: make it writable, or choose another name", path);
}

void cf_file_remove(const char *path)
{
    struct stat file;

    if (lstat(path, &file) != 0)
        return;
    cf_guard_require_no_input(&file, path);
    cf_file_require_writable(path);
    if (unlink(path) != 0)
        cf_fail_errno("remove", path);
    cf_guard_forget(&file);
}

bool cf_path_exists(const char *path)
{
    return cf_file_held(path) || access(path, F_OK) == 0;
}

bool cf_path_is_folder(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

const char *cf_path_name(const char *path)
{
    const char *const slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *cf_path_folder(cf_scope *scope, const char *path)
{
    return dirname(cf_sprintf(scope, "%s", path));
}

static void close_folder(void *folder)
{
    closedir(folder);
}

char **cf_folder_list(cf_scope *scope, const char *folder, size_t *count)
{
    cf_scope *const reading = cf_scope_new(scope);
    char **paths = CF_NEW(scope, char *, 0);
    DIR *const stream = opendir(folder);

    if (!stream)
        cf_fail_errno("open", folder);
    cf_defer(reading, close_folder, stream);
    *count = 0;
    for (const struct dirent *entry; (entry = readdir(stream));)
        if (entry->d_name[0] != '.') {
            char *const path =
                cf_sprintf(scope, "%s%s%s", folder, cf_ends_with(folder, "/") ? "" : "/", entry->d_name);
            *CF_PUSH(scope, paths, *count) = path;
        }
    cf_scope_free(reading);
    cf_texts_sort((const char **)paths, *count);
    return paths;
}

void cf_folder_make(cf_scope *scope, const char *folder)
{
    int result = mkdir(folder, 0777);

    if (result != 0 && errno == ENOENT && strchr(folder, '/')) {
        cf_folder_make(scope, cf_path_folder(scope, folder));
        result = mkdir(folder, 0777);
    }
    if (result != 0 && !(errno == EEXIST && cf_path_is_folder(folder)))
        cf_fail_errno("make the folder", folder);
}

static bool is_removed(const char *path, const struct stat *info, int type)
{
    if (type == FTW_F)
        cf_guard_forget(info);
    return remove(path) == 0;
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *where)
{
    (void)where;
    is_removed(path, info, type);
    return 0;
}

void cf_folder_remove(const char *folder)
{
    nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static int remove_inner_entry(const char *path, const struct stat *info, int type, struct FTW *where)
{
    return where->level > 0 && !is_removed(path, info, type);
}

bool cf_folder_empty(const char *folder)
{
    return nftw(folder, remove_inner_entry, 16, FTW_DEPTH | FTW_PHYS) == 0;
}

static void remove_temporary(void *folder)
{
    cf_folder_remove(folder);
}

char *cf_folder_temporary_in(cf_scope *scope, const char *parent)
{
    char *const folder = cf_sprintf(scope, "%s/conform-XXXXXX", parent);

    if (!mkdtemp(folder))
        cf_fail_errno("make the temporary folder", folder);
    cf_defer(scope, remove_temporary, folder);
    return folder;
}

static const char *nest; /* or NULL */

char *cf_folder_temporary(cf_scope *scope)
{
    const char *const parent = nest ? nest : getenv("TMPDIR");

    return cf_folder_temporary_in(scope, parent && *parent ? parent : "/tmp");
}

int cf_file_nameless(cf_scope *scope)
{
    CF_SCRATCH(named, scope);
    const char *const folder = cf_folder_temporary(named);
    const int fd = open(cf_sprintf(named, "%s/file", folder), O_CREAT | O_RDWR | O_CLOEXEC, 0600);

    if (fd < 0)
        cf_fail_errno("write in", folder);
    return fd;
}

static void restore_nest(void *outer)
{
    nest = outer;
}

char *cf_folder_nest_temporaries(cf_scope *scope)
{
    char *const folder = cf_folder_temporary(scope);

    cf_defer(scope, restore_nest, (void *)nest);
    nest = folder;
    return folder;
}
