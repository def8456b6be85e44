/* Changes to a probe (see probe.h), each of which says what its argument means. */
#ifndef CF_CONFORMANCE_SUITE_DTYPES_CHANGES_H
#define CF_CONFORMANCE_SUITE_DTYPES_CHANGES_H

#include "conformance/suite/dtypes/probe.h"

typedef void cf_probe_change(cf_tensor *tensor, int64_t argument);

/* Gives the new value of the index-th of a payload's 16-bit floats. */
typedef uint16_t cf_half_map(uint16_t half, cf_half_kind kind, uint64_t index, int64_t argument);
/* Rewrites each of them in place. */
void cf_map_halves(const cf_payload *payload, cf_half_map *map, int64_t argument);

/* Each byte of a block's codes takes every legal value, given 256 blocks. */
cf_probe_change cf_count_through_codes;
/* Scales at the edges of f16: subnormal ones, or zero, the largest and (if the argument is 1) negative ones.
 */
cf_probe_change cf_make_scales_subnormal, cf_make_scales_extreme;
/* Every finite pattern of f16 or bf16, or (if the argument is 1) every other one. For f32, a selection. */
cf_probe_change cf_list_patterns;
/* Every ladder gets the {lo, step} of CF_LADDER_BITS. */
cf_probe_change cf_set_ladders;
#define CF_LADDER_BITS(lo_f16, step_f16) ((int64_t)(step_f16) << 16 | (lo_f16))
/* Cuts the payload, or adds zeros, by so many bytes. */
cf_probe_change cf_resize_probe;
/* Of q1s and q1t. */
cf_probe_change cf_drop_outliers;

#endif
