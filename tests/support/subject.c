#include "tests/support/subject.h"

#include "base/file.h"
#include "conformance/suite/text/golden.h"
#include "kernels/ops.h"

#include <math.h>

static const cf_ops *one_thread(cf_scope *scope)
{
    cf_ops *const ops = CF_NEW(scope, cf_ops, 1);

    *ops = cf_fast_ops(1);
    return ops;
}

const char *test_subject_file(cf_scope *scope, cf_fixture subject)
{
    if (!subject.tokenizer.data)
        subject.tokenizer = cf_golden_tokenizer(scope, cf_tokenize_golden(scope), "qwen2");
    return test_write_file(scope, "model.cmf", cf_fixture_file(scope, one_thread(scope), &subject, CF_CMF));
}

const cf_container *test_load(cf_scope *scope, const char *path)
{
    return cf_container_load(scope, one_thread(scope), path, CF_DEPTH_VERIFY);
}

const char *test_redraft(cf_scope *scope, const char *path, void (*change)(cf_scope *, cf_new_file *))
{
    cf_edit edit = {.scope = scope, .ops = one_thread(scope), .out = test_fresh_path(scope, "changed.cmf")};
    cf_new_file draft = cf_new_file_of(scope, test_load(scope, path));

    change(scope, &draft);
    cf_edit_write(&edit, &draft);
    return edit.out;
}

void test_assert_clean(cf_scope *scope, const char *path)
{
    assert_status(test_conform(scope, "check", "--strict", "--threads", "1", path), 0);
}

static cf_span logits_of(cf_scope *scope, const char *path, const char *option, const char *value)
{
    const char *const out = test_fresh_path(scope, "logits.f32");

    assert_status(test_conform(scope, "forward", path, "--engine", "reference", "--tokens",
                               "3,141,59,265,358,97,9,323", "-o", out, option, value),
                  0);
    return cf_file_map(scope, out);
}

float test_logit_gap(cf_scope *scope, const char *path, const char *option, const char *value,
                     const char *other)
{
    const cf_span a = logits_of(scope, path, option, value), b = logits_of(scope, other, NULL, NULL);
    float gap = 0;

    assert_int_equal(a.size, b.size);
    for (size_t at = 0; at < a.size; at += sizeof(float)) {
        const float difference = fabsf(cf_load_f32(a.data + at) - cf_load_f32(b.data + at));

        assert_true(isfinite(difference));
        gap = fmaxf(gap, difference);
    }
    return gap;
}
