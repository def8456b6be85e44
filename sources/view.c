#include "sources/view.h"

#include <math.h>

cf_view cf_view_of(const cf_tensor *tensor)
{
    cf_view view = {.name = tensor->name,
                    .stored = tensor,
                    .rank = tensor->rank,
                    .rows = tensor->payload.rows,
                    .cols = tensor->payload.cols};

    memcpy(view.dims, tensor->dims, tensor->rank * sizeof *view.dims);
    return view;
}

static cf_view as_matrix(cf_view view, uint64_t rows)
{
    memset(view.dims, 0, sizeof view.dims);
    view.rank = 2;
    view.dims[0] = view.rows = rows;
    view.dims[1] = view.cols;
    return view;
}

cf_view cf_view_rows(cf_view view, const uint64_t *rows, uint64_t count)
{
    view.row_map = rows;
    return as_matrix(view, count);
}

cf_view cf_view_row_range(cf_view view, uint64_t first, uint64_t count)
{
    view.first_row += first;
    return as_matrix(view, count);
}

cf_view cf_view_cols(cf_view view, const uint64_t *cols, uint64_t count)
{
    view.col_map = cols;
    view.dims[view.rank - 1] = view.cols = count;
    return view;
}

bool cf_view_is_whole(const cf_view *view)
{
    return !view->row_map && !view->col_map && view->values == CF_AS_STORED &&
           view->rows == view->stored->payload.rows;
}

char *cf_view_shape_text(cf_scope *scope, const cf_view *view)
{
    cf_tensor shape = {.rank = view->rank};

    memcpy(shape.dims, view->dims, sizeof shape.dims);
    return cf_tensor_shape_text(scope, &shape);
}

uint64_t cf_view_run(const cf_view *view, uint64_t first, uint64_t count)
{
    const uint64_t col = first % view->cols, in_row = cf_min(count, view->cols - col);
    uint64_t run = 1;

    if (!view->col_map)
        return view->row_map ? in_row : count;
    while (run < in_row && view->col_map[col + run] == view->col_map[col] + run)
        run++;
    return run;
}

void cf_view_read(const cf_ops *ops, float *out, const cf_view *view, uint64_t first, uint64_t count)
{
    for (uint64_t done = 0, run; done < count; done += run) {
        run = cf_view_run(view, first + done, count - done);
        ops->decode(ops, out + done, &view->stored->payload, cf_view_stored_index(view, first + done), run);
    }
    for (uint64_t i = 0; view->values != CF_AS_STORED && i < count; i++)
        out[i] = view->values == CF_SCALED     ? out[i] * view->factor
                 : view->values == CF_LESS_ONE ? out[i] - 1
                                               : (float)log(-(double)out[i]);
}

cf_span cf_view_row_bytes(const cf_view *view, uint64_t row)
{
    const cf_payload *const stored = &view->stored->payload;

    if (view->col_map || view->values != CF_AS_STORED || !stored->is_decodable ||
        (stored->dtype->is_quantised && stored->dtype->shape != CF_SHAPE_ROWS))
        return (cf_span){0};

    const uint64_t size = cf_dtype_size(stored->dtype, 1, stored->cols);
    return (cf_span){stored->data + size * (view->first_row + (view->row_map ? view->row_map[row] : row)),
                     size};
}

typedef struct {
    const cf_ops *ops;
    cf_view view;
} view_reader;

static void decode_view(float *out, const cf_payload *payload, uint64_t first, uint64_t count)
{
    const view_reader *const reader = (const view_reader *)payload->data;
    cf_view_read(reader->ops, out, &reader->view, first, count);
}

cf_payload cf_view_payload(cf_scope *scope, const cf_ops *ops, const cf_view *view)
{
    static const cf_dtype viewed = {.name = "view", .id = UINT32_MAX, .decode = decode_view};
    cf_payload payload = view->stored->payload;

    cf_payload_require_decodable(&payload, view->stored->name);
    payload.rank = view->rank;
    payload.rows = view->rows;
    payload.cols = view->cols;
    if (cf_view_is_whole(view))
        return payload;
    if (!view->row_map && cf_view_row_bytes(view, 0).data) {
        payload.data = cf_view_row_bytes(view, 0).data;
        payload.size = cf_dtype_size(payload.dtype, view->rows, view->cols);
        return payload;
    }

    view_reader *const reader = CF_COPY(scope, &(view_reader){ops, *view});
    payload.dtype = &viewed;
    payload.data = (const uint8_t *)reader;
    payload.size = 0;
    return payload;
}
