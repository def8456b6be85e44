/* A second thread builds the tokenizer while tensors are summed. Here it gets every turn, so it always does.
 */
#include "base/text.h"
#include "kernels/ops.h"
#include "tests/support/subject.h"
#include "validator/check.h"

static void on_second_thread(const cf_ops *ops, size_t count, cf_loop_body *body, void *arg)
{
    (void)ops;
    for (size_t i = 0; i < count; i++)
        body(arg, i, 1);
}

static const char *verdict_text(cf_scope *scope, const cf_ops *ops, const char *path)
{
    const cf_verdict verdict = cf_check_file(scope, path, &(cf_check_options){.ops = ops});
    cJSON *const entry = cf_json_new_object(scope);

    cf_verdict_describe(&verdict, entry);
    return cf_json_print(scope, entry);
}

static const char *common_verdict(cf_scope *scope, const char *path)
{
    const cf_ops one = cf_fast_ops(1);
    const char *const expected = verdict_text(scope, &one, path);
    cf_ops two = one;

    two.threads = 2;
    two.for_each = on_second_thread;
    assert_string_equal(verdict_text(scope, &two, path), expected);
    return expected;
}

static const char *model_with(cf_scope *scope, const char *sound, const char *tokenizer)
{
    cmf_plan plan = test_plan_of(scope, sound, NULL);

    plan.vocab = cf_span_of(test_requote(scope, tokenizer));
    return test_write_cmf(scope, "m.cmf", &plan);
}

TEST(the_verdict_is_that_of_one_thread)
{
    const char *const sound = test_subject_file(scope, (cf_fixture){0});
    const char *const too_many =
        model_with(scope, sound, "{'model':{'vocab':{'a':0,'b':99999},'merges':[]}}");
    const char *const base = test_fresh_path(scope, "set");

    assert_null(strstr(common_verdict(scope, sound), "file.tokenizer"));
    assert_contains(
        common_verdict(scope, model_with(scope, sound, "{'model':{'vocab':{'a':0},'merges':['a a']}}")),
        "file.tokenizer.usable");
    assert_contains(common_verdict(scope, too_many), "file.tokenizer.rows");

    assert_status(
        test_conform(scope, "convert", too_many, "--shards", "2", "-o", cf_sprintf(scope, "%s.cmf", base)),
        0);
    for (int no = 1; no <= 2; no++)
        assert_contains(common_verdict(scope, cf_sprintf(scope, "%s-%05d-of-00002.cmf", base, no)),
                        "file.tokenizer.rows");
}
