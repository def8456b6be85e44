/* Files that exist only in memory. Only cf_file_map and cf_path_exists find them. */
#ifndef CF_BASE_HELD_FILE_H
#define CF_BASE_HELD_FILE_H

#include "base/buffer.h"

/* An empty buffer, whose contents this thread sees under the path until the scope ends. */
cf_buffer *cf_file_hold(cf_scope *scope, const char *path);
/* NULL if this thread holds nothing under the path. */
cf_buffer *cf_file_held(const char *path);

#endif
