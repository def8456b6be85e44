/* Compares two folders from `forward --trace`, step by step. */
#ifndef CF_VALIDATOR_DIFF_TRACES_H
#define CF_VALIDATOR_DIFF_TRACES_H

#include "reference/ops.h"
#include "validator/diff/errors.h"

typedef struct {
    const char *name;     /* the file's, less ".npy" */
    bool is_layer_output; /* the residual stream after a layer */
    bool has_other_shape;
    uint64_t width;
    cf_errors errors;
} cf_trace_step;

typedef struct {
    cf_trace_step *steps; /* those that both folders hold, in order */
    size_t count;
    size_t unmatched;             /* how many only one holds */
    const cf_trace_step *parting; /* the first that differs, or NULL */
} cf_trace_diff;

bool cf_is_trace_folder(cf_scope *scope, const char *path);
/* A value may be off by tolerance times the sum of its magnitude and its token's root mean square. */
cf_trace_diff cf_diff_traces(cf_scope *scope, const cf_ops *ops, const char *a, const char *b,
                             float tolerance);

#endif
