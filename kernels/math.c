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

static void multiply_exactly(const cf_math *math, cf_scope *scope, const cf_product *products, size_t count)
{
    const cf_math fast = cf_fast_math(math->ops.threads);

    for (size_t i = 0; i < count; i++) {
        cf_product product = products[i];

        product.is_exact = true;
        fast.multiply(&fast, scope, &product, 1);
    }
}

cf_math cf_exact_math(void)
{
    cf_math math = cf_fast_math(1);

    math.multiply = multiply_exactly;
    return math;
}
