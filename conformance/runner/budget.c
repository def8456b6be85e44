#include "conformance/runner/budget.h"

#include <math.h>
#include <pthread.h>

enum {
    HUGE_CASE_FACTOR = 6,
    FULL_WAITS = 3,           /* then the wait is cut to... */
    MARGIN_OVER_SLOWEST = 10, /* ...so many times the operation's slowest answer */
    SHORTEST_WAIT_S = 1,
    HANGS_IF_NEVER_ANSWERED = 3, /* so many time-outs in a row, and an operation is given up */
    HANGS_IN_A_ROW = 40,
    WAITING_BUDGET_S = 120, /* of wall time; or this many time-outs, if that is longer */
    WAITING_BUDGET_TIMEOUTS = 12,
};

typedef struct {
    size_t answers, hangs_in_a_row;
    double slowest;
} history;

struct cf_budget {
    pthread_mutex_t lock;
    double timeout, waiting_left;
    double left[CF_TRIAGE_TASKS];
    size_t hangs;
    history *by_operation;
};

static size_t operation_index(const cf_operation *op)
{
    size_t index = 0;

    while (cf_operations[index] != op)
        index++;
    return index;
}

cf_budget *cf_budget_new(cf_scope *scope, const cf_command *command)
{
    cf_budget *const budget = CF_NEW(scope, cf_budget, 1);
    const double seconds = fmax(WAITING_BUDGET_S, WAITING_BUDGET_TIMEOUTS * command->timeout);

    *budget =
        (cf_budget){.lock = PTHREAD_MUTEX_INITIALIZER,
                    .timeout = command->timeout,
                    .waiting_left = seconds * (double)command->jobs,
                    .left = {[CF_RETRYING] = 5, [CF_CLEARING] = 60, [CF_SEARCHING] = 60, [CF_NAMING] = 15},
                    .by_operation = CF_NEW(scope, history, operation_index(NULL))};
    return budget;
}

double cf_budget_timeout(cf_budget *budget, const cf_case *test, const cf_operation *op)
{
    const history *const past = &budget->by_operation[operation_index(op)];
    double timeout = budget->timeout;

    pthread_mutex_lock(&budget->lock);
    if (budget->waiting_left <= 0 ||
        past->hangs_in_a_row >= (past->answers ? HANGS_IN_A_ROW : HANGS_IF_NEVER_ANSWERED))
        timeout = 0;
    else if (budget->hangs >= FULL_WAITS && past->answers)
        timeout = fmin(timeout, fmax(SHORTEST_WAIT_S, MARGIN_OVER_SLOWEST * past->slowest));
    pthread_mutex_unlock(&budget->lock);
    return test->is_huge ? HUGE_CASE_FACTOR * timeout : timeout;
}

void cf_budget_note_answer(cf_budget *budget, const cf_case *test, const cf_operation *op, bool is_timeout,
                           double seconds)
{
    history *const past = &budget->by_operation[operation_index(op)];

    pthread_mutex_lock(&budget->lock);
    if (is_timeout) {
        budget->hangs++;
        budget->waiting_left -= seconds;
        past->hangs_in_a_row++;
    } else {
        past->answers++;
        past->hangs_in_a_row = 0;
        past->slowest = fmax(past->slowest, test->is_huge ? 0 : seconds);
    }
    pthread_mutex_unlock(&budget->lock);
}

bool cf_budget_allows(cf_budget *budget, cf_triage_task task)
{
    pthread_mutex_lock(&budget->lock);
    const bool allows = budget->left[task] > 0;
    pthread_mutex_unlock(&budget->lock);
    return allows;
}

void cf_budget_spend(cf_budget *budget, cf_triage_task task, double seconds)
{
    pthread_mutex_lock(&budget->lock);
    budget->left[task] -= seconds;
    pthread_mutex_unlock(&budget->lock);
}
