#include "api/file.h"
#include "base/file.h"
#include "base/text.h"
#include "kernels/ops.h"

typedef struct {
    const char *path; /* NULL for bytes */
    cf_span bytes;
    unsigned flags;
    cf_api_result result;
    conform_file *file;
} opening;

static cf_format format_asked_for(unsigned flags)
{
    static const unsigned format_flags[] = {
        [CF_P64] = CONFORM_AS_P64, [CF_CMF] = CONFORM_AS_CMF, [CF_GGUF] = CONFORM_AS_GGUF};
    CF_ASSERT_ROW_FOR_EACH_FORMAT(format_flags);

    CF_EACH_TESTED_FORMAT (format)
        if (flags & format_flags[format])
            return format;
    return CF_NO_FORMAT;
}

static const cf_container *read_container(cf_scope *scope, opening *job, const cf_ops *ops)
{
    const cf_format format = format_asked_for(job->flags);
    const cf_reading reading = {.ops = ops,
                                .depth = job->flags & CONFORM_VERIFY ? CF_DEPTH_VERIFY : CF_DEPTH_OPEN};
    cf_report *const report =
        cf_report_new(scope, job->path ? cf_sprintf(scope, "%s", job->path) : "the file");
    const bool wants_set = job->path && !(job->flags & CONFORM_ALONE) && format == CF_NO_FORMAT;

    job->result.report = report;

    const cf_container *const container =
        wants_set ? cf_container_read_set(scope, report, &reading)
                  : cf_container_read(scope, report, format,
                                      job->path ? cf_file_map(scope, job->path) : job->bytes, &reading);
    cf_report_require_clean(report);
    return container;
}

static void open_file(cf_scope *unused, void *arg)
{
    opening *const job = arg;
    cf_scope *const scope = job->result.scope;
    conform_file *const file = CF_NEW(scope, conform_file, 1);

    (void)unused;
    if (!job->path && !job->bytes.data)
        cf_fail(CF_USAGE, "the path or the bytes are NULL");
    *file = (conform_file){.scope = scope, .ops = cf_fast_ops(0), .text = CF_NEW(scope, cf_api_tokenizer, 1)};
    pthread_mutex_init(&file->text->lock, NULL);
    file->container = read_container(scope, job, &file->ops);
    file->tensors = CF_NEW(scope, conform_tensor, file->container->tensors.count);
    for (size_t i = 0; i < file->container->tensors.count; i++) {
        const cf_tensor *const tensor = &file->container->tensors.items[i];

        file->tensors[i] =
            (conform_tensor){.name = tensor->name,
                             .dtype = tensor->payload.dtype ? tensor->payload.dtype->name : NULL,
                             .dtype_id = tensor->dtype_id,
                             .rank = tensor->rank,
                             .dims = tensor->dims,
                             .elements = cf_tensor_elements(tensor),
                             .data = tensor->payload.data,
                             .size = tensor->payload.size};
    }
    job->file = file;
}

static conform_status open_with(opening job, conform_file **file, conform_error *error)
{
    const conform_status status = cf_api_call(open_file, &job, &job.result, error);

    *file = job.file;
    return status;
}

conform_status conform_open(const char *path, unsigned flags, conform_file **file, conform_error *error)
{
    return open_with((opening){.path = path, .flags = flags}, file, error);
}

conform_status conform_open_memory(const void *bytes, size_t size, unsigned flags, conform_file **file,
                                   conform_error *error)
{
    return open_with((opening){.bytes = size ? (cf_span){bytes, size} : cf_span_of(""), .flags = flags}, file,
                     error);
}

void conform_close(conform_file *file)
{
    if (file)
        cf_scope_free(file->scope);
}

const char *conform_format(const conform_file *file)
{
    return cf_format_names[file->container->format];
}
