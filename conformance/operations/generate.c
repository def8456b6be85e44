/* Greedy continuation, speculative where there is an MTP head (CMF §2.1), up to a stop id (§6.1). */
#include "conformance/operation.h"

#include "base/text.h"
#include "conformance/inference/request.h"
#include "conformance/inference/tolerance.h"
#include "reference/model/infer.h"
#include "reference/tokenizer/tokenizer.h"

enum { MAX_TOKENS = 1 << 20 };

static cf_inference job_of(const cf_model_request *r, const cJSON *request)
{
    const cf_special_ids special = cf_special_ids_of(r->scope, r->file, NULL);
    const uint64_t most = cf_json_uint(request, "max_tokens", UINT64_MAX);

    if (most > MAX_TOKENS)
        cf_fail(CF_USAGE, "the request needs \"max_tokens\", of at most %d", MAX_TOKENS);
    return (cf_inference){.tokens = r->tokens,
                          .count = r->count,
                          .max_new = most,
                          .stops = special.stops,
                          .stop_count = special.stop_count,
                          .speculates = r->model->mtp};
}

static void serve(cf_scope *scope, const cf_ops *ops, const cJSON *request, cJSON *reply)
{
    const cf_model_request *const r = cf_model_request_read(scope, ops, request);
    const cf_inference job = job_of(r, request);
    const cf_inferred result = cf_infer(scope, &r->math, r->model, &job);
    cJSON *const ids = cf_json_put_array(reply, "ids");

    for (size_t i = 0; i < result.added_count; i++)
        cf_json_put_uint(ids, NULL, result.added[i]);
}

/* Puts the reply's ids after the prompt. */
static void append_answer(cf_model_request *r, const cJSON *ids, size_t most)
{
    const cJSON *item;
    uint64_t id;

    if (!cJSON_IsArray(ids) || (size_t)cJSON_GetArraySize(ids) > most)
        cf_fail(CF_INVALID, "the reply has no list of at most %zu \"ids\"", most);
    cJSON_ArrayForEach (item, ids) {
        if (!cf_json_as_uint(item, &id) || id >= r->model->settings.vocab)
            cf_fail(CF_INVALID, "one of the reply's \"ids\" is not in the vocabulary");
        *CF_PUSH(r->scope, r->tokens, r->count) = (uint32_t)id;
    }
}

static bool wrong(cf_mismatch *mismatch, const char *expected, const char *happened)
{
    *mismatch = (cf_mismatch){.expected = expected, .happened = happened};
    return false;
}

/* Rounding may tip a close call, and all that follows with it. So each id is held to the plain model's
 * logits after the implementation's own earlier ids. The stop id that ends the list may be left out. */
static bool judge(cf_trial *trial, const cf_reply *reply, cf_mismatch *mismatch)
{
    cf_model_request *const r = cf_model_request_read(trial->scope, trial->ops, trial->request);
    const cf_inference job = job_of(r, trial->request);
    const size_t vocab = r->model->settings.vocab;

    append_answer(r, cf_json_get(reply->body, "ids"), job.max_new);

    const float *const logits = cf_logits(r->scope, &r->math, r->model, r->tokens, r->count);
    const double slack = 2 * cf_root_mean_square(logits, r->count * vocab) *
                         cf_relative_tolerance(&r->model->settings, reply->arithmetic);
    for (size_t at = job.count; at < job.count + job.max_new; at++) {
        const float *const row = logits + (at - 1) * vocab;
        const size_t best = cf_argmax(row, vocab);
        const char *const expected = cf_sprintf(r->scope, "new token %zu is %zu", at - job.count, best);

        if (at == r->count) {
            for (size_t i = 0; i < job.stop_count; i++)
                if (row[job.stops[i]] >= row[best] - slack)
                    return true;
            return wrong(mismatch, expected, "the ids end before it");
        }
        if (row[r->tokens[at]] < row[best] - slack)
            return wrong(mismatch, expected,
                         cf_sprintf(r->scope, "it is %" PRIu32 ", whose logit is lower by %.3g",
                                    r->tokens[at], row[best] - row[r->tokens[at]]));
        if (cf_is_stop(&job, r->tokens[at]))
            return at + 1 == r->count ||
                   wrong(mismatch, cf_sprintf(r->scope, "the ids end at the stop id %" PRIu32, r->tokens[at]),
                         "they go on");
    }
    return true;
}

static void export(cf_trial *trial, cJSON *entry)
{
    serve(trial->scope, trial->ops, trial->request, cf_json_put_object(entry, "expected"));
}

const cf_operation cf_operation_generate = {
    .name = "generate", .serve = serve, .judge = judge, .export = export};
