#include "conformance/runner/export_folder.h"

#include "base/file.h"
#include "base/guard.h"
#include "base/output.h"
#include "base/text.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <unistd.h>

static const char generator[] = "conform export";

/* Relative to the export's folder. */
typedef struct {
    const char **items;
    size_t count;
} path_list;

struct cf_export_folder {
    cf_scope *scope;
    const char *folder, *manifest_path, *staging;
    path_list earlier;
};

static char *path_of(const cf_export_folder *to, const char *relative)
{
    return cf_sprintf(to->scope, "%s/%s", to->folder, relative);
}

static void list_files(cf_scope *scope, path_list *list, const char *root, const char *relative)
{
    const char *const path = cf_sprintf(scope, "%s/%s", root, relative);
    struct stat entry;
    size_t count;

    if (lstat(path, &entry) != 0)
        return;
    if (!S_ISDIR(entry.st_mode)) {
        *CF_PUSH(scope, list->items, list->count) = relative;
        return;
    }

    char **const inside = cf_folder_list(scope, path, &count);
    for (size_t i = 0; i < count; i++)
        list_files(scope, list, root, cf_sprintf(scope, "%s/%s", relative, cf_path_name(inside[i])));
}

static bool lies_among_cases(const char *relative)
{
    return relative && cf_after_prefix(relative, "cases/") && !strstr(relative, "/..");
}

/* Version 0.1.0 kept no list, and gave a case's files these names. */
static void list_unlisted_case(cf_export_folder *to, const char *file)
{
    static const char *const names[] = {"model.cmf",
                                        "model.p64",
                                        "model.cmf.sig",
                                        "model-0000?-of-0000?.cmf",
                                        "base.cmf",
                                        "donor.cmf",
                                        "counts.json",
                                        "signing.key",
                                        "expected.cmf",
                                        "expected.f32",
                                        "expected.sig",
                                        "source.gguf",
                                        "source/config.json",
                                        "source/model.safetensors",
                                        "source/tokenizer.json",
                                        "source/tokenizer_config.json"};
    const char *const end = lies_among_cases(file) ? strchr(file + strlen("cases/"), '/') : NULL;
    path_list found = {0};

    if (end)
        list_files(to->scope, &found, to->folder, cf_sprintf(to->scope, "%.*s", (int)(end - file), file));
    for (size_t i = 0; i < found.count; i++)
        for (size_t n = 0; n < CF_COUNT(names); n++)
            if (fnmatch(names[n], found.items[i] + (end - file) + 1, FNM_PATHNAME) == 0)
                *CF_PUSH(to->scope, to->earlier.items, to->earlier.count) = found.items[i];
}

static void read_earlier_manifest(cf_export_folder *to)
{
    const cJSON *const old = cf_json_parse(
        to->scope, cf_span_of(cf_file_read_text(to->scope, to->manifest_path)), &(cf_json_fault){0});
    const cJSON *const files = cf_json_get(old, "files");
    const cJSON *const unlisted = files ? NULL : cf_json_get(old, "cases");

    if (!cf_json_says(old, "generator", generator))
        cf_fail(CF_USAGE, "%s is not from conform export: choose another folder", to->manifest_path);
    cf_guard_release(to->manifest_path);
    CF_EACH_JSON (item, files)
        if (lies_among_cases(cJSON_GetStringValue(item)))
            *CF_PUSH(to->scope, to->earlier.items, to->earlier.count) = item->valuestring;
    CF_EACH_JSON (item, unlisted)
        list_unlisted_case(to, cf_json_text(item, "file"));
    cf_texts_sort(to->earlier.items, to->earlier.count);
}

/* With no "cases": an export that is cut short can be run again, and cannot be taken for a whole one. */
static cJSON *unfinished_manifest(cf_scope *scope)
{
    cJSON *const manifest = cf_json_new_object(scope);

    cf_json_put_text(manifest, "generator", generator);
    cf_json_put_array(manifest, "files");
    return manifest;
}

static void write_manifest(const cf_export_folder *to, const cJSON *manifest)
{
    cf_file_write(to->scope, to->manifest_path,
                  cf_span_of(cf_sprintf(to->scope, "%s\n", cf_json_print_indented(to->scope, manifest))));
}

static void put_files(cJSON *manifest, path_list list)
{
    cJSON *const files = cJSON_GetObjectItemCaseSensitive(manifest, "files");

    for (size_t i = 0; i < list.count; i++)
        cf_json_put_text(files, NULL, list.items[i]);
}

cf_export_folder *cf_export_folder_open(cf_scope *scope, const char *folder)
{
    cf_export_folder *const to = CF_NEW(scope, cf_export_folder, 1);

    *to = (cf_export_folder){scope, folder, .manifest_path = cf_sprintf(scope, "%s/manifest.json", folder)};

    const char *const cases = path_of(to, "cases");
    cf_folder_make(scope, folder);
    if (cf_path_exists(to->manifest_path))
        read_earlier_manifest(to);
    else if (cf_path_exists(cases))
        cf_fail(CF_USAGE, "%s is not from conform export: choose another folder", cases);
    else
        write_manifest(to, unfinished_manifest(scope));
    cf_folder_make(scope, cases);
    to->staging = cf_folder_temporary_in(scope, cases);
    return to;
}

const char *cf_export_folder_staging(const cf_export_folder *to)
{
    return to->staging;
}

static void require_room(const cf_export_folder *to, path_list built)
{
    struct stat entry;

    for (size_t i = 0; i < built.count; i++) {
        const char *const path = path_of(to, built.items[i]);

        if (!cf_texts_contain(to->earlier.items, to->earlier.count, built.items[i]) &&
            (lstat(path, &entry) == 0 || errno != ENOENT))
            cf_fail(CF_USAGE, "%s is not from conform export: move it, or choose another folder", path);
    }
    for (size_t i = 0; i < to->earlier.count; i++)
        cf_file_require_writable(path_of(to, to->earlier.items[i]));
}

/* Files left from another version of a case would be taken for its shards or its signature. */
static void remove_earlier(const cf_export_folder *to)
{
    for (size_t i = 0; i < to->earlier.count; i++) {
        cf_file_remove(path_of(to, to->earlier.items[i]));
        for (const char *folder = cf_path_folder(to->scope, to->earlier.items[i]);
             strchr(folder, '/') && rmdir(path_of(to, folder)) == 0;)
            folder = cf_path_folder(to->scope, folder);
    }
}

void cf_export_folder_commit(cf_export_folder *to, cJSON *manifest)
{
    cJSON *const unfinished = unfinished_manifest(to->scope);
    path_list built = {0};

    list_files(to->scope, &built, to->staging, "cases");
    require_room(to, built);
    put_files(unfinished, to->earlier);
    put_files(unfinished, built);
    write_manifest(to, unfinished);
    remove_earlier(to);
    for (size_t i = 0; i < built.count; i++) {
        const char *const path = path_of(to, built.items[i]);

        cf_folder_make(to->scope, cf_path_folder(to->scope, path));
        if (rename(cf_sprintf(to->scope, "%s/%s", to->staging, built.items[i]), path) != 0)
            cf_fail_errno("write", path);
    }
    cf_json_put_text(manifest, "generator", generator);
    cf_json_put_array(manifest, "files");
    put_files(manifest, built);
    write_manifest(to, manifest);
}
