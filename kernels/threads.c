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

/* Each thread starts on a run of turns of its own, so that it reads on where it left off and claims them in
 * its own cache. Then it helps the others with theirs. */
typedef struct {
    _Alignas(128) atomic_size_t claimed;
} run;

static size_t take_turns(run *runs, size_t first, size_t count, cf_loop_body *body, void *arg)
{
    const size_t threads = (size_t)omp_get_num_threads(), thread = (size_t)omp_get_thread_num();
    const size_t each = (count - first) / threads, longer = (count - first) % threads;
    size_t turns = 0;

    for (size_t i = 0; i < threads; i++) {
        const size_t owner = (thread + i) % threads;
        const size_t start = first + owner * each + cf_min(owner, longer), length = each + (owner < longer);

        /* A run's first turn is its owner's, and needs no claim. */
        if (i == 0 && length > 0) {
            body(arg, start, (int)thread);
            turns++;
        }
        for (size_t turn; runs[owner].claimed + 1 < length && (turn = ++runs[owner].claimed) < length;
             turns++)
            body(arg, start + turn, (int)thread);
    }
    return turns;
}

static void share(int threads, size_t first, size_t count, cf_loop_body *body, void *arg)
{
    run runs[MAX_THREADS];
    const double start = cf_seconds();
    double own_start = start, own_end = start;
    size_t own_turns = 0;

    for (int i = 0; i < threads; i++)
        atomic_init(&runs[i].claimed, 0);
#pragma omp parallel num_threads(threads)
    if (omp_get_thread_num() > 0) {
        take_turns(runs, first, count, body, arg);
    } else {
        own_start = cf_seconds();
        own_turns = take_turns(runs, first, count, body, arg);
        own_end = cf_seconds();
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
