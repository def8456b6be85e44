#include "tests/support/subject.h"

#include "base/file.h"
#include "base/json_literal.h"
#include "conformance/suite/forward/tolerance.h"

#include <math.h>

const char *test_subject_file(cf_scope *scope, cf_fixture subject)
{
    if (!subject.tokenizer.data)
        subject.tokenizer = test_tokenizer(scope, "qwen2");
    return test_write_file(scope, "model.cmf", cf_fixture_file(scope, &test_fast_ops, &subject, CF_CMF));
}

cf_container *test_load(cf_scope *scope, const char *path)
{
    return cf_container_load(scope, &test_fast_ops, path, CF_DEPTH_VERIFY);
}

char *test_write_cmf(cf_scope *scope, const char *name, const cmf_plan *plan)
{
    cf_buffer bytes = {.scope = scope};

    cmf_write(scope, &test_reference_ops, cf_output_memory(&bytes), plan);
    return test_write_file(scope, name, cf_buffer_span(&bytes));
}

cmf_plan test_plan_of(cf_scope *scope, const char *path, const char *header_members)
{
    const cf_container *const file = test_load(scope, path);

    return (cmf_plan){.header =
                          cf_json_put_literal(scope, cf_json_copy(scope, file->cmf->header), header_members),
                      .tensors = file->tensors.items,
                      .count = file->tensors.count,
                      .masks = file->cmf->contents[CMF_MASKS],
                      .vocab = file->cmf->contents[CMF_VOCAB]};
}

const char *test_copy_with_arch(cf_scope *scope, const char *path, const char *members)
{
    const cmf_plan plan = test_plan_of(scope, path, NULL);

    cf_json_put_literal(scope, cJSON_GetObjectItem(plan.header, "arch"), members);
    return test_write_cmf(scope, "model.cmf", &plan);
}

void test_assert_clean(cf_scope *scope, const char *path)
{
    assert_status(test_conform(scope, "check", "--strict", "--threads", "1", path), 0);
}

cf_span test_forward(cf_scope *scope, const char *path, const char *tokens, const char *option,
                     const char *value)
{
    return cf_file_map(scope, test_make(scope, "logits.f32", "forward", path, "--engine", "reference",
                                        "--tokens", tokens, option, value));
}

double test_gap(cf_span a, cf_span b)
{
    assert_int_equal(a.size, b.size);

    const double gap = cf_greatest_gap((const float *)a.data, (const float *)b.data, a.size / sizeof(float));
    assert_true(isfinite(gap));
    return gap;
}

float test_logit_gap(cf_scope *scope, const char *path, const char *option, const char *value,
                     const char *other)
{
    static const char tokens[] = "3,141,59,265,358,97,9,323";

    return (float)test_gap(test_forward(scope, path, tokens, option, value),
                           test_forward(scope, other, tokens, NULL, NULL));
}
