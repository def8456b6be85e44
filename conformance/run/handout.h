/* A case's files, as an implementation gets them. What it does to them is noticed, and can be undone. */
#ifndef CF_CONFORMANCE_RUN_HANDOUT_H
#define CF_CONFORMANCE_RUN_HANDOUT_H

#include "base/json.h"

typedef struct cf_handout cf_handout;

/* Takes the contents of every file under the folder into memory. Holes cost nothing. */
cf_handout *cf_handout_of(cf_scope *scope, const char *folder);
/* Writes those files under a folder, in place of any that are there. */
void cf_handout_write(const cf_handout *handout, const char *folder);
/* The name of a file that is gone from the folder, or differs there; NULL if there is none. */
const char *cf_handout_altered(const cf_handout *handout, const char *folder);

/* A copy of a tree, in which each path under one folder is under the other. */
cJSON *cf_with_paths_moved(cf_scope *scope, const cJSON *tree, const char *from, const char *to);

#endif
