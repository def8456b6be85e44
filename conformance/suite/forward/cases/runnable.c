/* Valid containers whose model cannot run, or not as it stands. Opening one is no more than reading it. */
#include "conformance/suite/container/recipe.h"
#include "conformance/suite/forward/tiny/tiny.h"

#define OPEN .op = (&cf_operation_open)
#define DOWN "model.layers.1.mlp.down_proj.weight"
#define KEYS "model.layers.1.self_attn.k_proj.weight"

static const tiny_case rows[] = {
    {"cmf/model/heads-indivisible", "four query heads cannot share three KV heads", MODEL_SETTING,
     .arch = "'num_kv_heads':3", OPEN, EITHER},
    {"cmf/model/experts-declared", "the routers have their settings in arch.moe", MODEL_SETTING,
     .arch = "'moe':{'num_experts':2,'top_k':1,'moe_intermediate_size':8,'norm_topk_prob':true}", OPEN},
    {"cmf/model/newer-maths", "the header asks for a norm of the values", MODEL_UNSUPPORTED,
     .arch = "'attn_v_norm':true", OPEN, EITHER},
    {"cmf/model/tensor-absent", "a layer has no k_proj", MODEL_TENSOR_ABSENT, .fault = TINY_DROP,
     .tensor = KEYS, OPEN, EITHER},
    {"cmf/model/tensor-reversed", "a k_proj has its dimensions in reverse", MODEL_TENSOR_SHAPE,
     .arch = "'num_kv_heads':2", .fault = TINY_TRANSPOSE, .tensor = KEYS, OPEN, EITHER},
    {"cmf/model/tensor-of-bytes", "a k_proj is stored as u8", MODEL_TENSOR_ENCODING, .fault = TINY_AS_BYTES,
     .tensor = KEYS, OPEN, EITHER},
    {"cmf/model/tensor-unused", "an o_proj has a bias", MODEL_TENSOR_UNUSED, .fault = TINY_ADD,
     .tensor = "model.layers.1.self_attn.o_proj.bias", OPEN},
    {"cmf/model/tensor-outside", "a tensor is no part of the language model", CMF_MODEL_EXTRA_TENSOR,
     .fault = TINY_ADD, .tensor = "probe.direction", OPEN},
    {"cmf/model/norms-around-one", "norm_style is gemma, but the norms' weights have the one in them",
     MODEL_NORM_MEANS, TINY_NORMS_OF_OTHER_STYLE, .arch = "'norm_style':'gemma'", OPEN, EITHER},
    {"cmf/model/norms-around-zero", "norm_style is qwen, but the norms' weights lack the one",
     MODEL_NORM_MEANS, TINY_NORMS_OF_OTHER_STYLE, OPEN, EITHER},
    {"cmf/model/one-shard", "the first shard, without the last", CMF_MODEL_PARTIAL,
     .sharding = TINY_SHARDS_LESS_LAST, OPEN},
    {"p64/model/whole", "a whole llama, which like any P64 file states no epsilon or RoPE pairing",
     MODEL_ASSUMED, OPEN},
    {"p64/model/raw-without-hparams", "a raw transcode that knows only its number of layers",
     P64_MODEL_SETTINGS_ABSENT, TINY_RAW | TINY_NO_HPARAMS, OPEN},
    {"p64/model/role-absent", "a layer has no ffn_down", MODEL_TENSOR_ABSENT, .fault = TINY_DROP,
     .tensor = DOWN, OPEN, EITHER},
    {"p64/model/tensor-reversed", "an ffn_down has its dimensions in reverse", MODEL_TENSOR_SHAPE,
     .fault = TINY_TRANSPOSE, .tensor = DOWN, OPEN, EITHER},
};

static const cf_recipe cmf_recipes[] = {
    {MODEL_SETTING, "arch", EITHER,
     .recipe = "plain; json header/arch/<epsilon=rms_norm_eps -1|rope-base=rope_theta 0|yarn=yarn "
               "{}|layers=layer_types ['FullAttention']>"},
    {MODEL_UNSUPPORTED, "arch", EITHER,
     .recipe = "plain; json header/arch/<activation=hidden_act 'situ'|mixer=linear_core "
               "{'kind':'vmf_phase'}|network=arch_name 'deepseek_v4'|"
               "layer=layer_types ['FullAttention','ShortConv']|loops=num_loops 257|pipeline=arch_name "
               "'lumina2-image'>"},
    {MODEL_UNSUPPORTED, "fused", EITHER,
     .recipe = "plain; add model.layers.0.mlp.gate_up_proj.weight f16 72,32"},
    {MODEL_UNSUPPORTED, "neutral", ACCEPT, .recipe = "plain; json header/arch/hidden_act 'silu'"},
    {CMF_MODEL_EXTRA_TENSOR, "none", ACCEPT, .recipe = "plain; add model.unused.weight f16 4"},
    {CMF_MODEL_PARTIAL, "skill-file", EITHER,
     .recipe = "skilled; json header/skills/0/base_dir_hash '9f22593eb458bc6f'"},
};

static const cf_recipe p64_recipes[] = {
    {MODEL_UNSUPPORTED, "no-role", ACCEPT, .recipe = "spare"},
    {MODEL_SETTING, "tensors", EITHER,
     .recipe = "small; <role-repeated=pick blk.1.attn_v.weight; role = 0|router=add "
               "blk.0.ffn_gate_inp.weight f16 4>"},
    {MODEL_UNSUPPORTED, "later", EITHER,
     .recipe =
         "small; <architecture=u32@(hparams+48) = 3|window=u32@(hparams+36) = 8|dtype=pick first; dtype = 99|"
         "role=add extra.x f16 4; role = 0x20|extension=gap checksums 768; extension ETLIMD1 736>"},
};

void cf_family_runnable(cf_suite *suite)
{
    TINY_ADD_CASES(suite, rows, NULL, NULL, false);
    cf_recipes_add(suite, (cf_recipe_kind){.format = CF_CMF}, cmf_recipes, CF_COUNT(cmf_recipes));
    cf_recipes_add(suite, (cf_recipe_kind){.format = CF_P64}, p64_recipes, CF_COUNT(p64_recipes));
}
