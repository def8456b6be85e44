/* Every kernel, written once over the vector layer of layer.h. Each file in kernels/isa/ includes this, and
 * so gets its own copy, compiled for its own instruction set. */
#ifndef CF_KERNELS_SIMD_KERNELS_H
#define CF_KERNELS_SIMD_KERNELS_H

#include "kernels/simd/attention.h"
#include "kernels/simd/errors.h"
#include "kernels/simd/low_rank.h"
#include "kernels/simd/panel.h"
#include "kernels/simd/recurrent.h"
#include "kernels/simd/scan.h"
#include "kernels/simd/stream.h"

/* Either way one thread makes each sum, in an order that the shapes alone decide. */
static void multiply_all(const cf_math *math, cf_scope *scope, const cf_product *products, size_t count,
                         bool is_exact)
{
    cf_scope *const scratch = cf_scope_new(scope);
    cf_product *const dense = cf_alloc_unset(scratch, count, sizeof *dense);
    size_t dense_count = 0;

    for (size_t i = 0; i < count; i++)
        if (products[i].weights->dtype == &cmf_blr)
            multiply_low_rank(math, scratch, &products[i]);
        else
            dense[dense_count++] = products[i];
    for (size_t i = 0; i < dense_count; i++)
        dense[i].is_exact |= is_exact;

    const plan *const plans = make_plans(math, scratch, dense, dense_count);
    multiply_panels(math, scratch, plans, dense_count);
    multiply_streams(math, plans, dense_count);
    cf_scope_free(scratch);
}

static void multiply(const cf_math *math, cf_scope *scope, const cf_product *products, size_t count)
{
    multiply_all(math, scope, products, count, false);
}

static void multiply_exactly(const cf_math *math, cf_scope *scope, const cf_product *products, size_t count)
{
    multiply_all(math, scope, products, count, true);
}

static void install(cf_math *math)
{
    static const cf_scans scans = {fold64, peak16, run_peaks, try_errors};

    math->ops.scans = &scans;
    math->ops.decode = decode;
    math->multiply = multiply;
    math->gate = gate;
    math->add = add;
    math->soft_cap = soft_cap;
    math->normalise = normalise;
    math->rotate = rotate;
    math->attend = attend;
    math->convolve = convolve;
    math->delta_rule = delta_rule;
}

const cf_kernels KERNELS = {install, has_kernel, multiply_exactly};

#endif
