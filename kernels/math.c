#include "kernels/math.h"

#include "kernels/isa.h"
#include "kernels/ops.h"

cf_math cf_fast_math(int threads)
{
    cf_math math = cf_isa_math(cf_isa_chosen(), threads);

    math.ops = cf_fast_ops(threads);
    return math;
}
