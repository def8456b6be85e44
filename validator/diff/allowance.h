/* How far honest conversion may leave a value of one tensor from its fellow in another. */
#ifndef CF_VALIDATOR_DIFF_ALLOWANCE_H
#define CF_VALIDATOR_DIFF_ALLOWANCE_H

#include "validator/diff/diff.h"

enum { CF_SPARE_ARRAYS = 4 };

/* The same whole rows of both tensors. */
typedef struct {
    const cf_ops *ops;
    uint64_t first, count;
    float *values[2];
    float *spare;  /* CF_SPARE_ARRAYS arrays, */
    uint64_t room; /* each this long: a group more than count */
} cf_band_pair;

/* All but `each`, which is the same for every band. */
cf_bounds cf_pair_allowance(const cf_ops *ops, const cf_tensor_pair *pair);
/* `each`: what quantisation allows each value of the band. NULL for nothing. */
const float *cf_band_allowance(const cf_tensor_pair *pair, const cf_band_pair *band);
/* A coarse dtype's bounds let each value be twice or half what it should. Whether all of them are. */
bool cf_is_out_of_scale(const cf_ops *ops, const cf_tensor_pair *pair);

#endif
