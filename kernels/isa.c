#include "kernels/isa.h"

#include "kernels/threads.h"

#include <stdlib.h>
#include <strings.h>

enum { AVX512, AVX2, NEON, SCALAR };

cf_isa cf_isa_at(size_t index)
{
    cf_isa rows[CF_ISA_COUNT] = {
        [AVX512] = {.name = "avx512"},
        [AVX2] = {.name = "avx2"},
        [NEON] = {.name = "neon"},
        [SCALAR] = {.name = "scalar", .runs_here = true},
    };

#if defined(__x86_64__)
    /* The features are those that mk/kernels.mk compiles for. Every CPU with AVX2 has F16C. */
    rows[AVX2].kernels = &cf_avx2_kernels;
    rows[AVX2].runs_here = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    rows[AVX512].kernels = &cf_avx512_kernels;
    rows[AVX512].runs_here = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                             __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vnni");
#elif defined(__aarch64__)
    rows[NEON].kernels = &cf_neon_kernels;
    rows[NEON].runs_here = true;
#endif
    return rows[index];
}

static size_t fastest_allowed(void)
{
    const char *const cap = getenv("CONFORM_ISA");

    if (!cap || !*cap)
        return 0;
    for (size_t i = 0; i < CF_ISA_COUNT; i++)
        if (strcasecmp(cap, cf_isa_at(i).name) == 0)
            return i;
    cf_fail(CF_USAGE, "CONFORM_ISA is \"%s\": it takes avx512, avx2, neon or scalar", cap);
}

cf_isa cf_isa_chosen(void)
{
    size_t index = fastest_allowed();

    while (!cf_isa_at(index).runs_here)
        index++;
    return cf_isa_at(index);
}

cf_math cf_isa_math(cf_isa isa, int threads)
{
    cf_math math = cf_reference_math();

    math.is_f64 = false;
    math.ops.threads = cf_thread_count(threads);
    math.ops.for_each = cf_for_each_threaded;
    if (isa.kernels)
        isa.kernels->install(&math);
    return math;
}
