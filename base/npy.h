/* Arrays of f32 on disk: NumPy's format if the path ends in .npy, and otherwise the bare values. */
#ifndef CF_BASE_NPY_H
#define CF_BASE_NPY_H

#include "base/output.h"

/* Starts such a file. Append the values in row-major order, then commit. */
cf_output *cf_array_begin(cf_scope *scope, const char *path, const uint64_t *shape, size_t rank);

enum { CF_NPY_MAX_RANK = 6 };

typedef struct {
    size_t item_size; /* 2, 4 or 8: little-endian floats */
    uint32_t rank;
    uint64_t shape[CF_NPY_MAX_RANK];
    cf_span values; /* row-major, at any alignment */
} cf_npy;

/* Fails unless the bytes are a whole .npy file of floats in C order. path is for messages. */
cf_npy cf_npy_parse(cf_scope *scope, const char *path, cf_span bytes);

#endif
