/* A real model has a few activations that dwarf the rest, and each coarsens the steps of its whole group.
 * What rounding took from such a group is quantised again and multiplied too, which leaves it as exact as
 * floats. Weights of under three bits magnify errors tenfold and more, so against them every group is
 * refined. */
#ifndef CF_KERNELS_SIMD_RESIDUALS_H
#define CF_KERNELS_SIMD_RESIDUALS_H

#include "kernels/simd/input.h"

/* At half of this, SmolLM2's prompts take 6% longer and err by a sixth less. */
enum { OUTSTANDING = 8 };

/* A bit for each group of a piece. */
typedef uint8_t group_set;

/* The scale above which a group of a token's pieces stands out: a multiple of their geometric mean, since the
 * mean of floats' bits is that of their logarithms. Groups of zeros, as masks leave, do not count. */
static float outstanding_scale(const piece *pieces, size_t stride, size_t groups)
{
    uint64_t bits = 0, count = 0;

    for (size_t group = 0; group < groups; group++) {
        const float scale = pieces[group / OCTET * stride].scales[group % OCTET];

        bits += scale > LEAST_MAGNITUDE ? cf_f32_bits(scale) : 0;
        count += scale > LEAST_MAGNITUDE;
    }
    return count > 0 ? OUTSTANDING * cf_f32_from_bits((uint32_t)(bits / count)) : INFINITY;
}

/* Fills in the residual of each group of a piece whose scale is above a limit, and gives those groups. */
static group_set refine_piece(piece *residual, piece *rounded, const float *row, size_t first, size_t count,
                              float limit, const input_form *form)
{
    group_set refined = 0;

    for (size_t group = 0; group * CF_GROUP < count; group++) {
        vf32 x[GROUP_VECTORS];

        if (rounded->scales[group] <= limit)
            continue;
        load_group(x, row, first + group * CF_GROUP, first + count, form);
        UNROLLED
        for (int i = 0; i < GROUP_VECTORS; i++)
            add_to(&x[i], to_floats(widen(rounded->codes[group][i / 2], i % 2)),
                   splat(-rounded->scales[group] / form->factor));
        quantise_group(residual, group, x, form);
        if (form->needs_sums)
            rounded->sums[group] += residual->sums[group];
        refined |= (group_set)(1 << group);
    }
    residual->sums = (octet_f32){0}; /* the offsets are multiplied once, with the rounded values */
    return refined;
}

#endif
