#include "kernels/math.h"

#include "kernels/isa.h"
#include "kernels/ops.h"
#include "kernels/schedule.h"

cf_math cf_fast_math(int threads)
{
    cf_math math = cf_isa_math(cf_isa_chosen(), threads);

    math.ops = cf_fast_ops(threads);
    math.schedule = &cf_batched_schedule;
    return math;
}

cf_math cf_exact_math(void)
{
    const cf_kernels *const kernels = cf_isa_chosen().kernels;
    cf_math math = cf_fast_math(1);

    if (kernels)
        math.multiply = kernels->multiply_exactly;
    return math;
}
