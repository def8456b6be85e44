/* What both kinds of attention do to the products of queries and keys. */
#ifndef CF_KERNELS_SIMD_SCORES_H
#define CF_KERNELS_SIMD_SCORES_H

#include "kernels/simd/layout.h"

#include <float.h>

INLINE vf32 finish_scores(const cf_attention *job, vf32 products)
{
    return job->soft_cap != 0 ? capped(products * job->scale, job->soft_cap) : products * job->scale;
}

/* e^(scores - largest), which is zero below e^-80. The exponent is rounded, but that tells only in weights
 * too small to count. */
INLINE vf32 weights_of(vf32 scores, vf32 largest)
{
    return zero_where((vu32)(scores - largest < -80), two_to_the_power((scores - largest) * (float)M_LOG2E));
}

INLINE vf32 hide(vu32 is_hidden, vf32 scores)
{
    return (vf32)((vu32)zero_where(is_hidden, scores) | (is_hidden & (vu32)splat(-INFINITY)));
}

#endif
