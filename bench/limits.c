#include "bench/limits.h"

#include "base/clock.h"
#include "kernels/prefetch.h"

#include <math.h>
#include <stdlib.h>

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

enum { TURN_BYTES = 1 << 20 };

typedef struct {
    cf_span bytes;
    bool prefetches;
} reading;

/* One byte of each cache line brings in all of it. */
static void read_turn(void *arg, size_t index, int thread)
{
    const reading job = *(const reading *)arg;
    const size_t end = cf_min((index + 1) * TURN_BYTES, job.bytes.size);

    (void)thread;
    for (size_t i = index * TURN_BYTES; i < end; i += CACHE_LINE) {
        if (job.prefetches)
            read_ahead(job.bytes.data + i, CACHE_LINE);
        (void)((const volatile uint8_t *)job.bytes.data)[i];
    }
}

static double read_rate(const cf_ops *ops, reading job)
{
    const double start = cf_seconds();
    double bytes = 0;

    do {
        ops->for_each(ops, cf_ceil_div(job.bytes.size, TURN_BYTES), read_turn, &job);
        bytes += (double)job.bytes.size;
    } while (cf_seconds() < start + 0.04);
    return bytes / (cf_seconds() - start);
}

double bench_read_bandwidth(const cf_ops *ops, cf_span bytes)
{
    return fmax(read_rate(ops, (reading){bytes, false}), read_rate(ops, (reading){bytes, true}));
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double bench_share_of_bandwidth(const cf_ops *ops, cf_span bytes, double (*rate_of_work)(void *), void *arg)
{
    double shares[5];

    for (size_t i = 0; i < CF_COUNT(shares); i++) {
        shares[i] = rate_of_work(arg);
        shares[i] /= bench_read_bandwidth(ops, bytes);
    }
    qsort(shares, CF_COUNT(shares), sizeof *shares, compare_doubles);
    return shares[CF_COUNT(shares) / 2];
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
