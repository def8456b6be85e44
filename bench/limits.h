/* What the machine can do at best, on a table's threads. */
#ifndef CF_BENCH_LIMITS_H
#define CF_BENCH_LIMITS_H

#include "kernels/isa.h"

typedef void bench_work(void *arg);

/* The least time that work takes, of at least two runs that last this long together. */
double bench_seconds(bench_work *work, void *arg, double duration);

/* Bytes a second, reading these over and over, with or without prefetching: whichever is faster. */
double bench_read_bandwidth(const cf_ops *ops, cf_span bytes);

/* Work's bytes a second, over the bandwidth of reading the same bytes just after it: the median of five.
 * A shared host's bandwidth can halve from one second to the next. */
double bench_share_of_bandwidth(const cf_ops *ops, cf_span bytes, double (*rate_of_work)(void *), void *arg);

/* Multiply-adds a second, in registers. 0 for an instruction set that has no probe. */
double bench_multiply_add_peak(const cf_ops *ops, cf_isa isa, bool is_int16);

#endif
