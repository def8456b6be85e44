#include "base/destination.h"

#include "base/file.h"
#include "base/guard.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_LINKS = 40 };

/* The N of a path that comes to /proc/self/fd/N, or -1. */
static int descriptor_at(cf_scope *scope, const char *path)
{
    char folder[PATH_MAX], own[PATH_MAX];
    uint64_t number;

    return cf_parse_uint(cf_path_name(path), &number) && number <= INT_MAX &&
                   realpath(cf_path_folder(scope, path), folder) && realpath("/proc/self/fd", own) &&
                   strcmp(folder, own) == 0
               ? (int)number
               : -1;
}

/* An output replaces what a link points at, even if that is not there yet, and never the link. */
static const char *follow_links(cf_scope *scope, const char *path)
{
    char target[PATH_MAX];

    for (int links = 0; links < MAX_LINKS && descriptor_at(scope, path) < 0; links++) {
        const ssize_t size = readlink(path, target, sizeof target);

        if (size <= 0)
            break;
        path = target[0] == '/'
                   ? cf_sprintf(scope, "%.*s", (int)size, target)
                   : cf_sprintf(scope, "%s/%.*s", cf_path_folder(scope, path), (int)size, target);
    }
    return path;
}

int cf_descriptor_named(cf_scope *scope, const char *path)
{
    return descriptor_at(scope, follow_links(scope, path));
}

/* rename() would replace even a read-only file, so its permissions are checked here. */
static void require_replaceable(const struct stat *file, const char *path)
{
    struct stat stream;

    cf_file_require_writable(path);
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
        if (fstat(fd, &stream) == 0 && cf_is_same_file(&stream, file))
            cf_fail(CF_USAGE, "%s is named twice: standard %s goes there too", path,
                    fd == STDOUT_FILENO ? "output" : "error");
}

/* A descriptor with close-on-exec is one that we opened, not one that the user passed in. */
static bool is_inherited_for_writing(int descriptor)
{
    return fcntl(descriptor, F_GETFD) == 0 && (fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY;
}

/* A name that was made from a stream's, such as /dev/stdout-00001-of-00002.cmf or /dev/stdin.sig. */
static bool is_beside_a_stream(cf_scope *scope, const char *path)
{
    const char *const folder = cf_path_folder(scope, path);

    return strcmp(folder, "/dev") == 0 || descriptor_at(scope, cf_sprintf(scope, "%s/0", folder)) >= 0;
}

cf_destination cf_destination_find(cf_scope *scope, const char *path)
{
    cf_destination to = {.path = follow_links(scope, path)};

    to.descriptor = descriptor_at(scope, to.path);
    if (to.descriptor >= 0 && !is_inherited_for_writing(to.descriptor))
        cf_fail(CF_IO, "cannot write %s: it is not open for writing", path);
    if (stat(path, &to.old) != 0) {
        if (errno != ENOENT || !*cf_path_name(to.path))
            cf_fail_errno("write", path);
        if (is_beside_a_stream(scope, to.path))
            cf_fail(CF_USAGE, "cannot write %s: this needs the name of a real file, not a stream", path);
        return to;
    }
    if (S_ISDIR(to.old.st_mode))
        cf_fail(CF_IO, "cannot write %s: it is a folder", path);
    cf_guard_require_no_input(&to.old, path);
    to.kind = to.descriptor >= 0 ? CF_TO_DESCRIPTOR : S_ISREG(to.old.st_mode) ? CF_TO_OLD_FILE : CF_TO_DEVICE;
    if (to.kind == CF_TO_OLD_FILE)
        require_replaceable(&to.old, path);
    if (to.kind == CF_TO_DEVICE)
        cf_guard_require_chosen(&to.old, path);
    return to;
}

cf_destination cf_destination_claim(cf_scope *scope, const char *path)
{
    const cf_destination to = cf_destination_find(scope, path);
    struct stat folder;

    if (to.kind == CF_TO_OLD_FILE)
        cf_guard_claim(scope, &to.old, "", path);
    if (to.kind == CF_TO_NEW_FILE && stat(cf_path_folder(scope, to.path), &folder) == 0)
        cf_guard_claim(scope, &folder, cf_path_name(to.path), path);
    return to;
}
