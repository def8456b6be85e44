/* Families whose checkpoints differ from CMF, in what the sweep does not try: faults, and wrong conversions.
 */
#include "base/json_literal.h"
#include "base/text.h"
#include "conformance/suite/writers/fixture.h"
#include "sources/p64/origin.h"
#include "tests/support/subject.h"

/* One of the suite's folders, with these members put over its config. */
static test_checkpoint *model_of(cf_scope *scope, const char *name, const char *members)
{
    test_checkpoint *const model = test_llama(scope);
    cf_fixture fixture = {.tokenizer = test_tokenizer(scope, "llama3"), .family = cf_fixture_families};

    while (strcmp(fixture.family->name, name) != 0)
        fixture.family++;
    model->config = cf_json_put_literal(scope, cf_fixture_config(scope, &fixture), members);
    model->tensors = cf_fixture_tensors(scope, &test_reference_ops, &fixture);
    for (size_t i = 0; i < model->tensors.count; i++)
        test_encode_as(scope, &model->tensors.items[i], &p64_f32);
    return model;
}

static const char *folder_of(cf_scope *scope, const char *name, const char *members)
{
    return test_save_folder(model_of(scope, name, members));
}

static const char *cmf_of(cf_scope *scope, const char *name, const char *members)
{
    return test_convert(scope, folder_of(scope, name, members), "m.cmf", NULL);
}

static test_result convert(cf_scope *scope, const char *folder)
{
    return test_try_making(scope, "m.cmf", "convert", folder);
}

#define GRANITE "'model_type':'granite','residual_multiplier':"
#define GLOBAL "{'head_dim':16,'num_key_value_heads':1}"

TEST(a_malformed_or_inexpressible_setting_is_refused_by_name)
{
    static const struct {
        const char *family, *members, *words;
        int status;
    } rows[] = {
        {"llama3-rope", GRANITE "-1", "residual_multiplier is not a positive number", 1},
        {"llama3-rope", GRANITE "'half'", "residual_multiplier is not a positive number", 1},
        {"deepseek-v3", "'n_group':1.5", "n_group is not a whole number", 1},
        {"deepseek-v3", "'n_shared_experts':1e10", "n_shared_experts is not a whole number", 1},
        {"deepseek-v3", "'kv_lora_rank':0", "kv_lora_rank is 0", 1},
        {"deepseek-v3", "'qk_rope_head_dim':70000", "more than 65536", 1},
        {"deepseek-v3", "'qk_rope_head_dim':7", "odd number", 1},
        {"deepseek-v3", "'qk_nope_head_dim':15", "q_b_proj.weight: its shape", 1},
        {"deepseek-v3", "'rope_scaling':{'type':'linear','factor':2,'mscale_all_dim':1}", "mscale_all_dim",
         2},
        {"gemma4", "'per_layer_config':{'0':" GLOBAL "}", "per_layer_config", 2},
        {"gemma4", "'per_layer_config':{'2':" GLOBAL "}", "per_layer_config", 2},
        {"gemma4", "'per_layer_config':{'last':" GLOBAL "}", "per_layer_config", 2},
        {"gemma4", "'per_layer_config':[" GLOBAL "]", "per_layer_config", 2},
        {"gemma4", "'per_layer_config':{'1':{'sliding_window':2}}", "per_layer_config", 2},
        {"gemma4", "'layer_types':['full_attention','full_attention']", "per_layer_config", 2},
        {"gemma4", "'hidden_size_per_layer_input':8", "an embedding for each layer", 2},
        {"gemma4", "'num_kv_shared_layers':1", "share keys and values", 2},
        {"gemma4", "'enable_moe_block':true", "experts beside the FFN", 2},
        {"mimo-v2", "'layer_types':['full_attention','full_attention']", "in each sliding layer", 2},
        {"mimo-v2", "'layer_types':['sliding_attention','sliding_attention']", "in each sliding layer", 1},
        {"olmo2", NULL, "no norm before attention", 2},
        {"gemma3", "'model_type':'gemma3n_text'", "the Gemma-3n network", 2},
    };

    for (size_t i = 0; i < CF_COUNT(rows); i++)
        assert_complains(convert(scope, folder_of(scope, rows[i].family, rows[i].members)), rows[i].status,
                         rows[i].words);
}

TEST(a_conversion_that_skips_a_step_of_the_layout_is_another_model)
{
    static const struct {
        const char *family, *source, *converted, *words;
    } rows[] = {
        {"llama3-rope", GRANITE "0.25", GRANITE "1", "scaled by a constant factor"},
        {"mimo-v2", "'attention_value_scale':0.999", NULL, "v_proj.weight"},
        {"deepseek-v3", NULL, "'rope_interleave':false", "permuted rows"},
        {"deepseek-v3", "'n_group':2", NULL, "topk_group is \"1 of 2 groups\""},
        {"deepseek-v3", "'rms_norm_eps':1e-3", NULL, "the epsilon of the latent norms"},
        {"deepseek-v3", "'rope_scaling':{'type':'yarn','factor':4,'mscale_all_dim':1}",
         "'rope_scaling':{'type':'yarn','factor':4}", "yarn.mscale_all_dim"},
        {"smollm3", NULL, "'no_rope_layers':[1,1]", "no RoPE in layer 1"},
    };

    for (size_t i = 0; i < CF_COUNT(rows); i++) {
        const char *const source = folder_of(scope, rows[i].family, rows[i].source);
        const char *const other = folder_of(scope, rows[i].family, rows[i].converted);

        assert_diff(scope, source, other, 1, rows[i].words);
        assert_check(scope, test_convert(scope, other, "m.cmf", NULL), source, 1, rows[i].words);
    }
}

static void drop_tensors(test_checkpoint *model, const char *part)
{
    size_t kept = 0;

    for (size_t i = 0; i < model->tensors.count; i++)
        if (!strstr(model->tensors.items[i].name, part))
            model->tensors.items[kept++] = model->tensors.items[i];
    model->tensors.count = kept;
}

/* A Granite with a tied head and these members, in which each tensor whose name has `part` is scaled. */
static const char *granite_of(cf_scope *scope, const char *members, const char *part, float factor)
{
    test_checkpoint *const model =
        model_of(scope, "llama3-rope", cf_sprintf(scope, GRANITE "1,'tie_word_embeddings':true,%s", members));

    drop_tensors(model, "lm_head");
    for (const cf_tensor *t = model->tensors.items; t < model->tensors.items + model->tensors.count; t++)
        for (size_t i = 0; strstr(t->name, part) && i < cf_tensor_elements(t); i++)
            test_values(model, t->name)[i] *= factor;
    return test_save_folder(model);
}

TEST(a_factor_that_is_folded_elsewhere_is_no_difference_unless_it_is_another)
{
    static const struct {
        const char *stated, *folded, *part;
        float factor;
    } rows[] = {
        {"'attention_multiplier':0.125", "'attention_multiplier':0.25", "q_proj", 0.5f},
        {"'logits_scaling':4", "'logits_scaling':1", "model.norm", 0.25f},
        {"'embedding_multiplier':4", "'logits_scaling':4", "embed_tokens", 4},
        {"'residual_multiplier':0.25", "'embedding_multiplier':2,'logits_scaling':2", "embed_tokens", 2},
    };

    for (size_t i = 0; i < CF_COUNT(rows); i++) {
        const char *const source = granite_of(scope, rows[i].stated, "none", 1);
        const char *const folded = test_convert(
            scope, granite_of(scope, rows[i].folded, rows[i].part, rows[i].factor), "m.cmf", NULL);

        assert_diff(scope, source, folded, 2, "seem to cancel");
        assert_check(scope, folded, source, 2, "seem to cancel");
        assert_diff(scope, source, granite_of(scope, rows[i].folded, rows[i].part, rows[i].factor * 1.1f), 1,
                    "constant factor");
    }
}

TEST(the_settings_of_experts_do_not_count_in_a_model_without_any)
{
    test_checkpoint *const model = model_of(scope, "deepseek-v3", "'first_k_dense_replace':2,'n_group':2");

    drop_tensors(model, ".experts.");
    drop_tensors(model, ".mlp.gate.");
    for (cf_tensor *t = model->tensors.items; t < model->tensors.items + model->tensors.count; t++)
        if (strstr(t->name, ".shared_experts."))
            t->name = cf_replaced(scope, t->name, ".shared_experts.", ".");

    const char *const folder = test_save_folder(model);
    assert_diff(scope, folder,
                test_copy_with_arch(scope, test_convert(scope, folder, "m.cmf", NULL), "'moe':null"), 0, "");
}

TEST(scaled_and_reordered_matrices_keep_to_the_bounds_of_their_dtypes)
{
    static const char *const dtypes[] = {"f16", "bf16", "q8_row", "q4tp"};
    const char *const folder = folder_of(scope, "deepseek-v3", NULL);
    const char *const granite = folder_of(scope, "llama3-rope", GRANITE "0.22");

    for (size_t i = 0; i < CF_COUNT(dtypes); i++) {
        assert_check(scope, test_convert(scope, folder, "m.cmf", dtypes[i]), folder, 0, "");
        assert_check(scope, test_convert(scope, granite, "m.cmf", dtypes[i]), granite, 0, "");
    }
}

TEST(yarn_beside_latent_attention_is_one_model_in_either_spelling)
{
    const char *const folder =
        folder_of(scope, "deepseek-v3",
                  "'rope_scaling':{'type':'yarn','factor':4,'original_max_position_embeddings':64}");
    const char *const file = test_convert(scope, folder, "m.cmf", NULL);
    const char *const plain =
        test_copy_with_arch(scope, file,
                            "'rope_freq_factors':null,'yarn':{'factor':4,'original_max_position_"
                            "embeddings':64,'attention_factor':1.13862944}");

    assert_diff(scope, folder, plain, 0, "");
    assert_diff(scope, file, plain, 0, "");
    assert_diff(scope, folder, test_copy_with_arch(scope, file, "'rope_freq_factors':null"), 1,
                "rope_freq_factors");
}

TEST(lfm2_may_state_its_width_before_the_adjustment)
{
    const char *const folder = folder_of(scope, "hunyuan", NULL);
    const char *const file = test_convert(scope, folder, "m.cmf", NULL);

    assert_diff(scope, folder, test_copy_with_arch(scope, file, "'intermediate_size':144"), 1,
                "intermediate_size");
    assert_diff(scope, folder, test_copy_with_arch(scope, file, "'intermediate_size':144,'arch_name':'lfm2'"),
                0, "");
}

TEST(a_key_that_we_do_not_know_may_state_what_cmf_could_not)
{
    const char *const folder = folder_of(scope, "smollm3", NULL);
    const char *const file = cmf_of(scope, "smollm3", "'no_rope_layers':[true,true]");

    assert_diff(scope, folder, test_copy_with_arch(scope, file, "'later_key':null"), 1, "");
    assert_diff(scope, folder, test_copy_with_arch(scope, file, "'later_key':[1]"), 2, "");
    assert_diff(scope, folder, test_copy_with_arch(scope, file, "'mtp':{'later_key':1}"), 2, "");
}

TEST(gemma_3n_is_compared_though_it_is_not_run)
{
    const char *const file =
        test_copy_with_arch(scope, cmf_of(scope, "gemma3", NULL),
                            "'norm_style':'qwen','query_pre_attn_scalar':1,'final_logit_"
                            "softcapping':30,'g3n':{'altup_num_inputs':4,"
                            "'laurel_rank':64,'ple_dim':256,'ple_vocab':262144,'num_kv_shared_"
                            "layers':15,'activation_sparsity':[0,0]}");
    static const struct {
        const char *members, *words;
        int status;
    } rows[] = {{"'intermediate_size':[96,96]", "the same model", 0},
                {"'activation_sparsity_pattern':[0.9,0]", "g3n.activation_sparsity[0]", 1},
                {"'altup_active_idx':1", "g3n.altup_active_idx", 1},
                {"'altup_correct_scale':false", "g3n.altup_correct_scale", 1}};

    for (size_t i = 0; i < CF_COUNT(rows); i++) {
        const char *const members = cf_sprintf(scope, "'model_type':'gemma3n_text',%s", rows[i].members);

        assert_diff(scope, folder_of(scope, "gemma3", members), file, rows[i].status, rows[i].words);
    }
}

TEST(tensors_of_an_unknown_layout_give_no_verdict)
{
    test_checkpoint *const experts = model_of(scope, "gemma4", "'enable_moe_block':true");
    const char *const folder = folder_of(scope, "glm4", NULL);
    const char *const file = test_convert(scope, folder, "m.cmf", NULL);

    test_add_tensor(experts, "model.layers.0.router.proj.weight", 4, 32);
    assert_diff(scope, test_save_folder(experts), cmf_of(scope, "gemma4", NULL), 2, "");
    assert_diff(scope, test_convert(scope, folder, "m.p64", NULL), file, 2, "");
}

TEST(p64_keeps_a_layout_that_forward_then_refuses)
{
    const char *const folder =
        folder_of(scope, "mistral-window", GRANITE "0.5,'attention_multiplier':0.5,'head_dim':4");
    const char *const file = test_convert(scope, folder, "m.p64", NULL);

    /* So that no runtime takes it for a plain Llama. */
    assert_int_equal(test_load(scope, file)->p64->hparams.architecture, P64_OTHER_ARCHITECTURE);
    assert_diff(scope, folder, file, 0, "");
    assert_complains(test_conform(scope, "forward", file, "--tokens", "1", "--config",
                                  cf_sprintf(scope, "%s/config.json", folder)),
                     2, "reordered, scaled or copied");
}

TEST(a_draft_head_that_transformers_skips_is_left_out)
{
    test_checkpoint *const model = model_of(scope, "deepseek-v3", NULL);

    test_add_tensor(model, "model.layers.2.eh_proj.weight", 32, 64);
    test_add_tensor(model, "model.mtp.norm.weight", 32, 0);

    const char *const folder = test_save_folder(model);
    assert_prints(convert(scope, folder), 0, "a draft head");
    assert_diff(scope, folder, cmf_of(scope, "deepseek-v3", NULL), 0, "");
}

TEST(a_tensor_that_changes_nothing_may_be_left_out)
{
    test_checkpoint *const model = model_of(scope, "gemma4", NULL);
    const char *const scalar = "model.layers.1.layer_scalar";
    const char *const with_factor = test_save_folder(model);

    test_values(model, scalar)[0] = 1;
    const char *const with_one = test_save_folder(model);
    *test_tensor(&model->tensors, scalar) = model->tensors.items[model->tensors.count - 1];
    model->tensors.count--;

    const char *const without = test_convert(scope, test_save_folder(model), "m.cmf", NULL);
    assert_diff(scope, with_one, without, 0, "");
    assert_diff(scope, with_factor, without, 1, "layer_scalar: only in A");
}

TEST(convert_says_when_an_older_cortiq_would_run_another_model)
{
    assert_prints(convert(scope, folder_of(scope, "hunyuan", NULL)), 0, "does not know qk_norm_after_rope");
    assert_prints(convert(scope, folder_of(scope, "mimo-v2", NULL)), 0, "does not know kv_heads_per_layer");
    assert_prints(convert(scope, folder_of(scope, "glm4", "'hidden_act':'gelu'")), 0,
                  "does not know exact GELU");
    assert_null(strstr(convert(scope, folder_of(scope, "gemma4", NULL)).out, "0.5.63"));
}
