/* What an output's path leads to, and whether that may be written. */
#ifndef CF_BASE_DESTINATION_H
#define CF_BASE_DESTINATION_H

#include "base/scope.h"

#include <sys/stat.h>

typedef enum {
    CF_TO_NEW_FILE,
    CF_TO_OLD_FILE,
    CF_TO_DEVICE,     /* or a named pipe */
    CF_TO_DESCRIPTOR, /* one that we were started with, as in /dev/stdout or /dev/fd/3 */
} cf_destination_kind;

typedef struct {
    cf_destination_kind kind;
    const char *path; /* where its symbolic links end */
    int descriptor;
    struct stat old; /* unless the file is new */
} cf_destination;

/* The descriptor that a path such as /dev/stdout stands for, or -1. */
int cf_descriptor_named(cf_scope *scope, const char *path);
/* Fails for a folder, an input (see guard.h), a read-only file, and the file that standard output goes to. */
cf_destination cf_destination_find(cf_scope *scope, const char *path);
/* The same, but fails if another unfinished output has it, and holds it until the scope ends. */
cf_destination cf_destination_claim(cf_scope *scope, const char *path);

#endif
