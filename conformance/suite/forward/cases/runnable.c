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
    {"cmf/model/newer-maths", "the header asks for a two-level head", MODEL_UNSUPPORTED,
     .arch = "'head_clusters':4", OPEN, EITHER},
    {"cmf/model/tied-head", "the head is tied to the embedding", MODEL_UNSUPPORTED, TINY_NO_HEAD, TINY_TIED,
     OPEN},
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

void cf_family_runnable(cf_suite *suite)
{
    TINY_ADD_CASES(suite, rows, NULL, NULL, false);
}
