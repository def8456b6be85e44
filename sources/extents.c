#include "sources/extents.h"

#include <stdarg.h>
#include <stdio.h>

void cf_refuse(const char *path, const char *format, ...)
{
    cf_error error;
    va_list args;

    va_start(args, format);
    vsnprintf(error.message, sizeof error.message, format, args);
    va_end(args);
    cf_fail(CF_INVALID, "%s: %s", path, error.message);
}

void cf_attach_payload(const char *path, cf_tensor *tensor, cf_span data, cf_report *report)
{
    const uint64_t end = cf_add(tensor->offset, tensor->payload.size);

    if (end > data.size)
        cf_refuse(path, "%s ends %" PRIu64 " bytes past the end of the file, which is probably cut short",
                  tensor->name, end - data.size);
    tensor->is_in_file = true;
    tensor->payload.data = data.data + tensor->offset;
    if (tensor->payload.dtype->decode)
        cf_payload_check(report->scope, report, &tensor->payload, cf_tensor_field(tensor, 0, NULL),
                         CF_NOWHERE);
}

void cf_refuse_overlaps(const char *path, cf_tensor *const *by_offset, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (by_offset[i]->offset < by_offset[i - 1]->offset + by_offset[i - 1]->payload.size)
            cf_refuse(path, "%s and %s share bytes", by_offset[i - 1]->name, by_offset[i]->name);
}

void cf_index_distinct(cf_scope *scope, const char *path, cf_tensors *tensors)
{
    cf_tensors_index(scope, tensors);
    for (size_t i = 1; i < tensors->count; i++)
        if (strcmp(tensors->by_name[i - 1]->name, tensors->by_name[i]->name) == 0)
            cf_refuse(path, "two tensors are named %s", tensors->by_name[i]->name);
}
