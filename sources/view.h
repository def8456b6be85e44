/* A tensor seen through a change of convention: another name and shape, chosen rows and columns. */
#ifndef CF_SOURCES_VIEW_H
#define CF_SOURCES_VIEW_H

#include "reference/ops.h"
#include "reference/tensor.h"

/* GGUF stores some vectors with part of the maths already applied, and CMF some matrices. */
typedef enum { CF_AS_STORED, CF_LESS_ONE, CF_LOG_OF_NEGATIVE, CF_SCALED } cf_value_map;

typedef struct {
    const char *name;
    const cf_tensor *stored;
    uint32_t rank;
    uint64_t dims[CF_MAX_RANK]; /* the last varies fastest */
    uint64_t rows, cols;
    uint64_t first_row;                /* of the stored tensor; row_map counts from here */
    const uint64_t *row_map, *col_map; /* the stored index of each row or column; NULL keeps the order */
    cf_value_map values;
    float factor; /* of CF_SCALED; or else 0 */
} cf_view;

/* All of a tensor whose last dimension varies fastest. */
cf_view cf_view_of(const cf_tensor *tensor);
/* A matrix of the given rows, in that order. The view must not have a row_map yet. */
cf_view cf_view_rows(cf_view view, const uint64_t *rows, uint64_t count);
/* A matrix of consecutive rows. */
cf_view cf_view_row_range(cf_view view, uint64_t first, uint64_t count);
/* The given columns, or elements of a vector. The view must not have a col_map yet. */
cf_view cf_view_cols(cf_view view, const uint64_t *cols, uint64_t count);

/* Whether the view's values are those of the stored tensor, all of them and in order. */
bool cf_view_is_whole(const cf_view *view);
char *cf_view_shape_text(cf_scope *scope, const cf_view *view);

/* As stored; NULL if unknown. */
static inline const cf_dtype *cf_view_dtype(const cf_view *view)
{
    return view->stored->payload.dtype;
}

static inline uint64_t cf_view_elements(const cf_view *view)
{
    return view->rows * view->cols;
}

static inline bool cf_view_has_values(const cf_view *view)
{
    return view->stored->payload.is_decodable && cf_tensor_elements(view->stored) > 0;
}

/* Where one of the view's elements lies among the stored tensor's. */
static inline uint64_t cf_view_stored_index(const cf_view *view, uint64_t index)
{
    const uint64_t row = index / view->cols, col = index % view->cols;

    return (view->first_row + (view->row_map ? view->row_map[row] : row)) * view->stored->payload.cols +
           (view->col_map ? view->col_map[col] : col);
}

/* How many of the elements [first, first + count) follow one another in the stored tensor too. */
uint64_t cf_view_run(const cf_view *view, uint64_t first, uint64_t count);
/* Decodes elements [first, first + count). Neither fails nor allocates. */
void cf_view_read(const cf_ops *ops, float *out, const cf_view *view, uint64_t first, uint64_t count);
/* The view's values as a payload that can be decoded, without a copy. Fails if they cannot be. */
cf_payload cf_view_payload(cf_scope *scope, const cf_ops *ops, const cf_view *view);
/* The stored bytes of a row, if each row has its own and no column is moved; else data is NULL. */
cf_span cf_view_row_bytes(const cf_view *view, uint64_t row);

#endif
