#include "api/file.h"
#include "kernels/math.h"
#include "reference/model/infer.h"
#include "sources/source.h"

struct conform_model {
    cf_scope *scope;
    cf_math math;
    const cf_model *model;
};

typedef struct {
    const cf_container *file;
    conform_model_options options;
    cf_api_result result;
    conform_model *model;
} loading;

static void load(cf_scope *unused, void *arg)
{
    loading *const job = arg;
    cf_scope *const scope = job->result.scope;
    const conform_model_options *const given = &job->options;
    conform_model *const model = CF_NEW(scope, conform_model, 1);
    const cf_skill_share skill = {given->skill, 1};
    const cJSON *const config = given->config ? cf_json_read_as_python(scope, given->config) : NULL;
    const cf_model_options options = {.skills = &skill,
                                      .skill_count = given->skill != NULL,
                                      .task = given->task,
                                      .given = cf_given_settings_for(scope, job->file, config)};

    (void)unused;
    if (given->threads < 0)
        cf_fail(CF_USAGE, "the number of threads is %d: give 1 or more, or 0 for every core", given->threads);
    *model = (conform_model){scope, given->is_reference ? cf_reference_math() : cf_fast_math(given->threads),
                             cf_model_load(scope, job->file, &options)};
    job->model = model;
}

conform_status conform_model_load(const conform_file *file, const conform_model_options *options,
                                  conform_model **model, conform_error *error)
{
    loading job = {.file = file->container, .options = options ? *options : (conform_model_options){0}};
    const conform_status status = cf_api_call(load, &job, &job.result, error);

    *model = job.model;
    return status;
}

void conform_model_free(conform_model *model)
{
    if (model)
        cf_scope_free(model->scope);
}

size_t conform_vocab_size(const conform_model *model)
{
    return model->model->settings.vocab;
}

const char *const *conform_assumptions(const conform_model *model, size_t *count)
{
    *count = model->model->assumption_count;
    return model->model->assumptions;
}

typedef struct {
    const conform_model *model;
    const uint32_t *tokens;
    size_t count;
    float *logits;
} running;

static void run(cf_scope *scope, void *arg)
{
    const running *const job = arg;

    cf_logits_into(scope, &job->model->math, job->model->model, job->tokens, job->count, job->logits);
}

conform_status conform_forward(const conform_model *model, const uint32_t *tokens, size_t count,
                               float *logits, conform_error *error)
{
    return cf_api_call(run, &(running){model, tokens, count, logits}, NULL, error);
}
