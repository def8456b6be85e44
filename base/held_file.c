#include "base/held_file.h"

#include <search.h>

typedef struct {
    const char *path;
    cf_buffer contents;
} held_file;

static _Thread_local void *held; /* a tsearch tree */

static int compare(const void *a, const void *b)
{
    return strcmp(((const held_file *)a)->path, ((const held_file *)b)->path);
}

static void let_go(void *file)
{
    tdelete(file, &held, compare);
}

cf_buffer *cf_file_hold(cf_scope *scope, const char *path)
{
    held_file *const file = CF_COPY(scope, &(held_file){path, {.scope = scope}});
    held_file *const *const node = tsearch(file, &held, compare);

    if (!node)
        cf_fail_memory();
    if (*node == file)
        cf_defer(scope, let_go, file);
    (*node)->contents.size = 0;
    return &(*node)->contents;
}

cf_buffer *cf_file_held(const char *path)
{
    held_file *const *const node = tfind(&(held_file){.path = path}, &held, compare);

    return node ? &(*node)->contents : NULL;
}
