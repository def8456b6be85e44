#include "conformance/export.h"

#include "base/file.h"
#include "base/text.h"
#include "conformance/parallel.h"

typedef struct {
    const char *folder;
    const cf_case **cases;
    cJSON **entries; /* each belongs to one job, and hangs in the manifest */
    size_t count;
} export_job;

static void make_paths_relative(cJSON *tree, const cf_trial *trial, const char *root)
{
    cJSON *child;

    if (cJSON_IsString(tree) && cf_after_prefix(tree->valuestring, trial->folder)) {
        const char *const rest = tree->valuestring + strlen(root) + 1;
        memmove(tree->valuestring, rest, strlen(rest) + 1);
    }
    cJSON_ArrayForEach (child, tree)
        make_paths_relative(child, trial, root);
}

static void export_case(cf_scope *scope, void *arg, size_t position)
{
    const export_job *const job = arg;
    const cf_case *const test = job->cases[position];
    cJSON *const entry = job->entries[position];
    cf_trial *const trial =
        cf_trial_build(scope, test, cf_sprintf(scope, "%s/cases/%04zu", job->folder, test->index));
    const cJSON *argument;

    cf_case_describe(test, entry);
    cJSON_ArrayForEach (argument, trial->request)
        if (!cf_json_get(entry, argument->string) && strcmp(argument->string, "out") != 0)
            cf_json_put_copy(entry, argument->string, argument);
    if (trial->earlier)
        cf_json_put_copy(entry, "earlier", trial->earlier);
    if (test->is_huge)
        cf_json_put_bool(entry, "huge", true);
    if (test->op->export && test->expect == CF_EXPECT_ACCEPT)
        test->op->export(trial, entry);
    make_paths_relative(entry, trial, job->folder);
}

/* Files left from another version of a case would be taken for its shards or its signature. */
static void clear_earlier_export(cf_scope *scope, const char *folder, const char *manifest_path)
{
    const char *const cases = cf_sprintf(scope, "%s/cases", folder);

    if (cf_path_exists(manifest_path)) {
        const cJSON *const old =
            cf_json_parse(scope, cf_span_of(cf_file_read_text(scope, manifest_path)), &(cf_json_fault){0});
        const char *const generator = cf_json_text(old, "generator");

        if (!generator || strcmp(generator, "conform export") != 0)
            cf_fail(CF_USAGE, "%s is not from conform export: choose another folder", manifest_path);
        cf_folder_remove(cases);
    } else if (cf_path_exists(cases)) {
        cf_fail(CF_USAGE, "%s is not from conform export: choose another folder", cases);
    }
}

static void write_manifest(cf_scope *scope, const char *path, const cJSON *manifest)
{
    cf_file_write(scope, path,
                  cf_span_of(cf_sprintf(scope, "%s\n", cf_json_print_indented(scope, manifest))));
}

void cf_export(cf_scope *scope, const cf_suite *suite, const bool *is_selected, const char *folder,
               cJSON *manifest)
{
    const char *const manifest_path = cf_sprintf(scope, "%s/manifest.json", folder);
    export_job job = {folder, CF_NEW(scope, const cf_case *, suite->count),
                      CF_NEW(scope, cJSON *, suite->count), 0};

    cf_folder_make(scope, folder);
    clear_earlier_export(scope, folder, manifest_path);
    /* With no "cases" yet: an export that is cut short can be run again, and cannot be taken for a whole one.
     */
    cf_json_put_text(manifest, "generator", "conform export");
    write_manifest(scope, manifest_path, manifest);

    cJSON *const profiles = cf_json_put_object(manifest, "profiles");
    cJSON *const entries = cf_json_put_array(manifest, "cases");
    for (size_t i = 0; i < suite->profile_count; i++)
        cf_json_put_text(profiles, suite->profiles[i]->name, suite->profiles[i]->description);
    for (size_t i = 0; i < suite->count; i++)
        if (is_selected[i]) {
            job.cases[job.count] = &suite->cases[i];
            job.entries[job.count++] = cf_json_put_object(entries, NULL);
        }
    cf_parallel(scope, cf_core_count(), job.count, export_case, &job);
    write_manifest(scope, manifest_path, manifest);
}
