#include "tests/support/tiny.h"

#include "base/file.h"
#include "conformance/suite/forward/generation.h"
#include "tests/support/subject.h"

#include <unistd.h>

const cf_suite *test_tiny_suite(cf_scope *scope)
{
    cf_suite *const suite = CF_NEW(scope, cf_suite, 1);

    suite->scope = scope;
    cf_family_forward(suite);
    cf_family_experts(suite);
    cf_family_running_tasks(suite);
    cf_family_generation(suite);
    cf_family_shard_sets(suite);
    cf_family_runnable(suite);
    return suite;
}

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
    cf_suite *const suite = CF_NEW(scope, cf_suite, 1);
    tiny_case *const kept = CF_NEW(scope, tiny_case, 1);

    *kept = row;
    kept->description = "a test's own model";
    suite->scope = scope;
    tiny_add_cases(suite, (tiny_profile){"test", "A test's own models.", false}, kept, 1);
    return test_build(scope, suite->cases);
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
    const cf_container *const file = test_tiny_file(trial);

    return test_write_cmf(trial->scope, "model.cmf",
                          &(cmf_plan){.header = header,
                                      .tensors = file->tensors.items,
                                      .count = file->tensors.count,
                                      .masks = file->cmf->contents[CMF_MASKS]});
}

const char *test_with_arch(const cf_trial *trial, const cJSON *arch)
{
    cJSON *const header = cf_json_copy(trial->scope, test_tiny_file(trial)->cmf->header);

    cf_json_put_copy(header, "arch", arch);
    return test_with_header(trial, header);
}
