#include "kernels/threads.h"

#ifdef _OPENMP

#include "base/clock.h"

#include <math.h>
#include <omp.h>
#include <stdatomic.h>

enum { MAX_THREADS = 256 };

/* All in seconds. */
#define HEAD_START 200e-6 /* about what it costs to start threads */
#define STALL 1e-3        /* a wait this long means that a thread lost its core */
#define FIRST_CREDIT 0.01 /* enough for threads that are slow to wake */
#define MOST_CREDIT 0.03
#define LONGEST_REST 0.25

static _Thread_local double alone_until;           /* till then, the caller does its loops by itself */
static _Thread_local double credit = FIRST_CREDIT; /* the time that its team may yet lose */

int cf_thread_count(int wanted)
{
    return (int)cf_min((uint64_t)(wanted > 0 ? wanted : omp_get_max_threads()), MAX_THREADS);
}

static bool is_resting(void)
{
    const double now = cf_seconds();

    if (alone_until == 0)
        alone_until = now + HEAD_START;
    return now < alone_until;
}

/* A loop starts and ends only when every thread has had a core, so on a busy machine each of thousands of
 * short loops could cost a time slice. A team that loses more than it saves rests for eight times the loss.
 */
static void settle_account(double saved, double waited, double now)
{
    credit = fmin(credit + saved, MOST_CREDIT) - (waited > STALL ? waited : 0);
    if (credit < 0) {
        alone_until = now + fmin(8 * (FIRST_CREDIT - credit), LONGEST_REST);
        credit = FIRST_CREDIT;
    }
}

static void share(int threads, size_t first, size_t count, cf_loop_body *body, void *arg)
{
    _Alignas(64) atomic_size_t claimed = 0; /* beyond each thread's first turn, which needs no claim */
    const double start = cf_seconds();
    double own_start = start, own_end = start;
    size_t own_turns = 0;

#pragma omp parallel num_threads(threads)
    {
        const int thread = omp_get_thread_num();
        const size_t open = first + (size_t)omp_get_num_threads();
        size_t turns = 0;

        if (thread == 0)
            own_start = cf_seconds();
        for (size_t index = first + (size_t)thread; index < count; turns++) {
            body(arg, index, thread);
            index = open < count ? open + atomic_fetch_add(&claimed, 1) : count;
        }
        if (thread == 0) {
            own_end = cf_seconds();
            own_turns = turns;
        }
    }

    /* A few turns that took as long as a stall may have held one, and so prove no saving. */
    const double end = cf_seconds(), turn = (own_end - own_start) / (double)own_turns;
    const double saved =
        own_end - own_start < STALL || own_turns > 8 ? turn * (double)(count - first - own_turns) : 0;
    settle_account(saved, (own_start - start) + fmax(end - own_end - turn, 0), end);
}

void cf_for_each_threaded(const cf_ops *ops, size_t count, cf_loop_body *body, void *arg)
{
    const bool may_share = ops->threads > 1 && !omp_in_parallel();

    for (size_t index = 0; index < count; index++) {
        if (may_share && count - index > 1 && !is_resting()) {
            share(ops->threads, index, count, body, arg);
            return;
        }
        body(arg, index, 0);
    }
}

#else

int cf_thread_count(int wanted)
{
    (void)wanted;
    return 1;
}

void cf_for_each_threaded(const cf_ops *ops, size_t count, cf_loop_body *body, void *arg)
{
    cf_reference_ops().for_each(ops, count, body, arg);
}

#endif
