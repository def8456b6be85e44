#include "tests/support/tiny.h"

#include "base/file.h"
#include "base/parallel.h"
#include "base/text.h"
#include "conformance/suite/forward/generation.h"
#include "producer/write/cmf.h"
#include "tests/support/test.h"

#include <stdatomic.h>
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

typedef struct {
    const cf_suite *suite;
    test_case_check *check;
    atomic_size_t faults;
} survey;

typedef struct {
    test_case_check *check;
    const cf_case *test;
} visit;

static cf_trial *build(cf_scope *scope, const cf_case *test)
{
    return cf_trial_build(scope, test, cf_sprintf(scope, "%s/case", cf_folder_temporary(scope)));
}

static void check_case(cf_scope *scope, void *arg)
{
    const visit *const v = arg;

    v->check(build(scope, v->test));
}

static void survey_case(cf_scope *scratch, void *arg, size_t index)
{
    survey *const s = arg;
    visit v = {s->check, &s->suite->cases[index]};
    cf_error error;

    (void)scratch;
    if (v.test->is_stress && cf_try(&error, check_case, &v) != CF_OK) {
        print_error("%s: %s\n", v.test->id, error.message);
        s->faults++;
    }
}

void test_each_stress_case(cf_scope *scope, test_case_check *check)
{
    survey s = {cf_suite_load(scope), check, 0};

    cf_parallel(scope, cf_core_count(), s.suite->count, survey_case, &s);
    assert_int_equal(s.faults, 0);
}

static void write_logits(const cf_trial *trial, const float *logits, size_t count)
{
    unlink(trial->out);

    cf_output *const out = cf_output_file(trial->scope, trial->out);
    cf_output_append(out, (cf_span){(const uint8_t *)logits, count * sizeof *logits});
    cf_output_commit_unsynced(out);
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
    write_logits(trial, logits, count);
    return test_submit(trial, cf_json_new_object(trial->scope), arithmetic);
}

cf_result test_submit_run(cf_trial *trial, const cf_model_request *r, const cf_math *math, size_t skipped,
                          cf_arithmetic arithmetic)
{
    const bool is_draft = trial->test->op == &cf_operation_mtp;
    const size_t vocab = r->model->settings.vocab;

    if (trial->test->op != &cf_operation_generate)
        return test_submit_logits(
            trial,
            (is_draft ? cf_draft_logits : cf_logits)(r->scope, math, r->model, r->tokens, r->count) +
                skipped * vocab,
            (r->count - is_draft - skipped) * vocab, arithmetic);

    cJSON *const body = cf_json_new_object(r->scope);
    cf_put_generated_ids(body, r, math, trial->request);
    return test_submit(trial, body, arithmetic);
}

cf_trial *test_tiny_case(cf_scope *scope, const char *id)
{
    const cf_suite *const suite = test_tiny_suite(scope);

    for (size_t i = 0; i < suite->count; i++)
        if (strcmp(suite->cases[i].id, id) == 0)
            return build(scope, &suite->cases[i]);
    test_fail("there is no case %s", id);
}

cf_trial *test_tiny_row(cf_scope *scope, tiny_case row)
{
    cf_suite *const suite = CF_NEW(scope, cf_suite, 1);
    tiny_case *const kept = CF_NEW(scope, tiny_case, 1);

    *kept = row;
    kept->description = "a test's own model";
    suite->scope = scope;
    tiny_add_cases(suite, (tiny_profile){"test", "A test's own models.", false}, kept, 1);
    return build(scope, suite->cases);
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
    cf_buffer bytes = {.scope = trial->scope};

    cmf_write(trial->scope, trial->ops, cf_output_memory(&bytes),
              &(cmf_plan){.header = header,
                          .tensors = file->tensors.items,
                          .count = file->tensors.count,
                          .masks = file->cmf->contents[CMF_MASKS]});
    return test_write_file(trial->scope, "model.cmf", cf_buffer_span(&bytes));
}

const char *test_with_arch(const cf_trial *trial, const cJSON *arch)
{
    cJSON *const header = cf_json_copy(trial->scope, test_tiny_file(trial)->cmf->header);

    cf_json_put_copy(header, "arch", arch);
    return test_with_header(trial, header);
}
