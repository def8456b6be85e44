#include "sources/source.h"

#include "base/file.h"
#include "base/limits.h"
#include "base/text.h"
#include "sources/format.h"

#include <stdio.h>

static const cf_source_row *const rows[] = {[CF_P64] = &p64_source,
                                            [CF_CMF] = &cmf_source,
                                            [CF_GGUF] = &gguf_source,
                                            [CF_SAFETENSORS] = &safetensors_source};
_Static_assert(CF_COUNT(rows) == CF_NO_FORMAT, "each format needs a row");

void cf_refuse(const char *path, const char *format, ...)
{
    cf_error error;
    va_list args;

    va_start(args, format);
    vsnprintf(error.message, sizeof error.message, format, args);
    va_end(args);
    cf_fail(CF_INVALID, "%s: %s", path, error.message);
}

const cf_source_row *cf_source_row_of(cf_format format)
{
    if (format == CF_NO_FORMAT || !rows[format])
        cf_fail(CF_UNSUPPORTED, "the format %s is unsupported as a source", cf_format_names[format]);
    return rows[format];
}

cf_source *cf_source_new(cf_scope *scope, cf_format format, const char *path, cf_tensors tensors)
{
    return CF_COPY(
        scope,
        &(cf_source){.format = format, .path = path, .tensors = tensors, .settings = cf_settings_default()});
}

typedef struct {
    cf_scope *scope;
    cf_source *source;
} settings_job;

/* The largest of the counts that size an array when settings are compared. */
static uint64_t largest_count(const cf_settings *settings)
{
    return cf_max(settings->layers, cf_max(settings->head_dim, cf_global_rotary_dims(settings)));
}

static void read_settings(cf_scope *unused, void *arg)
{
    const settings_job *const job = arg;
    cf_source *const source = job->source;
    cf_report *const report = cf_report_new(job->scope, source->path);

    (void)unused;
    cf_source_row_of(source->format)->read_settings(job->scope, report, source);
    cf_require_runnable(report);
    cf_limit(largest_count(&source->settings), CF_MAX_RECORDS, "layers, or elements of a head");
}

void cf_source_try_settings(cf_scope *scope, cf_source *source)
{
    const cf_settings *const settings = &source->settings;

    source->states_settings = true;
    cf_try_input(&source->settings_fault, read_settings, &(settings_job){scope, source});
    if (settings->layers > 0 && largest_count(settings) <= CF_MAX_RECORDS)
        source->extent = cf_source_row_of(source->format)->extent;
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

static const cf_container_conventions *conventions_of(const cf_container *file)
{
    const cf_container_conventions *const conventions = &cf_source_row_of(file->format)->container;

    if (!conventions->vocabulary || !conventions->special_ids || !conventions->given_settings)
        cf_fail(CF_UNSUPPORTED, "%s: the format %s is unsupported here", file->path,
                cf_format_names[file->format]);
    return conventions;
}

cf_source *cf_source_of_container(cf_scope *scope, const cf_container *file)
{
    limit_sharing(file);
    if (file->gguf)
        return cf_source_of_gguf(scope, gguf_whole(scope, file));

    cf_source *const source = cf_source_new(scope, file->format, file->path, file->tensors);
    source->container = file;
    cf_source_try_settings(scope, source);
    if (conventions_of(file)->read_text)
        conventions_of(file)->read_text(source);
    return source;
}

cf_source *cf_source_open_container(cf_scope *scope, const cf_ops *ops, const char *path, cf_depth depth)
{
    return cf_source_of_container(scope, cf_container_load(scope, ops, path, depth));
}

cf_source *cf_source_open(cf_scope *scope, const cf_ops *ops, const char *path, cf_depth depth)
{
    const bool is_folder = cf_path_is_folder(path) || cf_ends_with(path, ".index.json");
    const cf_format format = is_folder ? CF_SAFETENSORS : cf_format_of(cf_file_map(scope, path));

    if (format == CF_NO_FORMAT)
        cf_refuse(path, "not P64, CMF, GGUF or safetensors (`conform check` may tell what it is)");
    return cf_source_row_of(format)->open(scope, ops, path, depth);
}

bool cf_source_is_gguf_style(const cf_source *source)
{
    const cf_source_row *const row = cf_source_row_of(source->format);

    return row->is_gguf_style && row->is_gguf_style(source);
}

void cf_source_shape(const cf_source *source, const cf_tensor *tensor, uint64_t shape[CF_MAX_RANK])
{
    const bool is_reversed = cf_source_is_gguf_style(source);

    for (uint32_t i = 0; i < tensor->rank; i++)
        shape[i] = tensor->dims[is_reversed ? tensor->rank - 1 - i : i];
}

const cf_given_settings *cf_given_settings_for(cf_scope *scope, const cf_container *file, const cJSON *config)
{
    return conventions_of(file)->given_settings(scope, file, config);
}

cf_vocabulary *cf_vocabulary_as_stored(cf_scope *scope, const cf_container *file)
{
    return conventions_of(file)->vocabulary(scope, file, false);
}

cf_vocabulary *cf_vocabulary_of(cf_scope *scope, const cf_container *file)
{
    return conventions_of(file)->vocabulary(scope, file, true);
}

cf_special_ids cf_special_ids_of(cf_scope *scope, const cf_container *file, const cf_vocabulary *vocabulary)
{
    return conventions_of(file)->special_ids(scope, file, vocabulary);
}
