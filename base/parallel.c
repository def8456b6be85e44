#include "base/parallel.h"

#include "base/bytes.h"

#include <sched.h>
#include <stdatomic.h>

typedef struct {
    cf_indexed_job *job;
    void *arg;
    size_t count;
    atomic_size_t next;
    atomic_bool has_failed;
    cf_error error;
} queue;

size_t cf_core_count(void)
{
    cpu_set_t cores;

    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (size_t)CPU_COUNT(&cores) : 1;
}

static void take_jobs(cf_scope *scope, void *arg)
{
    queue *const jobs = arg;

    for (size_t index; !jobs->has_failed && (index = jobs->next++) < jobs->count;) {
        CF_SCRATCH(scratch, scope);

        jobs->job(scratch, jobs->arg, index);
    }
}

static void *work(void *arg)
{
    queue *const jobs = arg;
    cf_error error;

    if (cf_try(&error, take_jobs, jobs) != CF_OK && !atomic_exchange(&jobs->has_failed, true))
        jobs->error = error;
    return NULL;
}

void cf_parallel(cf_scope *scope, size_t threads, size_t count, cf_indexed_job *job, void *arg)
{
    pthread_t *const others = CF_NEW(scope, pthread_t, threads);
    queue jobs = {.job = job, .arg = arg, .count = count};
    size_t started = 0;

    while (started + 1 < cf_min(threads, count) && pthread_create(&others[started], NULL, work, &jobs) == 0)
        started++;
    work(&jobs);
    while (started > 0)
        pthread_join(others[--started], NULL);
    if (jobs.has_failed)
        cf_rethrow(&jobs.error);
}

static void unlock(void *mutex)
{
    pthread_mutex_unlock(mutex);
}

void cf_lock(cf_scope *scope, pthread_mutex_t *mutex)
{
    pthread_mutex_lock(mutex);
    cf_defer(scope, unlock, mutex);
}
