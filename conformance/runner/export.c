#include "conformance/runner/export.h"

#include "base/parallel.h"
#include "base/text.h"
#include "conformance/runner/export_folder.h"
#include "conformance/runner/snapshot.h"

typedef struct {
    const char *folder;
    const cf_case **cases;
    cJSON **entries; /* each is filled in by one job, and is already part of the manifest */
    size_t count;
} export_job;

static void export_case(cf_scope *scope, void *arg, size_t position)
{
    const export_job *const job = arg;
    const cf_case *const test = job->cases[position];
    cJSON *const entry = job->entries[position];
    cf_trial *const trial =
        cf_trial_build(scope, test, cf_sprintf(scope, "%s/cases/%04zu", job->folder, test->index));

    cf_case_describe(test, entry);
    CF_EACH_JSON (argument, trial->request)
        if (!cf_json_get(entry, argument->string) && strcmp(argument->string, "out") != 0)
            cf_json_put_copy(entry, argument->string, argument);
    if (trial->earlier)
        cf_json_put_copy(entry, "earlier", trial->earlier);
    if (test->is_huge)
        cf_json_put_bool(entry, "huge", true);
    if (test->op->export && test->expect == CF_EXPECT_ACCEPT)
        test->op->export(trial, entry);
    cf_move_paths(scope, entry, trial->folder, trial->folder + strlen(job->folder) + 1);
}

void cf_export(cf_scope *scope, const cf_suite *suite, const bool *is_selected, const char *folder,
               cJSON *manifest)
{
    cf_export_folder *const to = cf_export_folder_open(scope, folder);
    export_job job = {cf_export_folder_staging(to), CF_NEW(scope, const cf_case *, suite->count),
                      CF_NEW(scope, cJSON *, suite->count), 0};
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
    cf_export_folder_commit(to, manifest);
}
