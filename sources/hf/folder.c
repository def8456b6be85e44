#include "sources/hf/folder.h"

#include "base/file.h"
#include "base/text.h"

const char *cf_path_in(cf_scope *scope, const char *folder, const char *name)
{
    const char *const path = cf_sprintf(scope, "%s/%s", folder, name);
    struct stat entry;

    return lstat(path, &entry) == 0 ? path : NULL;
}

const cJSON *cf_json_in(cf_scope *scope, const char *folder, const char *name)
{
    const char *const path = cf_path_in(scope, folder, name);
    return path ? cf_json_read_as_python(scope, path) : NULL;
}
