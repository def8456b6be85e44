/* Files and folders. Whatever is read here counts as an input (see guard.h). */
#ifndef CF_BASE_FILE_H
#define CF_BASE_FILE_H

#include "base/bytes.h"
#include "base/scope.h"

#include <sys/stat.h>

/* Maps a regular file, read-only, until the scope ends. A small or held file is not mapped, so do not count
 * on page alignment, or on seeing later writes. A folder or a pipe fails with a message. */
cf_span cf_file_map(cf_scope *scope, const char *path);
/* Unmaps pages of a mapped file until they are next read, which spares one thread doing it all at the end. */
void cf_file_release(cf_span bytes);
/* How many of these bytes, from the first, lie in a hole of a mapped file: zeros that cost time to read. */
size_t cf_file_hole(cf_span bytes);
/* As cf_first_nonzero, but skips holes. */
size_t cf_file_first_nonzero(cf_span bytes);
/* The run of zeros around the byte at `at`, starting no earlier than `floor`. */
cf_range cf_file_zeros_around(cf_span bytes, uint64_t at, uint64_t floor);
/* Reads text that a person wrote, from a regular file: UTF-8 with any BOM dropped, of at most 64 MiB. */
char *cf_file_read_text(cf_scope *scope, const char *path);

/* A descriptor of a new, empty file under $TMPDIR, which goes when the caller closes it. */
int cf_file_nameless(cf_scope *scope);
/* Whether a descriptor that was just opened shows half of ours to be in use. */
bool cf_descriptors_run_low(int latest);

/* Fails if the file is there and is read-only. */
void cf_file_require_writable(const char *path);
/* Removes a file, if it is there. Fails for an input, and for a read-only file. */
void cf_file_remove(const char *path);

static inline bool cf_is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool cf_path_exists(const char *path);
bool cf_path_is_folder(const char *path);
const char *cf_path_name(const char *path);
char *cf_path_folder(cf_scope *scope, const char *path);
/* Paths of a folder's entries, in byte order, without hidden ones. */
char **cf_folder_list(cf_scope *scope, const char *folder, size_t *count);
/* Makes the folder and its parents, where they are missing. */
void cf_folder_make(cf_scope *scope, const char *folder);
/* A new private folder under $TMPDIR, removed with all it holds when the scope ends. */
char *cf_folder_temporary(cf_scope *scope);
char *cf_folder_temporary_in(cf_scope *scope, const char *parent);
/* The same, but it holds every other that any thread makes until the scope ends: one removal takes all. */
char *cf_folder_nest_temporaries(cf_scope *scope);
void cf_folder_remove(const char *folder);
/* Removes all that the folder holds. False if some of it stays. */
bool cf_folder_empty(const char *folder);

#endif
