/* Prism and resonance where they cannot run, or run on an assumption, and blr under `diff`. */
#include "base/json_literal.h"
#include "kernels/math.h"
#include "reference/model/infer.h"
#include "tests/support/test.h"
#include "tests/support/tiny.h"

#define PRISM "'arch_name':'prism_hadamard_qwen35','intermediate_size':64,'prism_hadamard':{'block_size':16}"
#define QUANTISED "'proj':'q4tp','embed':'q4tp','lm_head':'q4tp'"
#define RESONANCE "'moe':{'num_experts':4,'top_k':1,'moe_intermediate_size':12,'router_resonance':true}"

static test_result forward(cf_scope *scope, const char *path)
{
    return test_conform(scope, "forward", path, "--tokens", "1,2,3");
}

static test_result forward_with_prism(cf_scope *scope, const char *members)
{
    const cf_trial *const trial = test_case(scope, "cmf/prism/plain");
    cJSON *const arch = cf_json_copy(scope, test_tiny_file(trial)->cmf->arch);

    cf_json_put_literal(scope, cJSON_GetObjectItemCaseSensitive(arch, "prism_hadamard"), members);
    return forward(scope, test_with_arch(trial, arch));
}

TEST(prism_is_refused_where_its_meaning_is_unknown)
{
    assert_complains(forward(scope, test_case(scope, "cmf/model/prism-tied-head")->file), 2,
                     "tied to a rotated embedding");
    assert_complains(forward_with_prism(scope, "'widths':[96]"), 1, "no signs for rows of 32");
    assert_complains(forward_with_prism(scope, "'inverse_weight_names':['model.norm.weight']"), 2,
                     "an inverse rotation");
    assert_complains(forward_with_prism(scope, "'forward_weight_names':['model.norm.weight']"), 2,
                     "what is no matrix");
}

/* cortiq's prefill and its decoding differ on whether the latents' norms add 1. */
TEST(latent_attention_is_refused_beside_gemmas_norms)
{
    const char *const path =
        test_with_settings(test_case(scope, "cmf/feature/latent/forward"), "'norm_style':'gemma'");

    assert_complains(forward(scope, path), 2, "together with Gemma's norms");
}

/* A lone token has kernels of its own, which the suite's prompts of ten do not reach. */
TEST(both_engines_agree_on_one_token_of_an_affine_model)
{
    const cf_model_request *const r = test_tiny_request(
        test_tiny_row(scope, (tiny_case){.id = "cmf/own",
                                         .arch = "'arch_name':'prism_hadamard_qwen35','hidden_size':256,'"
                                                 "intermediate_size':512,'num_layers':1,'head_dim':64,"
                                                 "'prism_hadamard':{'block_size':128,'affine':{}}",
                                         .dtypes = "'proj':'q2tp','embed':'q2tp','lm_head':'q2tp'"}));
    const cf_math engines[] = {cf_reference_math(), cf_fast_math(1)};

    assert_within(cf_logits(scope, &engines[0], r->model, r->tokens, 1),
                  cf_logits(scope, &engines[1], r->model, r->tokens, 1), r->model->settings.vocab, 4e-3,
                  "the logits");
}

TEST(rotating_unquantised_weights_is_an_assumption)
{
    const cf_trial *const trial = test_tiny_row(scope, (tiny_case){.id = "cmf/own", .arch = PRISM});

    assert_complains(forward(scope, trial->file), 0, "upstream rotates only what is quantised");
}

TEST(the_tensors_of_a_prism_file_are_not_compared_as_if_they_were_plain)
{
    const tiny_case plain = {.id = "cmf/own", .arch = "'intermediate_size':64", .dtypes = QUANTISED};

    assert_int_not_equal(test_conform(scope, "diff", test_case(scope, "cmf/prism/plain")->file,
                                      test_tiny_row(scope, plain)->file)
                             .status,
                         0);
}

TEST(resonance_is_refused_where_its_meaning_is_unknown)
{
    const char *const joined = test_case(scope, "cmf/model/descriptors-in-one-tensor")->file;
    const tiny_case lacking = {.id = "cmf/own",
                               .arch = RESONANCE,
                               .fault = TINY_DROP,
                               .tensor = "model.layers.1.mlp.experts.2.desc.mu"};

    assert_complains(forward(scope, joined), 2, "descriptors in one tensor");
    assert_complains(forward(scope, test_tiny_row(scope, lacking)->file), 1, "experts.2.desc.mu");
}

TEST(a_mask_leaves_appended_experts_out)
{
    tiny_case row = {.id = "cmf/own",
                     .features = TINY_MASK_EXPERTS,
                     .arch = RESONANCE,
                     .dtypes = "'desc':'f32'",
                     .request = TINY_TASK};
    const cf_trial *const trunk = test_tiny_row(scope, row);
    row.later = TINY_APPENDING;
    const cf_trial *const grown = test_tiny_row(scope, row);
    const cf_model_request *const a = test_tiny_request(trunk);
    const cf_model_request *const b = test_tiny_request(grown);

    assert_int_equal(b->model->layers[0].moe.expert_count, 6);
    assert_within(test_logits(trunk, a, &a->math), test_logits(grown, b, &b->math),
                  a->count * a->model->settings.vocab, 1e-5, "the logits");
}

TEST(low_rank_weights_differ_only_from_a_source_that_is_unrelated)
{
    const char *const low_rank = test_case(scope, "cmf/weights/blr")->file;
    const char *const rounded = test_fresh_path(scope, "f16.cmf");
    const tiny_case unrelated = {.id = "cmf/own", .arch = "'intermediate_size':64"};

    assert_status(test_conform(scope, "edit", "requantize", low_rank, "--dtype", "f16", "--tensors", "*proj*",
                               "-o", rounded),
                  0);
    assert_int_not_equal(test_conform(scope, "diff", rounded, low_rank).status, 1);
    assert_status(test_conform(scope, "diff", test_tiny_row(scope, unrelated)->file, low_rank), 1);
}
