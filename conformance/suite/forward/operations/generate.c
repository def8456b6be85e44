/* Greedy continuation, speculative where there is an MTP head (CMF §2.1), up to a stop id (§6.1). */
#include "conformance/suite/operation.h"

#include "base/text.h"
#include "conformance/suite/forward/logits.h"
#include "conformance/suite/forward/mistakes.h"
#include "conformance/suite/forward/request.h"

#include <math.h>

static void serve(cf_scope *scope, const cf_ops *ops, const cJSON *request, cJSON *reply)
{
    const cf_model_request *const r = cf_model_request_read(scope, ops, request);

    cf_put_generated_ids(reply, r, &r->math, request);
}

/* Puts the reply's ids after the prompt. */
static void append_answer(cf_model_request *r, const cJSON *ids, size_t most)
{
    uint64_t id;

    if (!cJSON_IsArray(ids) || (size_t)cJSON_GetArraySize(ids) > most)
        cf_fail(CF_INVALID, "the reply has no list of at most %zu \"ids\"", most);
    CF_EACH_JSON (item, ids) {
        if (!cf_json_as_uint(item, &id) || id >= r->model->settings.vocab)
            cf_fail(CF_INVALID, "one of the reply's \"ids\" is not in the vocabulary");
        *CF_PUSH(r->scope, r->tokens, r->count) = (uint32_t)id;
    }
}

/* How far the answer's token at this position falls short of the best. Past the answer's end, the token is
 * the likeliest stop id, which may be left out. */
static double shortfall(const cf_inference *job, const cf_logit_table *table, size_t at)
{
    const float *const row = table->values + (at - 1) * table->vocab;
    double chosen = at < table->request->count ? row[table->request->tokens[at]] : -INFINITY;

    for (size_t i = 0; at == table->request->count && i < job->stop_count; i++)
        if (job->stops[i] < table->vocab)
            chosen = fmax(chosen, row[job->stops[i]]);
    return row[cf_argmax(row, table->vocab)] - chosen;
}

/* Rounding may tip a close call, and all that follows with it. So each id is held to the plain model's logits
 * after the implementation's own earlier ids. */
typedef struct {
    cf_inference job;
    cf_logit_table table;
    double *errors; /* for each new token. Two logits must each be off by half their gap to change places */
    size_t end;     /* the position at which the ids should end */
} answer;

static answer answer_of(const cf_trial *trial, const cf_reply *reply, const cf_model_mistake *mistake)
{
    cf_model_request *const r = cf_model_request_read(trial->scope, trial->ops, trial->request);
    answer a = {.job = cf_generation_of(r, trial->request), .end = r->count};

    if (mistake)
        cf_make_model_mistake(mistake, r);
    append_answer(r, cf_json_get(reply->body, "ids"), a.job.max_new);
    a.table = cf_logit_table_of(r, false);
    a.errors = CF_NEW(r->scope, double, r->count + 1 - a.job.count);
    for (bool has_stopped = false; !has_stopped && a.end < a.job.count + a.job.max_new; a.end++) {
        a.errors[a.end - a.job.count] = shortfall(&a.job, &a.table, a.end) / 2;
        has_stopped = a.end == r->count || cf_is_stop(&a.job, r->tokens[a.end]);
    }
    return a;
}

/* Whether the ids are those of a runtime that makes the mistake, within the tolerance or the usual one. */
static bool fits(const cf_trial *trial, const cf_reply *reply, const cf_model_mistake *mistake,
                 double tolerance)
{
    const answer a = answer_of(trial, reply, mistake);
    const double allowed = fmax(tolerance, cf_usual_tolerance(&a.table, reply->arithmetic));

    for (size_t i = 0; i < a.end - a.job.count; i++)
        if (!(a.errors[i] <= allowed))
            return false;
    return true;
}

static bool judge(cf_trial *trial, const cf_reply *reply, cf_mismatch *mismatch)
{
    const answer a = answer_of(trial, reply, NULL);
    const cf_model_request *const r = a.table.request;
    const cf_logit_verdict verdict =
        cf_hold_to_logits(trial->test, &a.table, a.job.count - 1, a.errors, reply->arithmetic);
    const size_t at = verdict.row + 1;

    if (trial->first && trial->first->test->op == &cf_operation_forward)
        cf_leave_logits(trial->first, a.table, a.job.count, reply->arithmetic);
    if (a.end < r->count && (!verdict.is_wrong || verdict.cannot_tell)) {
        mismatch->expected =
            cf_sprintf(r->scope, "the ids end at the stop id %" PRIu32, r->tokens[a.end - 1]);
        mismatch->happened = "they go on";
        return false;
    }
    if (!verdict.is_wrong)
        return true;
    mismatch->expected = cf_sprintf(r->scope, "new token %zu, at position %zu, is %zu", at - a.job.count, at,
                                    cf_argmax(a.table.values + verdict.row * a.table.vocab, a.table.vocab));
    mismatch->happened = at == r->count
                             ? "the ids end before it"
                             : cf_sprintf(r->scope, "it is %" PRIu32 ", whose logit is lower by %.3g",
                                          r->tokens[at], shortfall(&a.job, &a.table, at));
    mismatch->cannot_tell = verdict.cannot_tell;
    mismatch->lacks_feature =
        trial->test->may_refuse && fits(trial, reply, &cf_keeping_to_the_text, verdict.tolerance);
    return false;
}

/* Only one mistake is looked for: token ids, unlike logits, would fit too many of the others. */
static const char *name_mistake(cf_trial *trial, const cf_reply *reply)
{
    const bool has_choice = cf_json_get(trial->request, "task") || cf_json_get(trial->request, "skill");

    return has_choice && fits(trial, reply, &cf_ignoring_the_choices, 0) ? cf_ignoring_the_choices.name
                                                                         : NULL;
}

const cf_operation cf_operation_generate = {.name = "generate",
                                            .serve = serve,
                                            .judge = judge,
                                            .name_mistake = name_mistake,
                                            .export = cf_export_served};
