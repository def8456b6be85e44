/* The names of a set's files, which every format spells alike: BASE-00002-of-00005.cmf. */
#ifndef CF_REFERENCE_SHARD_NAME_H
#define CF_REFERENCE_SHARD_NAME_H

#include "base/scope.h"
#include "reference/format.h"

char *cf_shard_path(cf_scope *scope, cf_format format, const char *base, uint64_t no, uint64_t count);
/* The path less the ending that such a shard has; NULL if it ends otherwise. */
const char *cf_shard_base(cf_scope *scope, cf_format format, const char *path, uint64_t no, uint64_t count);

#endif
