/* What keeps a model from running, and how that is worded. */
#include "validator/runnable.h"
#include "base/file.h"
#include "base/json_literal.h"
#include "base/text.h"
#include "reference/model/names.h"
#include "sources/hf/config.h"
#include "tests/support/test.h"
#include "tests/support/tiny.h"

static const char *findings(const cf_report *report, cf_clause_id clause)
{
    cf_buffer text = {.scope = report->scope};

    for (size_t i = 0; i < report->finding_count; i++)
        if (report->findings[i].clause == clause)
            cf_buffer_printf(&text, "%s\n", cf_finding_text(report->scope, &report->findings[i]));
    return cf_buffer_text(&text);
}

static void expect(cf_scope *scope, const cf_container *file, cf_runnable verdict, cf_clause_id clause,
                   const char *words)
{
    cf_report *const report = cf_report_new(scope, file->path);

    assert_int_equal(cf_check_runnable(scope, report, file, NULL), verdict);
    assert_contains(findings(report, clause), words);
    assert_int_equal(report->totals[CF_ERROR], 0);
}

static cf_container *load_alone(const cf_trial *trial, const char *path)
{
    return cf_container_load_bytes(trial->scope, trial->ops, cf_file_map(trial->scope, path), CF_DEPTH_OPEN);
}

TEST(each_case_raises_its_clause_in_these_words)
{
    static const struct {
        const char *id;
        cf_runnable verdict;
        const char *words;
    } rows[] = {
        {"cmf/model/heads-indivisible", CF_NOT_RUNNABLE, "4 attention heads cannot be shared evenly among 3"},
        {"cmf/model/newer-maths", CF_RUNNABLE_UNKNOWN, "head_clusters"},
        {"cmf/model/tensor-absent", CF_NOT_RUNNABLE, "model.layers.1.self_attn.k_proj.weight"},
        {"cmf/model/tensor-reversed", CF_NOT_RUNNABLE,
         "[32, 16], but the model needs [16, 32]: it fits only with"},
        {"cmf/model/tensor-of-bytes", CF_NOT_RUNNABLE, "u8"},
        {"cmf/model/tensor-unused", CF_RUNNABLE_UNKNOWN, "o_proj.bias"},
        {"cmf/model/tensor-outside", CF_RUNNABLE, "probe.direction"},
        {"cmf/model/norms-around-one", CF_RUNNABLE, "added twice"},
        {"cmf/model/norms-around-zero", CF_RUNNABLE, "suit norm_style gemma"},
        {"cmf/model/one-shard", CF_NOT_A_MODEL, "shard 1 of 3"},
        {"p64/model/whole", CF_RUNNABLE, "the RoPE pairing is adjacent"},
        {"p64/model/raw-without-hparams", CF_RUNNABLE_UNKNOWN, "--config"},
        {"p64/model/role-absent", CF_NOT_RUNNABLE, "blk.1.ffn_down.weight"},
        {"p64/model/tensor-reversed", CF_NOT_RUNNABLE,
         "[32, 44], but the model needs [44, 32]: it fits only with"},
    };

    for (size_t i = 0; i < CF_COUNT(rows); i++) {
        const cf_trial *const trial = test_case(scope, rows[i].id);

        expect(scope, load_alone(trial, trial->file), rows[i].verdict, trial->test->clauses[0],
               rows[i].words);
    }
}

/* The same of the trial's model, once these members are put into its `arch`. */
static void expect_with(const cf_trial *trial, const char *members, cf_runnable verdict, cf_clause_id clause,
                        const char *words)
{
    expect(trial->scope, load_alone(trial, test_with_settings(trial, members)), verdict, clause, words);
}

TEST(maths_that_we_lack_is_refused_by_name)
{
    static const char *const rows[][2] = {
        {"'g3n':{}", "g3n"},
        {"'global_partial_rotary_factor':0", "without RoPE"},
        {TINY_LATENT ",'attn_logit_softcapping':5", "latent attention (mla) together with"},
        {TINY_LATENT "," TINY_WINDOW(3), "latent attention (mla) together with"},
        {TINY_BOUNDED("v1", 2, "") ",'attn_v_norm':true", "(anchor_core) together with"},
        {"'global_head_dim':16,'v_head_dim':4", "together with kv_heads_per_layer"},
        {"'global_head_dim':4,'rope_freq_factors':[1,2]", "together with scaled RoPE"},
        {"'global_partial_rotary_factor':0.5,'partial_rotary_factor':0.5", "global_partial_rotary_factor"},
        {"'global_partial_rotary_factor':0.5," TINY_WINDOW(3), "no rope_local_base_freq"},
        {"'hidden_act':'situ'", "situ"},
        {"'head_clusters':4", "head_clusters"},
        {"'layer_types':['FullAttention','Kda']", "Kda"},
        {"'linear_core':{'kind':'vmf_phase'}", "vmf_phase"},
        {"'arch_name':'deepseek_v4'", "deepseek_v4"},
        {"'arch_name':'flint'", "flint"},
        {"'num_loops':4000000000", "num_loops"},
    };
    const cf_trial *const trial = test_case(scope, "cmf/forward/plain");

    for (size_t i = 0; i < CF_COUNT(rows); i++)
        expect_with(trial, rows[i][0], CF_RUNNABLE_UNKNOWN, MODEL_UNSUPPORTED, rows[i][1]);
}

TEST(settings_that_make_no_sense)
{
    static const char *const rows[][2] = {
        {"'rms_norm_eps':-1", "rms_norm_eps is not a finite number"},
        {"'tie_word_embeddings':1", "not true or false"},
        {"'hidden_act':7", "not a string"},
        {"'sliding_window':1.5", "not a whole number"},
        {"'rope_freq_factors':[1,0,1,1]", "not a list of positive numbers"},
        {"'rope_freq_factors':[1,2]", "one factor for each pair"},
        {"'rope_theta':0", "rope_theta"},
        {"'partial_rotary_factor':0.4", "odd number"},
        {"'partial_rotary_factor':2", "above 1"},
        {"'yarn':{}", "no positive factor"},
        {"'yarn':{'factor':2}", "original_max_position_embeddings"},
        {"'num_kv_heads':0", "is zero"},
        {"'layer_types':['FullAttention']", "list of 2 names"},
        {"'layer_types':['FullAttention',3]", "list of 2 names"},
        {"'layer_types':['FullAttention','SlidingAttention']", "no sliding_window"},
        {"'layer_types':['FullAttention','LinearAttention']", "linear_conv_kernel_dim"},
        {"'attention_heads_per_layer':[4]", "one count for each layer"},
        {"'attention_heads_per_layer':[4,4.5]", "4.5 attention heads"},
        {"'moe':{'num_experts':2}", "top_k"},
        {"'kv_heads_per_layer':[4]", "kv_heads_per_layer does not have one count"},
        {"'kv_heads_per_layer':[4,0.5]", "among 0.5 KV heads"},
        {"'num_global_kv_heads':3", "among 3 KV heads"},
        {"'global_head_dim':7", "odd number"},
        {"'global_partial_rotary_factor':2", "above 1"},
        {"'layer_types':['FullAttention','ShortConv']", "short convolution needs"},
        {"'mla':{}", "no positive kv_lora_rank"},
        {"'mla':{'kv_lora_rank':8}", "qk_rope_head_dim"},
    };
    const cf_trial *const trial = test_case(scope, "cmf/forward/plain");

    for (size_t i = 0; i < CF_COUNT(rows); i++)
        expect_with(trial, rows[i][0], CF_NOT_RUNNABLE, MODEL_SETTING, rows[i][1]);
}

TEST(huge_claims_are_refused_by_the_tensors)
{
    const cf_trial *const trial = test_case(scope, "cmf/forward/plain");

    expect_with(trial, "'num_layers':4000000000,'layer_types':null", CF_NOT_RUNNABLE, MODEL_TENSOR_ABSENT,
                "model.layers.2.");
    expect_with(trial, "'head_dim':4000000000,'num_attention_heads':4000000000", CF_NOT_RUNNABLE,
                MODEL_TENSOR_SHAPE, "q_proj");
    expect_with(trial, "'vocab_size':4000000000", CF_NOT_RUNNABLE, MODEL_TENSOR_SHAPE,
                "[48, 32], but the model needs [4000000000, 32]");
    /* 2^32 - 1 heads of 2^32 + 1 elements would be the number that stands for any size. */
    expect_with(trial,
                "'num_attention_heads':4294967295,'num_kv_heads':1,'mla':{'kv_lora_rank':8,"
                "'qk_rope_head_dim':2,'qk_nope_head_dim':4294967295,'v_head_dim':2}",
                CF_NOT_RUNNABLE, MODEL_TENSOR_SHAPE, "q_proj");
}

TEST(what_is_harmless_runs_and_what_is_assumed_is_said)
{
    const cf_trial *const dense = test_case(scope, "cmf/forward/plain");
    const cf_trial *const hybrid = test_case(scope, "cmf/linear/hybrid");

    expect_with(dense,
                "'mla':null,'attn_v_norm':false,'global_partial_rotary_factor':1,'no_rope_layers'"
                ":[],'x_later':1",
                CF_RUNNABLE, MODEL_ASSUMED, "arch.x_later");
    expect_with(dense, "'mtp':{'num_layers':1,'x_later':1}", CF_RUNNABLE, MODEL_ASSUMED, "arch.mtp.x_later");
    expect_with(dense, "'rope_theta':null,'mtp':{'num_layers':1}", CF_RUNNABLE, MODEL_ASSUMED,
                "rope_theta is 10000");
    expect_with(hybrid, "'linear_core':null,'linear_key_head_dim':null,'linear_value_head_dim':null",
                CF_RUNNABLE, MODEL_ASSUMED, "keys of 8 and values of 6");
}

static cf_container *renamed(cf_scope *scope, const char *id, const char *from, const char *to)
{
    cf_container *const file = test_tiny_file(test_case(scope, id));

    file->tensors.items[cf_tensors_find(&file->tensors, from) - file->tensors.items].name = to;
    cf_tensors_index(scope, &file->tensors);
    return file;
}

TEST(fused_projections_are_no_fault_of_the_file)
{
    expect(scope,
           renamed(scope, "cmf/forward/plain", "model.layers.0.self_attn.q_proj.weight",
                   "model.layers.0.self_attn.qkv_proj.weight"),
           CF_RUNNABLE_UNKNOWN, MODEL_UNSUPPORTED, "qkv_proj.weight: projections fused");
}

TEST(a_near_miss_is_pointed_out)
{
    expect(scope, renamed(scope, "cmf/forward/plain", "model.norm.weight", "model.nrom.weight"),
           CF_NOT_RUNNABLE, MODEL_TENSOR_ABSENT, "the nearest unused name is model.nrom.weight");
    expect(scope, renamed(scope, "cmf/forward/biases", "model.layers.0.self_attn.k_proj.bias", "z"),
           CF_NOT_RUNNABLE, MODEL_TENSOR_ABSENT, "k_proj.bias");
}

TEST(p64_files_beyond_the_profile)
{
    const cf_trial *const trial = test_case(scope, "p64/forward/plain");
    cf_container *file = test_tiny_file(trial);

    file->p64->hparams.architecture = 3;
    file->p64->hparams.logit_softcap = 30;
    file->p64->has_extension = true;
    expect(scope, file, CF_RUNNABLE_UNKNOWN, MODEL_UNSUPPORTED, "(gemma2)");
    expect(scope, file, CF_RUNNABLE_UNKNOWN, MODEL_UNSUPPORTED, "logit_softcap");
    expect(scope, file, CF_RUNNABLE_UNKNOWN, MODEL_UNSUPPORTED, "extension record");

    file = test_tiny_file(trial);
    file->p64->hparams.architecture = 6;
    expect(scope, file, CF_RUNNABLE, MODEL_ASSUMED, "half (from the architecture field");
    file->tensors.items[0].payload.dtype = NULL;
    expect(scope, file, CF_RUNNABLE_UNKNOWN, MODEL_UNSUPPORTED, "(unknown)");
    file->p64->entries[1].role = P64_ROLE_OUTPUT;
    expect(scope, file, CF_NOT_RUNNABLE, MODEL_SETTING, "also claims to be output");
    file->p64->entries[1].role = 0x20;
    expect(scope, file, CF_RUNNABLE_UNKNOWN, MODEL_UNSUPPORTED, "0x20");

    for (size_t i = 0; i < file->tensors.count; i++)
        file->p64->entries[i].role = P64_ROLE_UNKNOWN;
    assert_int_equal(cf_check_runnable(scope, cf_report_new(scope, "bag"), file, NULL), CF_NOT_A_MODEL);
}

TEST(a_pipelines_text_encoder_is_held_to_its_own_config)
{
    static const char config[] =
        "{\"model_type\":\"gemma2\",\"hidden_size\":36,\"num_hidden_layers\":2,\"vocab_size\":48,"
        "\"num_attention_heads\":4,\"num_key_value_heads\":4,\"head_dim\":8}";
    cf_container *const file = test_tiny_file(test_case(scope, "cmf/extended/gemma2"));
    cf_tensors *const tensors = &file->tensors;
    cf_tensor *const items =
        memcpy(CF_NEW(scope, cf_tensor, tensors->count + 1), tensors->items, tensors->count * sizeof *items);

    for (size_t i = 0; i < tensors->count; i++)
        items[i].name = cf_sprintf(scope, "te.%s", cf_after_prefix(items[i].name, "model."));
    items[tensors->count++] = (cf_tensor){
        .name = "te.config_json", .payload = {.data = (const uint8_t *)config, .size = strlen(config)}};
    tensors->items = items;
    cf_tensors_index(scope, tensors);
    file->cmf->is_pipeline = true;
    expect(scope, file, CF_NOT_A_MODEL, MODEL_UNSUPPORTED, "image pipeline");
    expect(scope, file, CF_NOT_A_MODEL, MODEL_TENSOR_SHAPE, "te.layers.0.self_attn.k_proj.weight");
}

TEST(configs_that_we_cannot_follow)
{
    static const struct {
        const char *members;
        cf_clause_id clause;
        const char *words;
    } rows[] = {
        {"'model_type':'mamba'", MODEL_UNSUPPORTED, "mamba"},
        {"'rope_scaling':{'type':'dynamic','factor':2}", MODEL_UNSUPPORTED, "dynamic"},
        {"'rope_scaling':{'type':'yarn','factor':2,'truncate':false}", MODEL_UNSUPPORTED, "truncate"},
        {"'model_type':'gemma3_text','rope_parameters':{'sliding_attention':{'rope_type':'yarn'}}",
         MODEL_UNSUPPORTED, "sliding layers"},
        {"'model_type':'phi3','rope_scaling':{'type':'yarn','factor':2}", MODEL_UNSUPPORTED, "yarn"},
        {"'model_type':'paligemma','text_config':{'model_type':'gemma'}", MODEL_UNSUPPORTED, "paligemma"},
        {"'per_layer_config':{'0':{'rms_norm_eps':1}}", MODEL_UNSUPPORTED, "per_layer_config"},
        {"'partial_rotary_factor':0.5,'rope_scaling':{'type':'linear','factor':2}", MODEL_UNSUPPORTED,
         "partial_rotary_factor"},
        {"'model_type':null", MODEL_SETTING, "no model_type"},
        {"'model_type':'qwen2','use_sliding_window':'no'", MODEL_SETTING, "use_sliding_window"},
        {"'model_type':'qwen2','max_window_layers':'1'", MODEL_SETTING, "max_window_layers"},
        {"'model_type':'laguna','rope_parameters':{'rope_theta':5}", MODEL_SETTING, "rope_theta"},
        {"'rope_scaling':{'type':'yarn','factor':2,'beta_fast':'8'}", MODEL_SETTING, "beta_fast"},
        {"'rope_scaling':'linear'", MODEL_SETTING, "rope_scaling"},
        {"'hidden_act':'relu2'", MODEL_UNSUPPORTED, "relu2"},
        {"'mlp_bias':true", MODEL_UNSUPPORTED, "mlp_bias"},
        {"'rope_scaling':{'type':'linear'}", MODEL_SETTING, "factor"},
        {"'head_dim':4000000000", MODEL_SETTING, "head_dim"},
        {"'num_hidden_layers':4000000000", MODEL_SETTING, "num_hidden_layers"},
        {"'model_type':'gemma3','text_config':[]", MODEL_SETTING, "not a JSON object"},
    };

    for (size_t i = 0; i < CF_COUNT(rows); i++) {
        cJSON *const config = cf_json_put_literal(scope, cf_json_new_object(scope),
                                                  "'model_type':'llama','hidden_size':8,'num_attention_heads'"
                                                  ":2,'vocab_size':4,'num_hidden_layers':1");
        cf_report *const report = cf_report_new(scope, "config.json");

        cf_settings_from_config(scope, report, cf_json_put_literal(scope, config, rows[i].members));
        assert_contains(findings(report, rows[i].clause), rows[i].words);
    }
}

TEST(names_translate_both_ways)
{
    assert_string_equal(cf_gguf_name(scope, "model.layers.12.self_attn.q_proj.bias", CF_TWO_NORMS),
                        "blk.12.attn_q.bias");
    assert_string_equal(cf_hf_name(scope, "output_norm.weight", CF_TWO_NORMS), "model.norm.weight");
    assert_string_equal(cf_hf_name(scope, "blk.0.ffn_norm.weight", CF_TWO_NORMS),
                        "model.layers.0.post_attention_layernorm.weight");
    assert_string_equal(cf_hf_name(scope, "blk.0.ffn_norm.weight", CF_FOUR_NORMS),
                        "model.layers.0.pre_feedforward_layernorm.weight");
    assert_null(cf_hf_name(scope, "blk.0.output.weight", CF_TWO_NORMS));
    assert_null(cf_hf_name(scope, "blk.x.attn_q.weight", CF_TWO_NORMS));
    assert_null(cf_gguf_name(scope, "lm_head.weights", CF_TWO_NORMS));
}
