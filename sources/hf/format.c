/* Safetensors as a source, with the folder around it, which means what transformers takes it to mean. */
#include "sources/format.h"

#include "base/file.h"
#include "sources/hf/folder.h"
#include "sources/hf/folder_text.h"
#include "sources/hf/safetensors.h"
#include "sources/operators.h"

static cf_source *open_source(cf_scope *scope, const cf_ops *ops, const char *path, cf_depth depth)
{
    const char *const folder = cf_path_is_folder(path) ? path : cf_path_folder(scope, path);
    cf_source *const source = cf_source_new(scope, CF_SAFETENSORS, path, safetensors_open(scope, path));

    (void)ops;
    (void)depth;
    source->config = cf_json_in(scope, folder, "config.json");
    if (source->config)
        cf_source_try_settings(scope, source);
    cf_read_folder_text(scope, source, folder);
    return source;
}

static void read_settings(cf_scope *scope, cf_report *report, cf_source *source)
{
    const cf_config config = cf_config_read(scope, report, source->config);

    source->settings = config.settings;
    source->is_foreign = !config.family || config.has_foreign_layout;
    source->layout = config.layout;
    if (report->raised[MODEL_SETTING] == 0 &&
        report->raised[MODEL_UNSUPPORTED] == (uint64_t)cJSON_GetArraySize(config.other_maths))
        source->other_maths = config.other_maths->child ? config.other_maths : NULL;
    cf_require_runnable(report);

    CF_SCRATCH(scratch, scope);
    const cf_views views = cf_source_views(scratch, source, NULL);
    cf_check_operators(&config, &views);
}

static const cJSON *stated_settings(cf_scope *scope, const cf_source *source)
{
    static const char *const incidental[] = {
        "_name_or_path", "transformers_version", "dtype",        "torch_dtype",
        "use_cache",     "initializer_range",    "architectures"};
    cJSON *const config = cf_json_copy(scope, source->config);

    for (size_t i = 0; i < CF_COUNT(incidental); i++)
        cJSON_DeleteItemFromObjectCaseSensitive(config, incidental[i]);
    return config;
}

const cf_source_row safetensors_source = {
    .open = open_source,
    .read_settings = read_settings,
    .extent = CF_ALL_SETTINGS,
    .stated_settings = stated_settings,
    .vocabulary = cf_folder_vocabulary,
    .roles = cf_folder_roles,
    .holds_template = true,
};
