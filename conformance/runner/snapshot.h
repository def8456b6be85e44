/* A case's files, as an implementation gets them. What it does to them is noticed, and can be undone. */
#ifndef CF_CONFORMANCE_RUNNER_SNAPSHOT_H
#define CF_CONFORMANCE_RUNNER_SNAPSHOT_H

#include "base/json.h"

typedef struct cf_snapshot cf_snapshot;

/* Takes the contents of every file under the folder into memory. Holes cost nothing. */
cf_snapshot *cf_snapshot_of(cf_scope *scope, const char *folder);
/* The same for held files, whose paths are under the folder. They are not copied. */
cf_snapshot *cf_snapshot_of_held(cf_scope *scope, const char *folder, const char *const *paths, size_t count);
/* Of the file with this name; 0 if there is none. */
uint64_t cf_snapshot_size(const cf_snapshot *snapshot, const char *name);
/* Writes those files under a folder, in place of any that are there. */
void cf_snapshot_write(const cf_snapshot *snapshot, const char *folder);
/* The same, by taking them out of a folder that holds them unaltered, unless `from` is NULL. */
void cf_snapshot_move(const cf_snapshot *snapshot, const char *from, const char *to);
/* The name of a file that is gone from the folder, or differs there; NULL if there is none. */
const char *cf_snapshot_altered(const cf_snapshot *snapshot, const char *folder);

/* Puts each path in the tree that is under one folder under the other. */
void cf_move_paths(cf_scope *scope, cJSON *tree, const char *from, const char *to);
/* The same, in a copy. */
cJSON *cf_with_paths_moved(cf_scope *scope, const cJSON *tree, const char *from, const char *to);

#endif
