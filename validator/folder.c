#include "base/file.h"
#include "base/text.h"
#include "validator/check.h"

#include <unistd.h>

typedef struct {
    cf_scope *scope;
    char **paths;
    size_t count;
} model_list;

/* A file that is too damaged to know by its content is still wanted, if its name claims a model. */
static bool is_model(cf_scope *scope, const char *path)
{
    struct stat info;

    if (cf_format_of_path(path) != CF_NO_FORMAT)
        return true;
    if (stat(path, &info) != 0 || !S_ISREG(info.st_mode) || access(path, R_OK) != 0)
        return false;

    CF_SCRATCH(scratch, scope);
    return cf_format_is_tested(cf_format_of(cf_file_map(scratch, path)));
}

static void collect(model_list *list, const char *folder)
{
    /* A Hugging Face cache keeps each file nameless in blobs/, and links to it from snapshots/. */
    const bool is_cache = cf_path_is_folder(cf_sprintf(list->scope, "%s/snapshots", folder));
    size_t count;
    char **const paths = cf_folder_list(list->scope, folder, &count);

    for (size_t i = 0; i < count; i++) {
        struct stat info;

        if (is_cache && strcmp(cf_path_name(paths[i]), "blobs") == 0)
            continue;
        if (lstat(paths[i], &info) == 0 && S_ISDIR(info.st_mode))
            collect(list, paths[i]);
        else if (is_model(list->scope, paths[i]))
            *CF_PUSH(list->scope, list->paths, list->count) = paths[i];
    }
}

char **cf_models_in_folder(cf_scope *scope, const char *folder, size_t *count)
{
    model_list list = {.scope = scope};

    collect(&list, folder);
    *count = list.count;
    return list.paths;
}
