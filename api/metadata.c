#include "api/file.h"
#include "validator/outline.h"

typedef struct {
    const cf_container *file;
    char **json;
} describing;

static void describe(cf_scope *scope, void *arg)
{
    const describing *const job = arg;
    const cf_outline outline = {.file = job->file, .report = cf_report_new(scope, job->file->path)};
    cJSON *const facts = cf_json_new_object(scope);

    cf_outline_describe(scope, &outline, facts);

    cJSON *const metadata = cf_json_copy(scope, cf_json_get(facts, "header"));
    cf_json_put_copy(metadata, "format", cf_json_get(facts, "format"));
    cf_json_put_copy(metadata, "masks", cf_json_get(facts, "masks"));
    cf_json_put_copy(metadata, "skills", cf_json_get(facts, "skills"));
    *job->json = cf_api_give(cf_span_of(cf_json_print(scope, metadata)));
}

conform_status conform_metadata(const conform_file *file, char **json, conform_error *error)
{
    *json = NULL;
    return cf_api_call(describe, &(describing){file->container, json}, NULL, error);
}
