#include "base/guard.h"

#include "base/bytes.h"

#include <limits.h>
#include <search.h>
#include <stdlib.h>

typedef enum { INPUT, MADE, CLAIMED, CHOSEN } file_role;

/* A file by its inode or, for a claim, by its folder's inode and its name. */
typedef struct {
    uint64_t role, device, inode;
    char name[NAME_MAX + 1];
} entry;

typedef struct guard {
    struct guard *outer;
    void *entries; /* a tsearch tree */
} guard;

static _Thread_local guard *active;

static void end(void *arg)
{
    const guard *const g = arg;

    tdestroy(g->entries, free);
    active = g->outer;
}

void cf_guard_begin(cf_scope *scope)
{
    guard *const g = CF_NEW(scope, guard, 1);

    g->outer = active;
    active = g;
    cf_defer(scope, end, g);
}

static int compare(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(entry));
}

static entry entry_for(file_role role, const struct stat *file)
{
    return (entry){.role = role, .device = file->st_dev, .inode = file->st_ino};
}

static bool has(entry sought)
{
    return active && tfind(&sought, &active->entries, compare);
}

static void add(entry added)
{
    if (!active || has(added))
        return;

    entry *const copy = malloc(sizeof *copy);
    if (copy)
        *copy = added;
    if (!copy || !tsearch(copy, &active->entries, compare)) {
        free(copy);
        cf_fail_memory();
    }
}

static void drop(entry dropped)
{
    entry *const *const node = active ? tfind(&dropped, &active->entries, compare) : NULL;

    if (node) {
        entry *const copy = *node;

        tdelete(&dropped, &active->entries, compare);
        free(copy);
    }
}

void cf_guard_input(const char *path)
{
    struct stat file;

    if (active && stat(path, &file) == 0 && S_ISREG(file.st_mode) && !has(entry_for(MADE, &file)))
        add(entry_for(INPUT, &file));
}

void cf_guard_release(const char *path)
{
    struct stat file;

    if (stat(path, &file) == 0)
        drop(entry_for(INPUT, &file));
}

void cf_guard_chosen(const char *path)
{
    struct stat file;

    if (stat(path, &file) == 0)
        add(entry_for(CHOSEN, &file));
}

void cf_guard_require_chosen(const struct stat *file, const char *path)
{
    if (active && !has(entry_for(CHOSEN, file)))
        cf_fail(CF_IO, "cannot write %s: a pipe or a device is in its place", path);
}

void cf_guard_made(const struct stat *file)
{
    drop(entry_for(INPUT, file));
    add(entry_for(MADE, file));
}

void cf_guard_forget(const struct stat *file)
{
    if (file->st_nlink == 1)
        drop(entry_for(INPUT, file));
    drop(entry_for(MADE, file));
}

void cf_guard_require_no_input(const struct stat *file, const char *path)
{
    if (has(entry_for(INPUT, file)))
        cf_fail(CF_USAGE, "%s is also an input: choose another name for the output", path);
}

static void end_claim(void *claim)
{
    drop(*(const entry *)claim);
}

void cf_guard_claim(cf_scope *scope, const struct stat *folder, const char *name, const char *path)
{
    entry *const claim = CF_NEW(scope, entry, 1);

    *claim = entry_for(CLAIMED, folder);
    memcpy(claim->name, name, strnlen(name, NAME_MAX));
    if (has(*claim))
        cf_fail(CF_USAGE, "%s is named twice: choose a file for each output", path);
    add(*claim);
    cf_defer(scope, end_claim, claim);
}
