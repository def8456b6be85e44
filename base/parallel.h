/* Jobs that may wait, allocate and fail, shared among threads. */
#ifndef CF_BASE_PARALLEL_H
#define CF_BASE_PARALLEL_H

#include "base/scope.h"

#include <pthread.h>

typedef void cf_indexed_job(cf_scope *scratch, void *arg, size_t index);

size_t cf_core_count(void);
/* Starts job for each index below count, in order, each in a fresh scope. The first failure stops the rest,
 * and is passed on once all threads have ended. */
void cf_parallel(cf_scope *scope, size_t threads, size_t count, cf_indexed_job *job, void *arg);
/* Holds the mutex until the scope ends, however that happens. */
void cf_lock(cf_scope *scope, pthread_mutex_t *mutex);

#endif
