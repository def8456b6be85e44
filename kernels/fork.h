#ifndef CF_KERNELS_FORK_H
#define CF_KERNELS_FORK_H

/* From now on, a forked child can use threads too. Python's multiprocessing makes such children. */
void cf_threads_allow_fork(void);

#endif
