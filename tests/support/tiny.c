#include "tests/support/tiny.h"

#include "base/file.h"
#include "base/text.h"
#include "reference/cmf/write.h"
#include "tests/support/test.h"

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

static cf_trial *build(cf_scope *scope, const cf_case *test)
{
    return cf_trial_build(scope, test, cf_sprintf(scope, "%s/case", cf_folder_temporary(scope)));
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
