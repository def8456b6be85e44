/* What cortiq 0.8.54 made of folders that transformers saved, rightly and wrongly. */
#include "base/text.h"
#include "tests/support/test.h"

static const char *sample(cf_scope *scope, const char *name)
{
    return test_shared_path(scope, cf_sprintf(scope, "later-samples/%s", name));
}

static const char *loss_in(const char *file)
{
    static const char *const losses[][2] = {
        {"deepseek_v3-assaved.cmf", "moe.router_sigmoid is true"},
        {"deepseek_v3-f16.cmf", "mlp.expert_bias: only in"},
        {"gemma3-assaved.cmf", "sliding_window is 5"},
        {"gemma3n-assaved.cmf", "rope_local_base_freq is 10000"},
        {"gemma4-assaved.cmf", "global_head_dim is 32"},
        {"glm4-f16.cmf", "post_feedforward_layernorm.weight: only in"},
        {"hy_v3-assaved.cmf", "moe.router_sigmoid is true"},
        {"laguna-assaved.cmf", "moe.norm_topk_prob is true"},
        {"llama3rope-f16.cmf", "rope_freq_factors is ["},
        {"mellum-assaved.cmf", "moe is {"},
        {"mistral-f16.cmf", "sliding_window is 5"},
        {"mixtral-f16.cmf", "moe is {"},
        {"olmo2-f16.cmf", "the order of norms"},
        {"qwen3_moe-assaved.cmf", "moe is {"},
        {"smollm3-f16.cmf", "no_rope_layers"},
    };

    for (size_t i = 0; i < CF_COUNT(losses); i++)
        if (strcmp(losses[i][0], file) == 0)
            return losses[i][1];
    test_fail("what %s lost is not listed", file);
}

static void expect_verdict(const char *file, bool is_faithful, test_result result)
{
    if (!is_faithful)
        assert_prints(result, 1, loss_in(file));
    else if (result.status != 0 && !(result.status == 2 && strstr(file, "-blr")))
        test_fail("%s is faithful, but got the status %d:\n%s", file, result.status, result.out);
}

/* Only blr, which has no bound, may leave us in doubt. */
TEST(the_faithful_are_the_same_model_and_the_rest_have_their_loss_named)
{
    size_t counts[2] = {0};

    CF_EACH_JSON (entry, cf_json_read_file(scope, sample(scope, "manifest.json"))) {
        const cJSON *const label = cf_json_get(entry, "faithful");
        const char *const name = cf_json_text(entry, "file");

        if (!label)
            continue;

        const char *const source = sample(scope, cf_json_text(entry, "source"));
        const bool is_faithful = cJSON_IsTrue(label);
        expect_verdict(name, is_faithful,
                       test_conform(scope, "check", sample(scope, name), "--source", source));
        expect_verdict(name, is_faithful, test_conform(scope, "diff", source, sample(scope, name)));
        counts[is_faithful]++;
    }
    assert_int_equal(counts[false], 15);
    assert_true(counts[true] > 30);
}
