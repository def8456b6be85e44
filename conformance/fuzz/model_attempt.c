#include "conformance/fuzz/model_attempt.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "conformance/fuzz/signature.h"
#include "conformance/runner/snapshot.h"
#include "conformance/suite/forward/tiny/tiny.h"

cf_executor *cf_model_executor(cf_scope *scope, cf_implementation *implementation)
{
    static const cf_run plain_run = {.is_adapter = true};

    return cf_executor_new(scope, &plain_run, implementation);
}

typedef struct {
    cf_scope *scope;
    cf_executor *executor;
    const cf_case *test;
    cf_prepared_case *prepared;
} preparation;

static void prepare(cf_scope *unused, void *arg)
{
    preparation *const p = arg;

    (void)unused;
    p->prepared = cf_case_prepare(p->scope, p->executor, p->test);
}

static const char *copy_of(cf_scope *scope, const char *text)
{
    return cf_sprintf(scope, "%s", text ? text : "");
}

static cf_symptom symptom_of(cf_scope *scope, const cf_result *result)
{
    const cf_symptom_kind kind = result->outcome == CF_OUTCOME_CRASH     ? CF_SYMPTOM_CRASH
                                 : result->outcome == CF_OUTCOME_TIMEOUT ? CF_SYMPTOM_HANG
                                 : result->may_lack_feature              ? CF_SYMPTOM_REFUSES
                                 : result->outcome == CF_OUTCOME_FAIL    ? CF_SYMPTOM_DIFFERS
                                                                         : CF_SYMPTOM_NONE;

    return (cf_symptom){.kind = kind,
                        .op = result->op->name,
                        .signature = "",
                        .expected = copy_of(scope, result->expected),
                        .happened = copy_of(scope, result->happened),
                        .message = copy_of(scope, result->message),
                        .is_accepted = result->outcome == CF_OUTCOME_PASS};
}

/* The symptom's op is NULL if the case cannot be built. */
static cf_symptom examine(cf_scope *scope, cf_executor *executor, const cf_case *test,
                          bool needs_fresh_process)
{
    preparation p = {cf_scope_new(scope), executor, test, NULL};
    cf_symptom symptom = {0};
    cf_error error;

    if (cf_try(&error, prepare, &p) == CF_OK) {
        cf_execution execution = {.lease = cf_scope_new(p.scope), .needs_fresh_process = needs_fresh_process};

        execution.worker = cf_worker_take(execution.lease, executor->implementation);

        const cf_result result = cf_case_execute(p.prepared, &execution);
        cf_require_uninterrupted();
        symptom = symptom_of(scope, &result);
    } else if (error.status == CF_IO || error.status == CF_NO_MEMORY) {
        cf_rethrow(&error);
    }
    cf_scope_free(p.scope);
    return symptom;
}

/* The plainest model with the same features: usual sizes, and each ingredient's twin. */
static cf_random_model twin_of(cf_random_model model)
{
    memset(model.sizes, 0, sizeof model.sizes);
    for (size_t topic = 0; topic < CF_MODEL_TOPICS; topic++)
        if (model.ingredients[topic] && model.ingredients[topic]->twin)
            model.ingredients[topic] = model.ingredients[topic]->twin;
    return model;
}

cf_model_attempt cf_model_try(cf_scope *scope, cf_executor *executor, cf_random_model model,
                              bool needs_fresh_process)
{
    const cf_random_model twin = twin_of(model);
    cf_symptom symptom = examine(scope, executor, cf_random_model_case(scope, &model), needs_fresh_process);

    /* A refusal counts only if the twin is accepted. With an added dtype the twin proves nothing, since at
     * its sizes other tensors get that dtype. */
    if (symptom.kind == CF_SYMPTOM_REFUSES &&
        (model.dtype || !examine(scope, executor, cf_random_model_case(scope, &twin), false).is_accepted))
        symptom.kind = CF_SYMPTOM_NONE;
    symptom.signature = symptom.kind == CF_SYMPTOM_CRASH ? cf_message_signature(scope, symptom.message) : "";
    if (!*symptom.signature)
        symptom.signature = cf_random_model_signature(scope, &model);
    return (cf_model_attempt){model, symptom, symptom.op != NULL};
}

typedef struct {
    cf_scope *scope;
    cf_executor *executor;
    double deadline;
    cf_model_attempt best;
} shrinker;

static bool improves(shrinker *s, cf_random_model model)
{
    if (cf_seconds() > s->deadline)
        return false;

    const cf_model_attempt attempt = cf_model_try(s->scope, s->executor, model, true);
    if (attempt.symptom.kind != s->best.symptom.kind)
        return false;
    s->best = attempt;
    return true;
}

static bool improves_with_size(shrinker *s, cf_model_size size, uint32_t value)
{
    cf_random_model model = s->best.model;

    model.sizes[size] = value;
    return improves(s, model);
}

static void drop_parts(shrinker *s)
{
    for (cf_model_size size = 0; size < CF_SIZE_COUNT; size++)
        if (s->best.model.sizes[size])
            improves_with_size(s, size, 0);
    if (s->best.model.dtype) {
        cf_random_model model = s->best.model;

        model.dtype = NULL;
        improves(s, model);
    }
    for (size_t topic = 0; topic < CF_MODEL_TOPICS; topic++) {
        cf_random_model model = s->best.model;
        const cf_case *const ingredient = model.ingredients[topic];

        model.ingredients[topic] = NULL;
        if (!ingredient || improves(s, model))
            continue;

        /* The ingredient may matter only through its long prompt: try that length without it. */
        cf_random_model as_long = model;
        as_long.sizes[CF_SIZE_PROMPT] = ((const tiny_case *)ingredient->data)->prompt;
        if (as_long.sizes[CF_SIZE_PROMPT] && improves(s, as_long))
            continue;
        model.ingredients[topic] = ingredient->twin;
        if (ingredient->twin)
            improves(s, model);
    }
}

cf_model_attempt cf_model_shrink(cf_scope *scope, cf_executor *executor, cf_model_attempt attempt,
                                 double deadline)
{
    shrinker s = {scope, executor, deadline, attempt};

    /* One part may have been needed only to make room for another. */
    drop_parts(&s);
    drop_parts(&s);
    for (cf_model_size size = 0; size < CF_SIZE_COUNT; size++)
        for (uint32_t passes = 0; passes + 1 < s.best.model.sizes[size];) {
            const uint32_t middle = passes + (s.best.model.sizes[size] - passes) / 2;

            if (!improves_with_size(&s, size, middle))
                passes = middle;
        }
    return s.best;
}

/* Cases with one topic and name, such as all of product/q4_0, stand for each other. */
static bool is_alike(const cf_case *a, const cf_case *b)
{
    const char *const name = strchr(strchr(b->id, '/') + 1, '/') + 1;

    return a && strncmp(a->id, b->id, (size_t)(strchr(name, '/') + 1 - b->id)) == 0;
}

bool cf_model_includes(const cf_random_model *model, const cf_random_model *shrunk)
{
    bool includes = model->base == shrunk->base && (!shrunk->dtype || model->dtype == shrunk->dtype);

    for (size_t topic = 0; topic < CF_MODEL_TOPICS; topic++)
        includes &=
            !shrunk->ingredients[topic] || is_alike(model->ingredients[topic], shrunk->ingredients[topic]);
    for (size_t size = 0; size < CF_SIZE_COUNT; size++)
        includes &= model->sizes[size] >= shrunk->sizes[size];
    return includes;
}

cf_trial *cf_model_save(cf_scope *scope, const cf_random_model *model, const char *folder)
{
    cf_trial *const trial = cf_trial_build(scope, cf_random_model_case(scope, model), folder);
    cJSON *const saved = cf_json_new_object(scope);

    cf_json_put_copy(saved, "request", trial->request);
    if (trial->earlier)
        cf_json_put_copy(saved, "earlier", trial->earlier);
    cf_json_put_bool(saved, "may_refuse", trial->test->may_refuse);

    const char *const text = cf_json_print(scope, cf_with_paths_moved(scope, saved, folder, CF_CASE_FOLDER));
    cf_trial_put_file(trial, CF_SAVED_REQUESTS, cf_span_of(cf_sprintf(scope, "%s\n", text)));
    return trial;
}

typedef struct {
    const cJSON *requests;
    const cf_snapshot *files;
} saved_model;

static void build_saved(cf_trial *trial)
{
    const saved_model *const saved = trial->test->data;
    cJSON *const requests = cf_with_paths_moved(trial->scope, saved->requests, CF_CASE_FOLDER, trial->folder);

    cf_snapshot_write(saved->files, trial->folder);
    trial->request = cJSON_GetObjectItemCaseSensitive(requests, "request");
    trial->earlier = cJSON_GetObjectItemCaseSensitive(requests, "earlier");
    trial->file = cf_sprintf(trial->scope, "%s", cf_request_text(trial->request, "file"));
}

cf_symptom cf_model_replay(cf_scope *scope, cf_executor *executor, const cf_suite *suite, const char *path,
                           cf_format *format)
{
    const cJSON *const requests = cf_json_read_file(scope, path);
    const cJSON *const request = cf_json_get(requests, "request");
    const cf_case *const base =
        cf_suite_find(suite, cf_sprintf(scope, "%s/feature/llama/%s", cf_request_text(request, "format"),
                                        cf_request_text(request, "op")));

    if (!base || !cf_can_execute(executor, base))
        cf_fail(CF_USAGE, "%s asks for what the implementation does not do", path);

    const saved_model saved = {requests, cf_snapshot_of(scope, cf_path_folder(scope, path))};
    cf_case test = *base;
    test.may_refuse = cJSON_IsTrue(cf_json_get(requests, "may_refuse"));
    test.build = build_saved;
    test.needs_disk = true;
    test.data = &saved;
    *format = test.format;

    cf_symptom symptom = examine(scope, executor, &test, false);
    if (!symptom.op)
        cf_fail(CF_USAGE, "%s names no file", path);
    symptom.signature = symptom.op;
    return symptom;
}
