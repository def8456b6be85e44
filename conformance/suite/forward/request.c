#include "conformance/suite/forward/request.h"

#include "conformance/formats/format.h"
#include "conformance/suite/operation.h"
#include "kernels/math.h"
#include "reference/model/routing.h"
#include "sources/source.h"
#include "sources/tokenizer/tokenizer.h"

#include <float.h>
#include <math.h>

cf_container *cf_request_set(cf_scope *scope, const cf_ops *ops, const cJSON *request, cf_depth depth)
{
    cf_container *const file = cf_container_load(scope, ops, cf_request_text(request, "file"), depth);
    const char *const format = cf_json_text(request, "format");

    if (format && strcmp(format, cf_format_names[file->format]) != 0)
        cf_fail(CF_INVALID, "the file is %s, not %s", cf_format_names[file->format], format);
    return file;
}

static void read_tokens(cf_model_request *r, const cJSON *list)
{
    uint64_t id;

    CF_EACH_JSON (item, list) {
        if (!cf_json_as_uint(item, &id))
            cf_fail(CF_USAGE, "the request's \"tokens\" are not all whole numbers");
        if (id >= r->model->settings.vocab)
            cf_fail(CF_INVALID, "token id %" PRIu64 " is out of range", id);
        *CF_PUSH(r->scope, r->tokens, r->count) = (uint32_t)id;
    }
    if (!cJSON_IsArray(list) || r->count == 0)
        cf_fail(CF_USAGE, "the request has no list of \"tokens\"");
}

static void read_params(cf_model_request *r, const cJSON *params)
{
    static const cf_rope_pairing half = CF_ROPE_HALF;
    static const cf_rope_pairing adjacent = CF_ROPE_ADJACENT;
    const cJSON *const epsilon = cf_json_get(params, "rms_eps");
    const char *const rope = cf_json_text(params, "rope");

    if (epsilon && !(cJSON_IsNumber(epsilon) && epsilon->valuedouble >= 0 && epsilon->valuedouble <= FLT_MAX))
        cf_fail(CF_USAGE, "params.rms_eps is not a number, zero or more");
    if (cf_json_get(params, "rope") &&
        !(rope && (strcmp(rope, "half") == 0 || strcmp(rope, "adjacent") == 0)))
        cf_fail(CF_USAGE, "params.rope is neither adjacent nor half");
    r->options.rms_eps = epsilon ? &epsilon->valuedouble : NULL;
    r->options.rope = !rope ? NULL : strcmp(rope, "half") == 0 ? &half : &adjacent;
}

static void read_skills(cf_model_request *r, const cJSON *request)
{
    cf_skill_share *shares = NULL;

    if (cf_json_get(request, "skill"))
        *CF_PUSH(r->scope, shares, r->options.skill_count) =
            (cf_skill_share){cf_request_text(request, "skill"), 1};
    CF_EACH_JSON (item, cf_json_get(request, "skills")) {
        const double weight = cf_json_number(item, "weight", NAN);

        if (!(fabs(weight) <= FLT_MAX))
            cf_fail(CF_USAGE, "one of the request's \"skills\" has no \"weight\"");
        *CF_PUSH(r->scope, shares, r->options.skill_count) =
            (cf_skill_share){cf_request_text(item, "id"), (float)weight};
    }
    r->options.skills = shares;
}

/* P64 §6 has a runtime reject a file whose hyperparameters nothing supplies. */
static cf_model *load_backbone(const cf_model_request *r)
{
    cf_report *const report = cf_report_new(r->scope, r->file->path);
    cf_model *const model = cf_model_bind(r->scope, report, r->file, &r->options);

    if (report->raised[P64_MODEL_SETTINGS_ABSENT])
        cf_fail(CF_INVALID, "the file lacks hyperparameters, and the request has no params.config");
    cf_require_runnable(report);
    return model;
}

cf_model_request *cf_model_request_read(cf_scope *scope, const cf_ops *ops, const cJSON *request)
{
    cf_model_request *const r =
        CF_COPY(scope, &(cf_model_request){scope, cf_exact_math(),
                                           .file = cf_request_set(scope, ops, request, CF_DEPTH_OPEN)});
    const double temperature = cf_json_number(request, "temperature", 0);
    const cJSON *const params =
        cf_suite_format_of(r->file->format)->params ? cf_json_get(request, "params") : NULL;
    read_params(r, params);
    r->options.given = cf_given_settings_for(scope, r->file, cf_json_get(params, "config"));
    r->model = load_backbone(r);
    read_tokens(r, cf_json_get(request, "tokens"));

    if (temperature > 0) {
        const cf_skill_fit *const fits =
            cf_route(scope, &r->math, r->model, r->file->cmf, r->tokens, r->count, &r->options.skill_count);

        r->options.skills = cf_soft_shares(scope, r->file->cmf, fits, r->options.skill_count, temperature);
    } else {
        read_skills(r, request);
    }
    r->options.task = cf_json_text(request, "task");
    if (r->options.task || r->options.skill_count)
        r->model = cf_model_load(scope, r->file, &r->options);
    return r;
}

enum { MAX_TOKENS = 1 << 20 };

cf_inference cf_generation_of(const cf_model_request *r, const cJSON *request)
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

void cf_put_generated_ids(cJSON *reply, const cf_model_request *r, const cf_math *math, const cJSON *request)
{
    const cf_inference job = cf_generation_of(r, request);
    const cf_inferred result = cf_infer(r->scope, math, r->model, &job);
    cJSON *const ids = cf_json_put_array(reply, "ids");

    for (size_t i = 0; i < result.added_count; i++)
        cf_json_put_uint(ids, NULL, result.added[i]);
}
