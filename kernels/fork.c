#include "kernels/fork.h"

#include <pthread.h>

#ifdef _OPENMP
#include <omp.h>
#endif

/* In a child, libgomp would wait for ever on the parent's idle threads. They start again when needed. */
static void end_idle_threads(void)
{
#ifdef _OPENMP
    omp_pause_resource_all(omp_pause_soft);
#endif
}

static void watch_forks(void)
{
    pthread_atfork(end_idle_threads, NULL, NULL);
}

void cf_threads_allow_fork(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, watch_forks);
}
