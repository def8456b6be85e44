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

void cf_attach_payload(cf_scope *scope, cf_tensor *tensor, cf_span data)
{
    tensor->is_in_file = true;
    tensor->payload.data = data.data + tensor->offset;
    if (tensor->payload.dtype->decode)
        cf_payload_index(scope, &tensor->payload);
}

size_t cf_first_overlap(cf_tensor *const *by_offset, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (by_offset[i]->offset < cf_range_end(cf_tensor_range(by_offset[i - 1])))
            return i;
    return 0;
}

const cf_tensor *cf_repeated_name(const cf_tensors *tensors)
{
    for (size_t i = 1; i < tensors->count; i++)
        if (strcmp(tensors->by_name[i - 1]->name, tensors->by_name[i]->name) == 0)
            return tensors->by_name[i];
    return NULL;
}
