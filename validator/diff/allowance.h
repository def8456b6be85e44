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
    float *spare;               /* CF_SPARE_ARRAYS arrays, */
    uint64_t room;              /* each this long: a group more than count */
    const float *own_bounds[2]; /* set by cf_band_allowance: of each dtype alone, or NULL; the coarser's may
                                   be the sum */
} cf_band_pair;

/* Whether this side's quantisation (0 for A) may explain a difference. */
bool cf_counts_as_quantised(const cf_tensor_pair *pair, size_t side);
/* Whether it may, and has under three bits a weight. */
bool cf_is_rough(const cf_tensor_pair *pair, size_t side);
bool cf_has_ternary(const cf_tensor_pair *pair);
/* The side that is the worse estimate of the source. */
size_t cf_coarser_side(const cf_tensor_pair *pair);

/* All but `each`, which is the same for every band. */
cf_bounds cf_pair_allowance(const cf_ops *ops, const cf_tensor_pair *pair);
/* `each`: what quantisation allows each value of the band. NULL for nothing. */
const float *cf_band_allowance(const cf_tensor_pair *pair, cf_band_pair *band);

/* For each value, and then zeros to the end of a group, as the band's values get too. */
typedef struct {
    const float *slack; /* how far the finer side may lie from the source */
    const float *whole; /* how far the two may lie apart; not set for a rough pair */
} cf_spelt_bounds;

cf_spelt_bounds cf_spell_bounds(const cf_tensor_pair *pair, const cf_band_pair *band,
                                const cf_bounds *bounds);

#endif
