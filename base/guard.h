/* Remembers which files a job has read and is writing, so that no output destroys one of them.
 * A guard belongs to its thread. Without one, nothing is remembered or refused. */
#ifndef CF_BASE_GUARD_H
#define CF_BASE_GUARD_H

#include "base/scope.h"

#include <sys/stat.h>

/* Takes the place of any earlier guard until the scope ends. */
void cf_guard_begin(cf_scope *scope);

/* Notes an input. base/file.h does so for all that it reads. A path that names no file is ignored. */
void cf_guard_input(const char *path);
/* For a file that is read in order to be brought up to date: it is no longer an input. */
void cf_guard_release(const char *path);
/* Notes an output that the user named in full. Only such a one may be a pipe or a device. */
void cf_guard_chosen(const char *path);

/* The rest is for base/file.c and base/output.c. */

/* What the job wrote itself is never an input. */
void cf_guard_made(const struct stat *file);
/* The file is about to go, and its inode may be used again. */
void cf_guard_forget(const struct stat *file);
void cf_guard_require_no_input(const struct stat *file, const char *path);
void cf_guard_require_chosen(const struct stat *file, const char *path);
/* Fails if another unfinished output has this name in this folder. Holds it until the scope ends. */
void cf_guard_claim(cf_scope *scope, const struct stat *folder, const char *name, const char *path);

#endif
