#include "conformance/suite/forward/reweigh.h"
#include "conformance/suite/dtypes/answer.h"

/* Gives the weight values of its own, in f32, which the caller may change. */
static float *detach(cf_scope *scope, cf_weight *weight)
{
    cf_tensor *const copy = CF_COPY(scope, weight->tensor);
    float *const values = cf_decode_all(scope, &copy->payload);

    copy->payload = cf_payload_of_floats(values, copy->payload.rows, copy->payload.cols);
    *weight = (cf_weight){.tensor = copy, .basis = weight->basis};
    return values;
}

void cf_weight_shift(cf_scope *scope, cf_weight *weight, float offset)
{
    float *const values = weight->tensor ? detach(scope, weight) : NULL;

    for (size_t i = 0; values && i < cf_tensor_elements(weight->tensor); i++)
        values[i] += offset;
}

static void reorder(cf_scope *scope, float *values, cf_reordering how, size_t stride)
{
    const size_t block = how.size * stride;
    float *const start = values + how.first * stride;
    const float *const old = cf_copy(scope, start, how.count * block * sizeof(float));

    for (size_t i = 0; i < how.count; i++)
        memcpy(start + i * block, old + how.order[i] * block, block * sizeof(float));
}

void cf_weight_reorder_rows(cf_scope *scope, cf_weight *weight, cf_reordering how)
{
    if (weight->tensor) {
        float *const values = detach(scope, weight);

        reorder(scope, values, how, weight->tensor->payload.cols);
    }
}

void cf_weight_reorder_columns(cf_scope *scope, cf_weight *weight, cf_reordering how)
{
    float *const values = weight->tensor ? detach(scope, weight) : NULL;

    for (size_t row = 0; values && row < cf_weight_rows(weight); row++)
        reorder(scope, values + row * weight->tensor->payload.cols, how, 1);
}

const size_t *cf_transposed_order(cf_scope *scope, size_t rows, size_t columns)
{
    size_t *const order = CF_NEW(scope, size_t, rows * columns);

    for (size_t i = 0; i < rows * columns; i++)
        order[i] = i % rows * columns + i / rows;
    return order;
}

const size_t *cf_reversed_order(cf_scope *scope, size_t count)
{
    size_t *const order = CF_NEW(scope, size_t, count);

    for (size_t i = 0; i < count; i++)
        order[i] = count - 1 - i;
    return order;
}
