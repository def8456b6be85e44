/* Loops on OpenMP's threads, or on the caller's alone in a build without OpenMP. */
#ifndef CF_KERNELS_THREADS_H
#define CF_KERNELS_THREADS_H

#include "reference/ops.h"

/* How many threads a table gets when it asks for this many. 0 asks for every core. */
int cf_thread_count(int wanted);

/* A table's for_each. Any thread may call it, also from inside a loop's body. */
void cf_for_each_threaded(const cf_ops *ops, size_t count, cf_loop_body *body, void *arg);

#endif
