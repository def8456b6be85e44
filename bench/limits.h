/* What the machine can do at best, on a table's threads. */
#ifndef CF_BENCH_LIMITS_H
#define CF_BENCH_LIMITS_H

#include "kernels/isa.h"

typedef void bench_work(void *arg);

/* The least time that work takes, of at least two runs that last this long together. */
double bench_seconds(bench_work *work, void *arg, double duration);

/* Bytes a second from main memory. */
double bench_read_bandwidth(cf_scope *scope, const cf_ops *ops);

/* Multiply-adds a second, in registers. 0 for an instruction set that has no probe. */
double bench_multiply_add_peak(const cf_ops *ops, cf_isa isa, bool is_int16);

#endif
