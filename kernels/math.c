#include "kernels/math.h"

#include "kernels/ops.h"

cf_math cf_fast_math(int threads)
{
    cf_math math = cf_reference_math();

    math.ops = cf_fast_ops(threads);
    return math;
}
