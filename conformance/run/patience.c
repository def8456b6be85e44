#include "conformance/run/patience.h"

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

struct cf_patience {
    pthread_mutex_t lock;
    double timeout, waiting_left;
    double left[CF_ERRAND_COUNT];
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

cf_patience *cf_patience_new(cf_scope *scope, const cf_command *command)
{
    cf_patience *const patience = CF_NEW(scope, cf_patience, 1);
    const double budget = fmax(WAITING_BUDGET_S, WAITING_BUDGET_TIMEOUTS * command->timeout);

    *patience =
        (cf_patience){.lock = PTHREAD_MUTEX_INITIALIZER,
                      .timeout = command->timeout,
                      .waiting_left = budget * (double)command->jobs,
                      .left = {[CF_RETRYING] = 5, [CF_CLEARING] = 60, [CF_SEARCHING] = 60, [CF_NAMING] = 15},
                      .by_operation = CF_NEW(scope, history, operation_index(NULL))};
    return patience;
}

double cf_patience_timeout(cf_patience *patience, const cf_case *test, const cf_operation *op)
{
    const history *const past = &patience->by_operation[operation_index(op)];
    double timeout = patience->timeout;

    pthread_mutex_lock(&patience->lock);
    if (patience->waiting_left <= 0 ||
        past->hangs_in_a_row >= (past->answers ? HANGS_IN_A_ROW : HANGS_IF_NEVER_ANSWERED))
        timeout = 0;
    else if (patience->hangs >= FULL_WAITS && past->answers)
        timeout = fmin(timeout, fmax(SHORTEST_WAIT_S, MARGIN_OVER_SLOWEST * past->slowest));
    pthread_mutex_unlock(&patience->lock);
    return test->is_huge ? HUGE_CASE_FACTOR * timeout : timeout;
}

void cf_patience_note_answer(cf_patience *patience, const cf_case *test, const cf_operation *op,
                             bool is_timeout, double seconds)
{
    history *const past = &patience->by_operation[operation_index(op)];

    pthread_mutex_lock(&patience->lock);
    if (is_timeout) {
        patience->hangs++;
        patience->waiting_left -= seconds;
        past->hangs_in_a_row++;
    } else {
        past->answers++;
        past->hangs_in_a_row = 0;
        past->slowest = fmax(past->slowest, test->is_huge ? 0 : seconds);
    }
    pthread_mutex_unlock(&patience->lock);
}

bool cf_patience_allows(cf_patience *patience, cf_errand errand)
{
    pthread_mutex_lock(&patience->lock);
    const bool allows = patience->left[errand] > 0;
    pthread_mutex_unlock(&patience->lock);
    return allows;
}

void cf_patience_spend(cf_patience *patience, cf_errand errand, double seconds)
{
    pthread_mutex_lock(&patience->lock);
    patience->left[errand] -= seconds;
    pthread_mutex_unlock(&patience->lock);
}
