/* Each feature through prefill and through decoding, with a short prompt and a long one. The short ones are
 * the twins of the cases that stress a feature in other ways. */
#include "conformance/suite/forward/tiny/tiny.h"

#include "base/text.h"

enum { LONG_PROMPT = 300 };

static const tiny_case llamas[] = {
    {"feature/llama", "a llama of two layers", .twin = NULL},
    {"feature/grouped-heads", "six query heads share two KV heads", .twin = "feature/llama",
     .arch = "'hidden_size':48,'num_attention_heads':6,'num_kv_heads':2"},
    {"feature/tied-head", "the embedding is also the head", .features = TINY_NO_HEAD, TINY_TIED,
     .twin = "feature/llama"},
    {"feature/rope-base", "the RoPE base is 25", .arch = "'rope_theta':25.0", .twin = "feature/llama"},
};

static const tiny_case p64_llamas[] = {
    {"feature/rope-scale", "rope_scale is 4", .rope_scale = 4, .twin = "feature/llama"},
    {"feature/rope-scale-fraction", "rope_scale is 0.4", .rope_scale = 0.4f, .twin = "feature/llama"},
    {"feature/widened-ffn", "the first layer has fewer neurons", .features = TINY_WIDENED},
    {"feature/params", "params asks for RoPE by halves and an epsilon of 0.5",
     .request = "'params':{'rms_eps':0.5,'rope':'half'}", .twin = "feature/llama"},
};

static const tiny_case p64_extensions[] = {
    {"feature/wide-heads",
     "upstream's head_dim field, in bytes that the spec reserves, makes the heads wider",
     .arch = "'num_kv_heads':2,'head_dim':24"},
};

static const tiny_case variants[] = {
    {"feature/biases", "q, k and v have biases", CMF_RUNTIME_DISPATCH, TINY_BIASES,
     .arch = "'num_kv_heads':2", .gains = "'v_proj.bias':0.5"},
    {"feature/head-norms", "q and k have norms", CMF_RUNTIME_DISPATCH, TINY_HEAD_NORMS,
     .arch = "'num_kv_heads':2"},
    {"feature/norm-style", "norm_style is gemma, and the epsilon 0.5", CMF_RUNTIME_NORM_STYLE,
     .arch = "'norm_style':'gemma','rms_norm_eps':0.5"},
    {"feature/output-gate", "q_proj holds an output gate", CMF_RUNTIME_DISPATCH,
     TINY_OUTPUT_GATE | TINY_HEAD_NORMS, .arch = "'num_kv_heads':2,'norm_style':'gemma'"},
    {"feature/unused-window", "sliding_window is set, but no layer has a window", CMF_RUNTIME_DISPATCH,
     TINY_BIASES, .arch = "'sliding_window':3"},
    {"feature/narrowed-ffn", "the second layer has fewer neurons", CMF_RUNTIME_FFN_WIDTH,
     .features = TINY_NARROWED},
    {"feature/widened-ffn", "the first layer has fewer neurons", CMF_RUNTIME_FFN_WIDTH,
     .features = TINY_WIDENED, .twin = "feature/narrowed-ffn"},
    {"feature/wide-heads", "heads * head_dim is three times hidden_size",
     .arch = "'num_kv_heads':2,'head_dim':24"},
};

static const tiny_case masks[] = {
    {"feature/mask", "a mask turns off neurons", CMF_RUNTIME_MASK_BITS, TINY_MASK_NEURONS,
     .request = TINY_TASK},
    {"feature/mask-heads", "a mask turns off query heads that share KV heads", CMF_RUNTIME_MASK_BITS,
     TINY_MASK_HEADS, .arch = "'hidden_size':48,'num_attention_heads':12,'num_kv_heads':3,'head_dim':4",
     .request = TINY_TASK, .twin = "feature/mask"},
    {"feature/mask-layers", "a mask turns off layers", CMF_RUNTIME_MASK_BITS, TINY_MASK_LAYERS,
     .arch = "'num_layers':5", .request = TINY_TASK, .twin = "feature/mask"},
    {"feature/mask-unasked", "there is a default task, but the request names none", CMF_RUNTIME_MASK_BITS,
     TINY_MASK_NEURONS, .twin = "feature/mask"},
};

static const tiny_case skills[] = {
    {"feature/skill", "a skill replaces one layer's FFN", CMF_RUNTIME_SKILL_OVERLAY, .skill = "layers.1.mlp",
     .request = TINY_SKILL},
    {"feature/skill-attention", "a skill replaces attention matrices and norms", CMF_RUNTIME_SKILL_OVERLAY,
     .skill = "0.self_attn 1.self_attn.k_proj layernorm", .request = TINY_SKILL},
    {"feature/skill-globals", "a skill replaces the embedding, the final norm and the head",
     CMF_RUNTIME_SKILL_OVERLAY, .skill = "embed_tokens model.norm lm_head", .request = TINY_SKILL},
    {"feature/skill-biases", "a skill replaces biases and the norms of q and k", CMF_RUNTIME_SKILL_OVERLAY,
     TINY_BIASES | TINY_HEAD_NORMS, .skill = "bias _norm", .request = TINY_SKILL},
    {"feature/skill-masked", "a skill runs under a mask", CMF_RUNTIME_SKILL_OVERLAY, TINY_MASK_NEURONS,
     .skill = "mlp", .request = TINY_SKILL "," TINY_TASK},
    {"feature/skill-blend", "two skills in q8_row and f16 are blended", CMF_RUNTIME_SKILL_BLEND, TINY_SKILLS,
     .arch = "'intermediate_size':96", .dtypes = "'weight':'f16','skill.prose':'q8_row'",
     .op = &cf_operation_blend,
     .request = "'skills':[{'id':'prose','weight':0.375},{'id':'code','weight':0.625}]"},
    {"feature/skill-unasked", "the file has a skill, but the request names none", CMF_RUNTIME_SKILL_OVERLAY,
     .skill = "mlp", .twin = "feature/skill"},
};

static const tiny_case mixtures[] = {
    {"feature/experts", "two of six experts", CMF_RUNTIME_MOE_TOP_K, TINY_HEAD_NORMS,
     .arch = TINY_MOE(6, 2, 12)},
    {"feature/shared-expert", "a gated shared expert, and weights that are not renormalised",
     CMF_RUNTIME_MOE_SHARED, TINY_BIASES | TINY_SHARED_GATE, .arch = TINY_SHARED_EXPERT},
    {"feature/dense-layer", "a dense layer comes before one of experts", CMF_RUNTIME_MOE_LAYERS,
     TINY_HEAD_NORMS | TINY_DENSE_FIRST, .arch = TINY_MOE(6, 2, 12), .twin = "feature/experts"},
    {"feature/defragged-experts", "of ten experts the layers keep eight and two", CMF_RUNTIME_EXPERT_COUNT,
     TINY_HEAD_NORMS | TINY_NARROWED, .arch = TINY_MOE(10, 3, 12), .twin = "feature/experts"},
    {"feature/widened-experts", "of ten experts the layers keep two and all", CMF_RUNTIME_EXPERT_COUNT,
     TINY_HEAD_NORMS | TINY_WIDENED, .arch = TINY_MOE(10, 3, 12), .twin = "feature/experts"},
    {"feature/mask-experts", "a mask leaves some of ten experts routable", CMF_RUNTIME_MASK_EXPERTS,
     TINY_HEAD_NORMS | TINY_MASK_EXPERTS, .arch = TINY_MOE(10, 3, 12), .request = TINY_TASK},
    {"feature/skill-experts", "a skill replaces experts", CMF_RUNTIME_SKILL_OVERLAY, TINY_HEAD_NORMS,
     .arch = TINY_MOE(6, 2, 12), .skill = "experts.1. experts.4.", .request = TINY_SKILL},
};

static const tiny_case shards[] = {
    {"feature/shards", "the layers are spread over three shards", CMF_RUNTIME_SHARD_SET,
     .sharding = TINY_SHARDS},
    {"feature/shards-stop", "only the first shard names the stop ids", CMF_RUNTIME_SHARD_SET,
     TINY_LIKELY_LAST, .stop_id = 202, .sharding = TINY_SHARDS, .op = &cf_operation_generate},
    {"feature/shards-skill", "the first shard has a mask and the registry, and the last a skill's tensors",
     CMF_RUNTIME_SHARD_SET, TINY_MASK_NEURONS, .skill = "mlp", .request = TINY_SKILL "," TINY_TASK,
     .sharding = TINY_SHARDS},
};

static const tiny_case extensions[] = {
    {"feature/window", "one layer sees five positions", CMF_RUNTIME_EXTENSIONS, TINY_BIASES,
     .arch = TINY_WINDOW(5)},
    {"feature/gemma2", "a Gemma 2 block, with soft caps and a window by pattern", CMF_RUNTIME_EXTENSIONS,
     TINY_FOUR_NORMS,
     .arch = TINY_GEMMA_BLOCK "'query_pre_attn_scalar':5.0,'attn_logit_softcapping':3.0,"
                              "'final_logit_softcapping':8.0,'sliding_window':7"},
    {"feature/local-rope", "windowed layers have a RoPE base of their own", CMF_RUNTIME_EXTENSIONS,
     TINY_FOUR_NORMS | TINY_HEAD_NORMS,
     .arch = TINY_GEMMA_BLOCK "'sliding_window':7,'rope_local_base_freq':10.0"},
    {"feature/partial-rotation", "RoPE turns half of each head", CMF_RUNTIME_EXTENSIONS,
     TINY_OUTPUT_GATE | TINY_HEAD_NORMS, .arch = "'norm_style':'gemma','partial_rotary_factor':0.5"},
    {"feature/yarn", "RoPE is scaled by YaRN", CMF_RUNTIME_EXTENSIONS,
     .arch = "'rope_theta':100.0,'head_dim':16,'yarn':{'factor':8.0,'original_max_position_embeddings':64,"
             "'beta_fast':8.0,'beta_slow':1.0,'attention_factor':1.4}"},
    {"feature/rope-factors", "each RoPE frequency has a divisor", CMF_RUNTIME_EXTENSIONS,
     .arch = "'rope_theta':25.0,'rope_freq_factors':[1.0,2.5,8.0,8.0]"},
    {"feature/multipliers", "the embedding and the logits are scaled", CMF_RUNTIME_EXTENSIONS,
     .arch = "'embed_multiplier':12.0,'logit_multiplier':0.25"},
    {"feature/multipliers-inverse", "the embedding is scaled down, and the logits up", CMF_RUNTIME_EXTENSIONS,
     .arch = "'embed_multiplier':0.5,'logit_multiplier':4.0"},
    {"feature/head-gate", "g_proj gates each head, and the layers differ in heads", CMF_RUNTIME_EXTENSIONS,
     TINY_HEAD_GATE | TINY_HEAD_NORMS, .arch = "'num_kv_heads':2,'attention_heads_per_layer':[4,6]"},
    {"feature/sigmoid-router", "the router is a sigmoid with a bias and a scale", CMF_RUNTIME_EXTENSIONS,
     TINY_HEAD_NORMS | TINY_HEAD_GATE | TINY_EXPERT_BIAS | TINY_DENSE_FIRST,
     .arch = "'moe':{'num_experts':6,'top_k':2,'moe_intermediate_size':12,'norm_topk_prob':true,"
             "'shared_expert_intermediate_size':20,'router_sigmoid':true,'routed_scaling_factor':2.5}"},
    {"feature/ungated-expert", "the shared expert has no gate", CMF_RUNTIME_MOE_SHARED, TINY_BIASES,
     .arch = TINY_SHARED_EXPERT},
    {"feature/loops", "the layers run twice", CMF_RUNTIME_LOOPS, .arch = "'num_loops':2"},
    {"feature/linear", "a GatedDeltaNet layer, then gated attention", CMF_RUNTIME_LINEAR_ATTENTION,
     TINY_OUTPUT_GATE | TINY_HEAD_NORMS,
     .arch = TINY_DELTA_NET ",'layer_types':['LinearAttention','FullAttention']"},
};

static const tiny_case drafts[] = {
    {"feature/speculation", "the vocabulary is so small that some drafts are kept and some rejected",
     CMF_RUNTIME_SPECULATION, .arch = TINY_MTP ",'vocab_size':7", .request = "'max_tokens':140",
     .op = &cf_operation_generate},
    {"feature/drafts", "the MTP head's draft logits", CMF_RUNTIME_MTP_DRAFT, TINY_UNIT_FINAL_NORM,
     .arch = TINY_MTP, .op = &cf_operation_mtp},
};

static void add(cf_suite *suite, cf_format format, tiny_profile profile, const tiny_case *rows, size_t count)
{
    for (const tiny_case *row = rows; row < rows + count; row++) {
        tiny_case longer = *row;

        longer.id = cf_sprintf(suite->scope, "%s-long", row->id);
        longer.description =
            cf_sprintf(suite->scope, "%s; the prompt has %d tokens", row->description, LONG_PROMPT);
        longer.prompt = LONG_PROMPT;
        longer.twin = profile.may_refuse ? NULL : row->id;
        tiny_add_runs(suite, format, profile, row, 1);
        tiny_add_runs(suite, format, profile, &longer, 1);
    }
}

#define ADD(format, rows, ...) add(suite, format, (tiny_profile){__VA_ARGS__}, rows, CF_COUNT(rows))

void cf_family_model_features(cf_suite *suite)
{
    static const char about_llamas[] = "Plain llamas, with short prompts and long.";

    ADD(CF_P64, llamas, "llama", about_llamas, false);
    ADD(CF_P64, p64_llamas, "llama", about_llamas, false);
    ADD(CF_P64, p64_extensions, "extensions", "Hyperparameters that upstream adds to the spec's.", true);
    ADD(CF_CMF, llamas, "llama", about_llamas, false);
    ADD(CF_CMF, variants, "variants",
        "Dense models with biases, q and k norms, an output gate, gemma norms or a narrowed FFN.", false);
    ADD(CF_CMF, masks, "masks", "Task masks on neurons, heads and layers.", false);
    ADD(CF_CMF, skills, "overlays", "Skills that replace each kind of tensor.", false);
    ADD(CF_CMF, mixtures, "experts", "Mixtures of experts, alone and with masks and skills.", false);
    ADD(CF_CMF, shards, "sets", "Models in several files, alone and with masks and skills.", true);
    ADD(CF_CMF, extensions, "extensions", "Maths that the normative text lacks, with short prompts and long.",
        true);
    ADD(CF_CMF, drafts, "long-drafts", "The MTP head over many tokens.", false);
}
