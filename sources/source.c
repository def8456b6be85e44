#include "sources/source.h"

#include "base/file.h"
#include "base/limits.h"
#include "base/text.h"
#include "reference/cmf/file.h"
#include "sources/extents.h"
#include "sources/gguf/settings.h"
#include "sources/hf/folder.h"
#include "sources/hf/safetensors.h"
#include "sources/operators.h"
#include "sources/text_parts.h"

static cf_source *new_source(cf_scope *scope, cf_format format, const char *path, cf_tensors tensors)
{
    cf_source *const source = CF_NEW(scope, cf_source, 1);

    *source =
        (cf_source){.format = format, .path = path, .tensors = tensors, .settings = cf_settings_default()};
    return source;
}

typedef struct {
    cf_scope *scope;
    cf_source *source;
} settings_job;

static void read_config(cf_scope *scope, cf_scope *scratch, cf_report *report, cf_source *source)
{
    const cf_config config = cf_config_read(scope, report, source->config);

    source->settings = config.settings;
    source->is_foreign = !config.family;
    cf_require_runnable(report);

    const cf_views views = cf_source_views(scratch, source, NULL);
    cf_check_operators(&config, &views);
}

static void read_settings(cf_scope *scratch, void *arg)
{
    const settings_job *const job = arg;
    cf_source *const source = job->source;
    cf_report *const report = cf_report_new(job->scope, source->path);

    if (source->format == CF_GGUF)
        gguf_read_settings(job->scope, source->gguf, &source->settings);
    else if (source->format == CF_P64)
        source->settings = cf_settings_from_hparams(report, &source->container->p64->hparams);
    else if (source->format == CF_CMF)
        source->settings = cf_settings_from_arch(job->scope, report, source->container->cmf->arch);
    else
        read_config(job->scope, scratch, report, source);
    cf_require_runnable(report);
    cf_limit(cf_max(source->settings.layers, source->settings.head_dim), CF_MAX_RECORDS,
             "layers, or elements of a head");
}

/* A model that we cannot describe can still be copied and compared, so a fault here is kept for later. */
static void try_settings(cf_scope *scope, cf_source *source)
{
    const cf_settings *const settings = &source->settings;

    cf_try_input(&source->settings_fault, read_settings, &(settings_job){scope, source});
    if (settings->layers > 0 && cf_max(settings->layers, settings->head_dim) <= CF_MAX_RECORDS)
        source->extent = source->format == CF_P64 ? CF_P64_SETTINGS : CF_ALL_SETTINGS;
}

/* Each tensor is converted or compared by itself, so names for the same bytes would multiply the work. */
static void limit_sharing(const cf_container *file)
{
    uint64_t stored = file->bytes.size, listed = 0;

    for (size_t i = 1; i < file->shard_count; i++)
        stored += file->shards[i]->bytes.size;
    for (size_t i = 0; i < file->tensors.count; i++)
        listed = cf_add(listed, file->tensors.items[i].payload.size);
    cf_limit(listed, 2 * stored + CF_MAX_SHARED_BYTES, "bytes in tensors that overlap");
}

cf_source *cf_source_of_container(cf_scope *scope, const cf_container *file)
{
    cf_source *const source = new_source(scope, file->format, file->path, file->tensors);

    limit_sharing(file);
    source->container = file;
    try_settings(scope, source);
    cf_read_container_text(scope, source);
    return source;
}

cf_source *cf_source_of_gguf(cf_scope *scope, const gguf_file *file)
{
    cf_source *const source = new_source(scope, CF_GGUF, file->path, file->tensors);

    if (gguf_uint(file, "split.count", 1) > 1)
        cf_fail(CF_UNSUPPORTED,
                "%s is one part of a split GGUF: join the parts with llama-gguf-split --merge", file->path);
    source->gguf = file;
    try_settings(scope, source);
    source->is_foreign = !gguf_family_is_known(scope, file);
    cf_read_gguf_text(scope, source);
    return source;
}

static cf_source *open_safetensors(cf_scope *scope, const char *path)
{
    const char *const folder = cf_path_is_folder(path) ? path : cf_path_folder(scope, path);
    cf_source *const source = new_source(scope, CF_SAFETENSORS, path, safetensors_open(scope, path));

    source->config = cf_json_in(scope, folder, "config.json");
    if (source->config)
        try_settings(scope, source);
    cf_read_folder_text(scope, source, folder);
    return source;
}

cf_source *cf_source_open(cf_scope *scope, const cf_ops *ops, const char *path, cf_depth depth)
{
    if (cf_path_is_folder(path) || cf_ends_with(path, ".index.json"))
        return open_safetensors(scope, path);

    const cf_span bytes = cf_file_map(scope, path);
    switch (cf_format_of(bytes)) {
    case CF_GGUF:
        return cf_source_of_gguf(scope, gguf_read(scope, path, bytes));
    case CF_SAFETENSORS:
        return open_safetensors(scope, path);
    case CF_NO_FORMAT:
        cf_refuse(path, "not P64, CMF, GGUF or safetensors (`conform check` may tell what it is)");
    default:
        return cf_source_of_container(scope, cf_container_load(scope, ops, path, depth));
    }
}

bool cf_source_is_gguf_style(const cf_source *source)
{
    return source->format == CF_P64 ? !(source->container->p64->flags & P64_FLAG_RAW)
                                    : source->format == CF_GGUF;
}
