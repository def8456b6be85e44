#include "tests/support/tiny.h"

#include "base/file.h"
#include "base/json_literal.h"
#include "conformance/runner/serve.h"
#include "conformance/suite/forward/request.h"
#include "tests/support/subject.h"

#include <unistd.h>

static bool is_stress(const cf_case *test)
{
    return test->is_stress;
}

void test_each_stress_case(cf_scope *scope, test_case_check *check)
{
    test_each_case(scope, is_stress, check);
}

cf_result test_submit(cf_trial *trial, const cJSON *body, cf_arithmetic arithmetic)
{
    return cf_judge(
        trial, trial->test->op,
        &(cf_reply){
            .status = CF_REPLY_OK, .summary = "ok", .message = "", .body = body, .arithmetic = arithmetic});
}

cf_result test_submit_logits(cf_trial *trial, const float *logits, size_t count, cf_arithmetic arithmetic)
{
    unlink(trial->out);
    cf_trial_put_file(trial, cf_path_name(trial->out),
                      (cf_span){(const uint8_t *)logits, count * sizeof *logits});
    return test_submit(trial, cf_json_new_object(trial->scope), arithmetic);
}

const float *test_logits(const cf_trial *trial, const cf_model_request *r, const cf_math *math)
{
    return (trial->test->op == &cf_operation_mtp ? cf_draft_logits : cf_logits)(r->scope, math, r->model,
                                                                                r->tokens, r->count);
}

cf_result test_submit_run(cf_trial *trial, const cf_model_request *r, const cf_math *math, size_t skipped,
                          cf_arithmetic arithmetic)
{
    const bool is_draft = trial->test->op == &cf_operation_mtp;
    const size_t vocab = r->model->settings.vocab;

    if (trial->test->op != &cf_operation_generate)
        return test_submit_logits(trial, test_logits(trial, r, math) + skipped * vocab,
                                  (r->count - is_draft - skipped) * vocab, arithmetic);

    cJSON *const body = cf_json_new_object(r->scope);
    cf_put_generated_ids(body, r, math, trial->request);
    return test_submit(trial, body, arithmetic);
}

cf_trial *test_tiny_row(cf_scope *scope, tiny_case row)
{
    const cf_case test = tiny_case_of(CF_COPY(scope, &row));

    return test_build(scope, CF_COPY(scope, &test));
}

cf_container *test_tiny_file(const cf_trial *trial)
{
    return cf_container_load(trial->scope, trial->ops, trial->file, CF_DEPTH_OPEN);
}

cf_model_request *test_tiny_request(const cf_trial *trial)
{
    return cf_model_request_read(trial->scope, trial->ops, trial->request);
}

const char *test_with_header(const cf_trial *trial, const cJSON *header)
{
    cmf_plan plan = test_plan_of(trial->scope, trial->file, NULL);

    plan.header = header;
    return test_write_cmf(trial->scope, "model.cmf", &plan);
}

const char *test_with_arch(const cf_trial *trial, const cJSON *arch)
{
    cJSON *const header = cf_json_copy(trial->scope, test_tiny_file(trial)->cmf->header);

    cf_json_put_copy(header, "arch", arch);
    return test_with_header(trial, header);
}

const char *test_with_settings(const cf_trial *trial, const char *members)
{
    return test_copy_with_arch(trial->scope, trial->file, members);
}

cJSON *test_served_with(const cf_trial *trial, const char *key, const char *value)
{
    cJSON *const request = cf_json_copy(trial->scope, trial->request);

    cf_json_put_text(request, key, value);
    return cf_serve_request(trial->scope, trial->ops, request);
}

cJSON *test_served_with_selection(const cf_trial *trial, const char *members)
{
    cJSON *const header = cf_json_copy(trial->scope, test_tiny_file(trial)->cmf->header);

    CF_EACH_JSON (skill, cf_json_get(header, "skills"))
        cf_json_put_literal(trial->scope, cJSON_GetObjectItem(skill, "selection"), members);
    return test_served_with(trial, "file", test_with_header(trial, header));
}
