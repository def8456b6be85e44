/* §9's growth in place. No byte that the file holds changes, but for its envelope, and that only once the new
 * tail is on the disk. A failure takes the tail off again; a kill leaves it behind as dead space. */
#ifndef CF_PRODUCER_EDIT_APPEND_H
#define CF_PRODUCER_EDIT_APPEND_H

#include "reference/cmf/file.h"

typedef struct cf_appender cf_appender;

/* file is one accepted file. It stays locked against other appenders until the scope ends. */
cf_appender *cf_append_begin(cf_scope *scope, const cf_ops *ops, const cf_container *file);
/* described gives the name, dtype and shape. */
void cf_append_tensor(cf_appender *appender, const cf_tensor *described, cf_span bytes);
/* Gives the file's new size. May be called again, with another header. */
uint64_t cf_append_commit(cf_appender *appender, const cJSON *header);

#endif
