#include "conformance/runner/causes.h"

#include "base/text.h"
#include "conformance/runner/verdict.h"

#include <stdlib.h>

enum { DEEPEST_CHAIN = 8 };

typedef struct {
    const cf_result *result;
    const char *key; /* the same for all of one cause */
    size_t depth;    /* how many plainer cases fail in the same way */
} failure;

/* An operation that runs the model is wrong wherever the forward pass is. */
static const cf_operation *underlying(const cf_operation *op)
{
    const bool runs_model = op == &cf_operation_generate || op == &cf_operation_blend ||
                            op == &cf_operation_mtp || op == &cf_operation_route;

    return runs_model ? &cf_operation_forward : op;
}

static bool fails_alike(const cf_result *result, const cf_result *plainer)
{
    return plainer && plainer != result && plainer->outcome == result->outcome &&
           plainer->is_refusal == result->is_refusal && plainer->is_known == result->is_known &&
           plainer->broken == result->broken && !plainer->is_stateful && !plainer->is_flaky &&
           (!result->mistake || (plainer->mistake && strcmp(result->mistake, plainer->mistake) == 0));
}

/* Its twin, its operation's plain case, or its format's; NULL if none fails in the same way. */
static const cf_result *plainer_failure(cf_scope *scope, const cf_run *run, const cf_result *result)
{
    const cf_case *const test = result->test;
    const bool is_wrong_answer = result->outcome == CF_OUTCOME_FAIL && !result->is_refusal;
    const cf_case *const candidates[] = {
        test->twin,
        cf_suite_find(run->suite, cf_sprintf(scope, "%s/%s/plain", cf_format_names[test->format],
                                             underlying(test->op)->name)),
        is_wrong_answer ? NULL : run->suite->plain[test->format],
    };

    if (is_wrong_answer &&
        test->expect != CF_EXPECT_ACCEPT) /* it let a fault in, which no valid file explains */
        return NULL;
    for (size_t i = 0; i < CF_COUNT(candidates); i++) {
        const cf_result *const plainer = candidates[i] ? cf_run_find(run, candidates[i]) : NULL;

        if (fails_alike(result, plainer))
            return plainer;
    }
    return NULL;
}

static failure trace_back(cf_scope *scope, const cf_run *run, const cf_result *result)
{
    const cf_result *root = result;
    size_t depth = 0;

    if (result->is_stateful)
        return (failure){result, "state", !cf_is_explained(result)};
    for (const cf_result *plainer; depth < DEEPEST_CHAIN && (plainer = plainer_failure(scope, run, root));
         depth++)
        root = plainer;
    return (failure){result, root->mistake ? root->mistake : cf_clauses[cf_result_clause(root)].id, depth};
}

static int compare_failures(const void *left, const void *right)
{
    const failure *const a = left;
    const failure *const b = right;
    const int by_cause = strcmp(a->key, b->key);

    if (by_cause != 0)
        return by_cause;
    if ((a->depth > 0) != (b->depth > 0))
        return a->depth > 0 ? 1 : -1;
    if (a->result->size != b->result->size)
        return a->result->size < b->result->size ? -1 : 1;
    return strcmp(a->result->test->id, b->result->test->id);
}

static int compare_causes(const void *left, const void *right)
{
    const cf_result *const a = ((const cf_cause *)left)->results[0];
    const cf_result *const b = ((const cf_cause *)right)->results[0];
    const int by_clause = (int)cf_result_clause(a) - (int)cf_result_clause(b);

    return by_clause ? by_clause : strcmp(a->test->id, b->test->id);
}

cf_cause *cf_group_by_cause(cf_scope *scope, const cf_run *run, bool has_known_failures, size_t *count)
{
    failure *const failures = CF_NEW(scope, failure, run->count);
    const cf_result **const sorted = CF_NEW(scope, const cf_result *, run->count);
    cf_cause *const causes = CF_NEW(scope, cf_cause, run->count);
    size_t failure_count = 0;

    for (const cf_result *result = run->results; result < run->results + run->count; result++)
        if (has_known_failures ? cf_is_failure(result) : cf_is_new_failure(result))
            failures[failure_count++] = trace_back(scope, run, result);
    qsort(failures, failure_count, sizeof *failures, compare_failures);
    *count = 0;
    for (size_t i = 0; i < failure_count; i++) {
        sorted[i] = failures[i].result;
        if (i == 0 || strcmp(failures[i].key, failures[i - 1].key) != 0)
            causes[(*count)++].results = &sorted[i];
        causes[*count - 1].count++;
    }
    qsort(causes, *count, sizeof *causes, compare_causes);
    return causes;
}
