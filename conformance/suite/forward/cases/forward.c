/* The forward pass of dense models, a feature at a time. */
#include "conformance/suite/forward/tiny/tiny.h"

#define GROUPED "'num_kv_heads':2"
#define SIX_ON_TWO "'hidden_size':48,'num_attention_heads':6,'num_kv_heads':2"
#define GEMMA_NORMS "'norm_style':'gemma'"
#define GATED (TINY_OUTPUT_GATE | TINY_HEAD_NORMS)
#define EITHER .expect = CF_EXPECT_EITHER
#define REFUSED .expect = CF_EXPECT_REJECT, .twin = "cmf/forward/plain"

static const tiny_case cmf_dense[] = {
    {"cmf/forward/plain", "a llama of two layers", .clause = CMF_RUNTIME_FORWARD},
    {"cmf/forward/one-token", "the input is one token", CMF_RUNTIME_FORWARD, .request = "'tokens':[47]"},
    {"cmf/forward/long", "the input is 100 tokens, more than the usual block of 64", CMF_RUNTIME_FORWARD,
     .arch = "'num_layers':1", .gains = "'q_proj':1.5", .prompt = 100},
    {"cmf/forward/grouped-heads", "six query heads share two KV heads", CMF_RUNTIME_FORWARD,
     .arch = SIX_ON_TWO},
    {"cmf/forward/one-kv-head", "all query heads share one KV head", CMF_RUNTIME_FORWARD,
     .arch = "'num_kv_heads':1"},
    {"cmf/forward/wide-heads", "heads * head_dim is three times hidden_size", CMF_RUNTIME_FORWARD,
     .arch = GROUPED ",'head_dim':24"},
    {"cmf/forward/rope-base", "rope_theta is 25", CMF_RUNTIME_FORWARD, .arch = "'rope_theta':25.0"},
    {"cmf/forward/epsilon", "rms_norm_eps is 1, large enough to move the logits", CMF_RUNTIME_FORWARD,
     .arch = "'rms_norm_eps':1.0"},
    {"cmf/forward/tied-head", "the embedding is also the head", CMF_RUNTIME_FORWARD, TINY_NO_HEAD,
     .arch = "'tie_word_embeddings':true"},
    {"cmf/forward/tied-with-head", "tie_word_embeddings is true, yet there is an lm_head",
     CMF_RUNTIME_DISPATCH, .arch = "'tie_word_embeddings':true", EITHER},
    {"cmf/forward/misleading-name", "arch_name says qwen3, but there are no q and k norms",
     CMF_RUNTIME_DISPATCH, .arch = "'arch_name':'qwen3'"},
};

static const tiny_case cmf_variants[] = {
    {"cmf/forward/norm-style", "norm_style is gemma", CMF_RUNTIME_NORM_STYLE, .arch = GEMMA_NORMS},
    {"cmf/forward/biases", "q, k and v have biases", CMF_RUNTIME_DISPATCH, TINY_BIASES, .arch = GROUPED},
    {"cmf/forward/head-norms", "q and k have norms", CMF_RUNTIME_DISPATCH, TINY_HEAD_NORMS, .arch = GROUPED},
    {"cmf/forward/output-gate", "q_proj has twice the rows, for an output gate", CMF_RUNTIME_DISPATCH, GATED,
     .arch = GROUPED "," GEMMA_NORMS},
    {"cmf/forward/narrowed-ffn", "one layer has 27 neurons, and intermediate_size says 44",
     CMF_RUNTIME_FFN_WIDTH, .features = TINY_NARROWED},
};

static const tiny_case cmf_refusals[] = {
    {"cmf/forward/tensor-absent", "the last layer has no o_proj", CMF_RUNTIME_NO_FALLBACK, .fault = TINY_DROP,
     .tensor = "model.layers.1.self_attn.o_proj.weight", REFUSED},
    {"cmf/forward/head-absent", "there is no lm_head, and the embedding is not tied", CMF_RUNTIME_NO_FALLBACK,
     TINY_NO_HEAD, EITHER},
    {"cmf/forward/ffn-misshapen", "up_proj has a row fewer than gate_proj", CMF_DEFRAG_FFN_SHAPES,
     .fault = TINY_SHORTEN, .tensor = "model.layers.1.mlp.up_proj.weight", REFUSED},
    {"cmf/forward/skill-file", "a standalone skill file, which happens to replace every tensor",
     CMF_RUNTIME_SKILL_FILE, TINY_SKILL_FILE, REFUSED},
};

static const tiny_case cmf_linear[] = {
    {"cmf/linear/hybrid", "a GatedDeltaNet layer, then gated attention", CMF_RUNTIME_LINEAR_ATTENTION, GATED,
     .arch = TINY_DELTA_NET ",'layer_types':['LinearAttention','FullAttention']"},
    {"cmf/linear/two-states", "two GatedDeltaNet layers, each with a state of its own",
     CMF_RUNTIME_LINEAR_ATTENTION, GATED,
     .arch = TINY_DELTA_NET
     ",'num_layers':3,'layer_types':['LinearAttention','FullAttention','LinearAttention']"},
};

static const tiny_case cmf_linear_drafts[] = {
    {"cmf/linear/speculation", "a rejected draft must be taken back out of a GatedDeltaNet state",
     CMF_RUNTIME_SPECULATION, GATED,
     .arch = TINY_DELTA_NET ",'layer_types':['LinearAttention','FullAttention'],'vocab_size':6," TINY_MTP,
     .op = &cf_operation_generate, .request = "'tokens':[1,4,2],'max_tokens':24"},
};

static const tiny_case cmf_loops[] = {
    {"cmf/loops/plain", "the layers run twice", CMF_RUNTIME_LOOPS, .arch = "'num_loops':2"},
    {"cmf/loops/final-norm", "the layers run three times, with the final norm between passes",
     CMF_RUNTIME_LOOPS, .arch = "'num_loops':3,'loop_final_norm':true"},
    {"cmf/loops/mask-by-visit", "the mask has other neurons for each pass", CMF_RUNTIME_LOOPS,
     TINY_MASK_NEURONS, .arch = "'num_loops':2", .request = "'task':'chosen'"},
    {"cmf/loops/mask-heads",
     "a mask's heads in a looped model, which upstream applies in the first pass only", CMF_RUNTIME_LOOPS,
     TINY_MASK_HEADS, .arch = "'num_loops':2", .request = "'task':'chosen'", EITHER},
};

static const tiny_case cmf_rope[] = {
    {"cmf/extended/partial-rotation", "RoPE turns half of each head", CMF_RUNTIME_EXTENSIONS, GATED,
     .arch = GEMMA_NORMS ",'partial_rotary_factor':0.5"},
    {"cmf/extended/rope-factors", "each RoPE frequency has a divisor, as in Llama 3", CMF_RUNTIME_EXTENSIONS,
     .arch = "'rope_theta':25.0,'rope_freq_factors':[1.0,2.5,8.0,8.0]"},
    {"cmf/extended/yarn", "RoPE is scaled by YaRN", CMF_RUNTIME_EXTENSIONS,
     .arch = "'rope_theta':100.0,'head_dim':16,'yarn':{'factor':8.0,'original_max_position_embeddings':64,"
             "'beta_fast':8.0,'beta_slow':1.0,'attention_factor':1.4}"},
};

static const tiny_case cmf_attention[] = {
    {"cmf/extended/sliding-layers", "one layer is tagged as seeing three positions", CMF_RUNTIME_EXTENSIONS,
     TINY_BIASES, .arch = TINY_WINDOW(3)},
    {"cmf/extended/gemma2", "a Gemma-2 block: four norms, GELU, soft caps, and a window by pattern",
     CMF_RUNTIME_EXTENSIONS, TINY_FOUR_NORMS | TINY_NO_HEAD,
     .arch = GEMMA_NORMS
     "," GROUPED
     ",'hidden_size':36,'tie_word_embeddings':true,'hidden_act':'gelu_tanh','embed_multiplier':6.0,"
     "'query_pre_attn_scalar':5.0,'attn_logit_softcapping':3.0,'final_logit_softcapping':2.0,'sliding_window'"
     ":3,'sliding_window_pattern':2"},
    {"cmf/extended/local-rope", "windowed layers have a RoPE base of their own, as in Gemma 3",
     CMF_RUNTIME_EXTENSIONS, TINY_FOUR_NORMS | TINY_HEAD_NORMS,
     .arch = GEMMA_NORMS ",'hidden_size':36,'num_layers':3,'hidden_act':'gelu_tanh','embed_multiplier':6.0,"
                         "'sliding_window':5,'sliding_window_pattern':3,'rope_local_base_freq':10.0"},
    {"cmf/extended/head-gate", "g_proj gates each head, and the layers differ in heads and in RoPE",
     CMF_RUNTIME_EXTENSIONS, TINY_HEAD_GATE | TINY_HEAD_NORMS,
     .arch = GROUPED "," TINY_WINDOW(3) ",'attention_heads_per_layer':[6,4],'partial_rotary_factor':0.5,"
                                        "'rope_local_base_freq':10.0,'local_partial_rotary_factor':1.0"},
    {"cmf/extended/channel-gate", "g_proj gates each channel", CMF_RUNTIME_EXTENSIONS,
     .features = TINY_CHANNEL_GATE | TINY_HEAD_NORMS},
    {"cmf/extended/multipliers", "the embedding and the logits are scaled", CMF_RUNTIME_EXTENSIONS,
     .arch = "'embed_multiplier':12.0,'logit_multiplier':0.25"},
};

static const tiny_case p64_dense[] = {
    {"p64/forward/plain", "a llama of two layers", .clause = P64_RUNTIME_FORWARD},
    {"p64/forward/grouped-heads", "six query heads share two KV heads", P64_RUNTIME_FORWARD,
     .arch = SIX_ON_TWO},
    {"p64/forward/tied-head", "there is no output matrix, so the embedding is the head", P64_RUNTIME_FORWARD,
     .features = TINY_NO_HEAD},
    {"p64/forward/rope-base", "rope_freq_base is 25", P64_RUNTIME_FORWARD, .arch = "'rope_theta':25.0"},
    {"p64/forward/rope-scale", "rope_scale is 4, and divides positions", P64_RUNTIME_FORWARD,
     .rope_scale = 4},
    {"p64/forward/rope-half", "params asks for RoPE that pairs the halves of a head", P64_RUNTIME_FORWARD,
     .arch = GROUPED, .request = "'params':{'rms_eps':1e-5,'rope':'half'}"},
    {"p64/forward/epsilon", "params asks for an epsilon of 1", P64_RUNTIME_FORWARD,
     .request = "'params':{'rms_eps':1.0,'rope':'adjacent'}"},
    {"p64/forward/unknown-roles", "biases and q and k norms are stored under the hashes of their names",
     P64_RUNTIME_UNKNOWN_ROLE, TINY_HEAD_NORMS | TINY_BIASES,
     .request = "'params':{'rms_eps':1e-5,'rope':'half'}", EITHER},
};

static const tiny_case p64_raw[] = {
    {"p64/forward/raw",
     "a raw transcode, with its dimensions in the source's order and all its hyperparameters",
     P64_RUNTIME_FORWARD, TINY_RAW, .arch = GROUPED, .request = "'params':{'rms_eps':1e-5,'rope':'half'}",
     EITHER},
    {"p64/forward/raw-without-hparams", "a raw transcode whose head count nothing supplies",
     P64_RUNTIME_SUPPLEMENT, TINY_RAW | TINY_NO_HPARAMS, .expect = CF_EXPECT_REJECT,
     .twin = "p64/forward/plain"},
};

#define AS_GGUF GGUF_RUNTIME_FORWARD, .twin = "gguf/forward/plain"

static const tiny_case gguf_dense[] = {
    {"gguf/forward/plain", "a llama of two layers, with no head_count_kv", .clause = GGUF_RUNTIME_FORWARD},
    {"gguf/forward/one-token", "the input is one token", AS_GGUF, .request = "'tokens':[47]"},
    {"gguf/forward/long", "the input is 100 tokens", AS_GGUF, .arch = "'num_layers':1",
     .gains = "'q_proj':1.5", .prompt = 100},
    {"gguf/forward/grouped-heads", "six query heads share two KV heads", AS_GGUF, .arch = SIX_ON_TWO},
    {"gguf/forward/wide-heads", "key_length makes the heads three times as wide", AS_GGUF,
     .arch = GROUPED ",'head_dim':24"},
    {"gguf/forward/tied-head", "there is no output matrix, so the embedding is the head", AS_GGUF,
     .features = TINY_NO_HEAD},
    {"gguf/forward/rope-base", "rope.freq_base is 25", AS_GGUF, .arch = "'rope_theta':25.0"},
    {"gguf/forward/epsilon", "layer_norm_rms_epsilon is 1", AS_GGUF, .arch = "'rms_norm_eps':1.0"},
    {"gguf/forward/reversed", "the tensors come last to first", AS_GGUF, .layout = TINY_REVERSED},
    {"gguf/forward/sorted", "the tensors are sorted by name, so layer 10 comes before layer 2", AS_GGUF,
     .arch = "'num_layers':11", .layout = TINY_SORTED},
};

static const tiny_case gguf_variants[] = {
    {"gguf/forward/rope-scale", "RoPE's scaling is linear, by 4", GGUF_RUNTIME_FORWARD, .rope_scale = 4},
    {"gguf/forward/qwen2", "a qwen2: q, k and v have biases, and RoPE pairs the halves of a head",
     GGUF_RUNTIME_FORWARD, TINY_BIASES, .arch = GROUPED},
    {"gguf/forward/qwen3", "a qwen3: q and k have norms, and RoPE pairs the halves of a head",
     GGUF_RUNTIME_FORWARD, TINY_HEAD_NORMS, .arch = GROUPED ",'head_dim':16"},
    {"gguf/forward/shards", "the tensors are spread over three files", GGUF_RUNTIME_FORWARD,
     .sharding = TINY_SHARDS},
};

static const tiny_case gguf_refusals[] = {
    {"gguf/forward/tensor-absent", "the last layer has no attn_output", AS_GGUF, .fault = TINY_DROP,
     .tensor = "model.layers.1.self_attn.o_proj.weight", EITHER},
    {"gguf/forward/tensor-misshapen", "ffn_up has a row fewer than ffn_gate", AS_GGUF, .fault = TINY_SHORTEN,
     .tensor = "model.layers.1.mlp.up_proj.weight", EITHER},
};

void cf_family_forward(cf_suite *suite)
{
    TINY_ADD_CASES(suite, gguf_dense, "gguf.forward", "Plain llamas, as llama.cpp runs them.", false);
    TINY_ADD_CASES(suite, gguf_variants, "gguf.forward.variants",
                   "Scaled RoPE, Qwen2, Qwen3 and split models, as llama.cpp runs them.", true);
    TINY_ADD_CASES(suite, gguf_refusals, "gguf.unrunnable",
                   "Any answer but a crash or a hang, to what is not a whole model.", false);
    TINY_ADD_CASES(suite, cmf_dense, "cmf.forward",
                   "Plain llamas. The spec fixes only part of the maths; the rest is transformers'.", false);
    TINY_ADD_CASES(suite, cmf_variants, "cmf.forward.variants",
                   "Dense models with biases, q and k norms, an output gate, gemma norms or a narrowed FFN.",
                   false);
    TINY_ADD_CASES(suite, cmf_refusals, "cmf.forward.refusals", "Refusing to run what is not a whole model.",
                   false);
    TINY_ADD_CASES(suite, cmf_linear, "cmf.forward.linear",
                   "GatedDeltaNet layers, which the spec names and transformers defines.", true);
    TINY_ADD_CASES(suite, cmf_linear_drafts, "cmf.generation.linear",
                   "Greedy decoding with GatedDeltaNet layers and an MTP head.", true);
    TINY_ADD_CASES(suite, cmf_loops, "cmf.forward.loops",
                   "Looped models, by upstream's header keys, which the spec lacks.", true);
    TINY_ADD_CASES(suite, cmf_rope, "cmf.forward.rope",
                   "Partial and scaled RoPE, by header keys that the normative text lacks.", true);
    TINY_ADD_CASES(suite, cmf_attention, "cmf.forward.extended",
                   "Windows, Gemma blocks and softplus gates, which the normative text lacks.", true);
    TINY_ADD_CASES(suite, p64_dense, "p64.forward",
                   "The spec excludes execution: this is the llama that upstream runs, with params.", false);
    TINY_ADD_CASES(suite, p64_raw, "p64.forward.raw", "Running, or refusing, a raw transcode.", false);
}
