/* Activations against quantised weights become integers, with a scale for each group of 32. */
#ifndef CF_KERNELS_SIMD_INPUT_H
#define CF_KERNELS_SIMD_INPUT_H

#include "kernels/simd/rows.h"

enum { OCTET_COLUMNS = OCTET * CF_GROUP };

/* One token's activations. */
typedef struct {
    const float *values;
    size_t cols;
    const uint8_t *column_factors; /* f16, which multiply them first; or NULL */
} input_row;

typedef struct {
    vf32 vectors[GROUP_VECTORS];
} input_group;

/* Zero past the row's end. */
INLINE input_group load_group(const input_row *row, size_t group)
{
    input_group x;

    if (__builtin_expect((group + 1) * CF_GROUP <= row->cols && !row->column_factors, 1)) {
        UNROLLED
        for (size_t i = 0; i < GROUP_VECTORS; i++)
            x.vectors[i] = load(row->values + group * CF_GROUP + i * LANES);
        return x;
    }
    UNROLLED
    for (size_t i = 0; i < GROUP_VECTORS; i++) {
        const size_t at = group * CF_GROUP + i * LANES;

        x.vectors[i] = at < row->cols ? load_some(row->values + at, row->cols - at) : splat(0);
        if (row->column_factors && at < row->cols)
            x.vectors[i] *= load_some_as(load_f16, 2, row->column_factors + 2 * at, row->cols - at);
    }
    return x;
}

#define LEAST_MAGNITUDE 0x1p-100f /* which keeps its reciprocal finite */

/* At least that. A NaN wins, and so reaches every sum. */
INLINE float peak_of(input_group x)
{
    vf32 largest = splat(LEAST_MAGNITUDE);

    UNROLLED
    for (size_t i = 0; i < GROUP_VECTORS; i++)
        largest = greater(largest, magnitude(x.vectors[i]));
    return greatest_of(largest);
}

/* Rounds to whole steps, of which the peak has `largest`. Gives the step. */
INLINE float round_group(vu32 codes[GROUP_VECTORS], input_group x, float peak, float largest)
{
    const float to_code = largest / peak;

    UNROLLED
    for (size_t i = 0; i < GROUP_VECTORS; i++)
        codes[i] = to_integers(x.vectors[i] * to_code);
    return peak * (1 / largest);
}

/* Sums each of a group's spans, for weights that have offsets. */
INLINE void sum_spans(float *sums, input_group x, size_t spans)
{
    vf32 halves[2] = {{0}};

    UNROLLED
    for (size_t i = 0; i < GROUP_VECTORS; i++)
        halves[2 * i / GROUP_VECTORS] += x.vectors[i];
    sums[0] = sum_of_lanes(spans == 1 ? halves[0] + halves[1] : halves[0]);
    if (spans == 2)
        sums[1] = sum_of_lanes(halves[1]);
}

#endif
