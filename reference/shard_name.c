#include "reference/shard_name.h"

#include "base/text.h"

char *cf_shard_path(cf_scope *scope, cf_format format, const char *base, uint64_t no, uint64_t count)
{
    return cf_sprintf(scope, "%s-%05" PRIu64 "-of-%05" PRIu64 ".%s", base, no, count,
                      cf_format_names[format]);
}

const char *cf_shard_base(cf_scope *scope, cf_format format, const char *path, uint64_t no, uint64_t count)
{
    const char *const ending = cf_shard_path(scope, format, "", no, count);

    return cf_ends_with(path, ending) ? cf_sprintf(scope, "%.*s", (int)(strlen(path) - strlen(ending)), path)
                                      : NULL;
}
