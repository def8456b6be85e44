#include "bench/limits.h"

#include "base/clock.h"

#include <math.h>

double bench_seconds(bench_work *work, void *arg, double duration)
{
    const double deadline = cf_seconds() + duration;
    double best = INFINITY;

    for (int runs = 0; runs < 2 || cf_seconds() < deadline; runs++) {
        const double start = cf_seconds();

        work(arg);
        best = fmin(best, cf_seconds() - start);
    }
    return best;
}

typedef struct {
    const cf_ops *ops;
    size_t turns;
    cf_loop_body *body;
    void *arg;
} loop;

static void run_loop(void *arg)
{
    const loop *const l = arg;

    l->ops->for_each(l->ops, l->turns, l->body, l->arg);
}

enum { TURN_BYTES = 1 << 20, READ_TURNS = 1024 };

/* One byte of each cache line brings in all of it. */
static void read_turn(void *bytes, size_t index, int thread)
{
    const volatile uint8_t *const start = (uint8_t *)bytes + index * TURN_BYTES;

    (void)thread;
    for (size_t i = 0; i < TURN_BYTES; i += 64) {
        __builtin_prefetch((const uint8_t *)start + i + 2048);
        (void)start[i];
    }
}

double bench_read_bandwidth(cf_scope *scope, const cf_ops *ops)
{
    const size_t size = (size_t)READ_TURNS * TURN_BYTES;

    return (double)size /
           bench_seconds(run_loop,
                         &(loop){ops, READ_TURNS, read_turn, memset(cf_alloc(scope, size, 1), 1, size)}, 0.5);
}

#ifdef __x86_64__

enum { CHAINS = 12, ROUNDS = 1 << 18 };

/* Repeats a step on each of twelve registers, which it calls \r. */
#define PROBE(name, step)                                                                                    \
    static void name(void *arg, size_t index, int thread)                                                    \
    {                                                                                                        \
        (void)arg, (void)index, (void)thread;                                                                \
        __asm__ volatile("vzeroall");                                                                        \
        for (int i = 0; i < ROUNDS; i++)                                                                     \
            __asm__ volatile(".irp r,0,1,2,3,4,5,6,7,8,9,10,11\n" step "\n.endr");                           \
        __asm__ volatile("vzeroupper");                                                                      \
    }

PROBE(avx2_f32, "vfmadd231ps %ymm14, %ymm15, %ymm\\r")
PROBE(avx2_int16, "vpmaddwd %ymm14, %ymm15, %ymm13; vpaddd %ymm13, %ymm\\r, %ymm\\r")
PROBE(avx512_f32, "vfmadd231ps %zmm14, %zmm15, %zmm\\r")
PROBE(avx512_int16, "vpdpwssd %zmm14, %zmm15, %zmm\\r")

double bench_multiply_add_peak(const cf_ops *ops, cf_isa isa, bool is_int16)
{
    const bool is_wide = isa.kernels == &cf_avx512_kernels;
    cf_loop_body *const probes[2][2] = {{avx2_f32, avx2_int16}, {avx512_f32, avx512_int16}};
    loop all = {ops, 32 * (size_t)ops->threads, probes[is_wide][is_int16], NULL};
    const double lanes = (is_wide ? 16 : 8) * (is_int16 ? 2 : 1);

    return isa.kernels ? (double)all.turns * ROUNDS * CHAINS * lanes / bench_seconds(run_loop, &all, 0.2) : 0;
}

#else

double bench_multiply_add_peak(const cf_ops *ops, cf_isa isa, bool is_int16)
{
    (void)ops, (void)isa, (void)is_int16;
    return 0;
}

#endif
