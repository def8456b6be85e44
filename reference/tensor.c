#include "reference/tensor.h"

#include "base/buffer.h"
#include "base/text.h"

#include <stdlib.h>

void cf_tensor_set_matrix(cf_tensor *tensor, cf_dim_order order)
{
    const uint32_t rank = (uint32_t)cf_min(tensor->rank, CF_MAX_RANK);
    cf_payload *const payload = &tensor->payload;

    payload->rank = rank;
    payload->rows = payload->cols = 1;
    for (uint32_t i = 0; i < rank; i++) {
        if (i == (order == CF_FIRST_DIM_FASTEST ? 0 : rank - 1))
            payload->cols = tensor->dims[i];
        else
            payload->rows = cf_mul(payload->rows, tensor->dims[i]);
    }
}

char *cf_tensor_shape_text(cf_scope *scope, const cf_tensor *tensor)
{
    cf_buffer text = {.scope = scope};

    cf_buffer_printf(&text, "[");
    for (uint32_t i = 0; i < cf_min(tensor->rank, CF_MAX_RANK); i++)
        cf_buffer_printf(&text, "%s%" PRIu64, i ? ", " : "", tensor->dims[i]);
    cf_buffer_printf(&text, "]");
    return cf_buffer_text(&text);
}

static int compare_places(const void *left, const void *right)
{
    const cf_tensor *const a = *(const cf_tensor *const *)left;
    const cf_tensor *const b = *(const cf_tensor *const *)right;

    if (a->offset != b->offset)
        return a->offset < b->offset ? -1 : 1;
    if (a->payload.size != b->payload.size)
        return a->payload.size < b->payload.size ? -1 : 1;
    return (a > b) - (a < b);
}

cf_tensor **cf_tensors_by_offset(cf_scope *scope, const cf_tensors *tensors, size_t *count)
{
    cf_tensor **const sorted = CF_NEW(scope, cf_tensor *, tensors->count);

    *count = 0;
    for (size_t i = 0; i < tensors->count; i++)
        if (tensors->items[i].is_in_file && tensors->items[i].payload.size > 0)
            sorted[(*count)++] = &tensors->items[i];
    qsort(sorted, *count, sizeof *sorted, compare_places);
    return sorted;
}

static int compare_names(const void *left, const void *right)
{
    const cf_tensor *const a = *(const cf_tensor *const *)left;
    const cf_tensor *const b = *(const cf_tensor *const *)right;
    const int order = strcmp(a->name, b->name);

    return order != 0 ? order : (a > b) - (a < b);
}

void cf_tensors_index(cf_scope *scope, cf_tensors *tensors)
{
    tensors->by_name = CF_NEW(scope, const cf_tensor *, tensors->count);
    for (size_t i = 0; i < tensors->count; i++)
        tensors->by_name[i] = &tensors->items[i];
    qsort(tensors->by_name, tensors->count, sizeof *tensors->by_name, compare_names);
}

size_t cf_tensors_lower_bound(const cf_tensors *tensors, const char *name)
{
    size_t low = 0;

    for (size_t high = tensors->count; low < high;) {
        const size_t middle = low + (high - low) / 2;

        if (strcmp(tensors->by_name[middle]->name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const cf_tensor *cf_tensors_find(const cf_tensors *tensors, const char *name)
{
    const size_t at = cf_tensors_lower_bound(tensors, name);
    return at < tensors->count && strcmp(tensors->by_name[at]->name, name) == 0 ? tensors->by_name[at] : NULL;
}

const cf_tensor *cf_tensors_require(cf_scope *scope, const cf_tensors *tensors, const char *name)
{
    const cf_tensor *const found = cf_tensors_find(tensors, name);
    cf_nearest nearest = {.typed = name};

    if (found)
        return found;
    for (size_t i = 0; i < tensors->count; i++)
        cf_nearest_offer(&nearest, tensors->items[i].name);
    cf_fail(CF_USAGE, "there is no tensor named %s%s", name, cf_nearest_hint(scope, &nearest));
}
