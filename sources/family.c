/* golden/make_sources.py asks transformers and llama.cpp's converter about every row. */
#include "sources/family.h"

#include "base/text.h"

#define SIZES(vocab, hidden, layers, heads, kv_heads, positions)                                             \
    "'vocab_size':" #vocab ",'hidden_size':" #hidden ",'num_hidden_layers':" #layers                         \
    ",'num_attention_heads':" #heads ",'num_key_value_heads':" #kv_heads                                     \
    ",'max_position_embeddings':" #positions
#define FFN(width) ",'intermediate_size':" #width
#define EXPERTS(count, top_k) ",'num_experts':" #count ",'num_experts_per_tok':" #top_k
#define EXPERT_FFN(width) ",'moe_intermediate_size':" #width
#define SHARED_FFN(width) ",'shared_expert_intermediate_size':" #width

#define SILU ",'hidden_act':'silu'"
#define BIASES ",'attention_bias':false"
#define QWEN_WINDOW ",'use_sliding_window':false,'sliding_window':4096"
#define QWEN_SCHEDULE QWEN_WINDOW ",'max_window_layers':28,'layer_types':null"
#define HYBRID                                                                                               \
    SILU BIASES ",'head_dim':256,'partial_rotary_factor':0.25,'layer_types':null,"                           \
                "'full_attention_interval':4,'linear_conv_kernel_dim':4,'linear_key_head_dim':128,"          \
                "'linear_value_head_dim':128,'linear_num_key_heads':16,'linear_num_value_heads':32"
#define GEMMA BIASES ",'head_dim':256,'tie_word_embeddings':true,'use_bidirectional_attention':false"
#define GEMMA2                                                                                               \
    GEMMA ",'hidden_activation':'gelu_pytorch_tanh','query_pre_attn_scalar':256,'sliding_window':4096,"      \
          "'layer_types':null"
#define RENORMALISES "'norm_topk_prob':true"
#define MLP_BIASES ",'mlp_bias':false"
#define TIED ",'tie_word_embeddings':true"
#define WINDOW(size) ",'sliding_window':" #size ",'layer_types':null"
#define TWO_ROPES(full, sliding)                                                                             \
    ",'rope_theta':null,'rope_parameters':{'full_attention':{" full "},'sliding_attention':{" sliding "}}"
#define PROPORTIONAL(share)                                                                                  \
    TWO_ROPES("'rope_type':'proportional','rope_theta':1e6,'partial_rotary_factor':" #share,                 \
              "'rope_theta':1e4")
#define LATENT(kv_rank, q_rank, plain, rotary, value)                                                        \
    SILU BIASES ",'kv_lora_rank':" #kv_rank ",'q_lora_rank':" #q_rank ",'qk_nope_head_dim':" #plain          \
                ",'qk_rope_head_dim':" #rotary ",'v_head_dim':" #value
#define GROUPED_EXPERTS(count, top_k, scale, groups, top_groups)                                             \
    ",'n_routed_experts':" #count ",'num_experts_per_tok':" #top_k ",'routed_scaling_factor':" #scale        \
    ",'n_group':" #groups ",'topk_group':" #top_groups
#define LFM(width)                                                                                           \
    TIED ",'norm_eps':1e-5,'rms_norm_eps':null,'rope_theta':1e6,'layer_types':null,'conv_bias':false,"       \
         "'conv_L_cache':" #width
#define LATER_GEMMA                                                                                          \
    GEMMA WINDOW(512) ",'hidden_activation':'gelu_pytorch_tanh','hidden_size_per_layer_input':256"

enum {
    HYBRID_TRAITS = CF_PLUS_ONE_NORMS | CF_PARTIAL_ROPE | CF_HEAD_NORMS,
    GEMMA_TRAITS = CF_PLUS_ONE_NORMS | CF_SCALED_EMBEDDING,
    GATED_SHARED_EXPERT = CF_SHARED_EXPERT | CF_SHARED_EXPERT_GATE,
    BIASED_ROUTER = CF_SIGMOID_ROUTER | CF_SELECTION_BIAS,
    DEEPSEEK_TRAITS = CF_OWN_LAYOUT | CF_ADJACENT_ROPE | CF_SHARED_EXPERT,
    LFM_TRAITS = CF_OWN_LAYOUT | CF_LFM_NAMES | CF_HEAD_NORMS,
    LATER_GEMMA_TRAITS = CF_SCALED_EMBEDDING | CF_OUTPUT_NORMS | CF_HEAD_NORMS,
};

/* transformers skips a draft head, so mtp_num_hidden_layers is the one key here that it does not obey. */
const char cf_common_keys[] =
    "'head_dim':null,'rms_norm_eps':1e-6,'tie_word_embeddings':false,'is_causal':true,"
    "'per_layer_config':null,'quantization_config':null,'rope_parameters':null,'rope_scaling':null,"
    "'rope_theta':1e4,'partial_rotary_factor':null,'original_max_position_embeddings':null,"
    "'mtp_num_hidden_layers':null";

static const cf_family families[] = {
    {"llama", SIZES(32000, 4096, 32, 32, null, 2048) FFN(11008) SILU BIASES MLP_BIASES,
     .traits = CF_GGUF_PERMUTES_HEADS, .gguf = {.architecture = "llama"}, .p64_architecture = 1},

    {"mistral", SIZES(32000, 4096, 32, 32, 8, 131072) FFN(14336) SILU ",'sliding_window':4096",
     .traits = CF_GGUF_PERMUTES_HEADS, .schedule = CF_ALL_SLIDING, .with_layer_types = "ministral"},

    {"ministral",
     SIZES(32000, 4096, 32, 32, 8, 131072) FFN(14336) SILU ",'sliding_window':4096,'layer_types':null",
     .traits = CF_GGUF_PERMUTES_HEADS, .schedule = CF_ALL_SLIDING},

    {"mixtral",
     SIZES(32000, 4096, 32, 32, 8, 131072) FFN(14336) EXPERTS(8, 2) SILU
     ",'num_local_experts':null,'sliding_window':null,'rope_theta':1e6,'rms_norm_eps':1e-5",
     RENORMALISES, CF_GGUF_PERMUTES_HEADS, .schedule = CF_ALL_SLIDING},

    {"phi3",
     SIZES(32064, 3072, 32, 32, null, 4096) FFN(8192) SILU ",'sliding_window':null,'rms_norm_eps':1e-5",
     .traits = CF_PARTIAL_ROPE | CF_UNSCALED_ROPE, .schedule = CF_ALL_SLIDING},

    {"qwen2", SIZES(151936, 4096, 32, 32, 32, 32768) FFN(22016) SILU QWEN_SCHEDULE, .traits = CF_QKV_BIASES,
     .schedule = CF_SLIDING_FROM, .gguf = {.architecture = "qwen2"}, .p64_architecture = 6},

    {"qwen2_moe",
     SIZES(151936, 2048, 24, 16, 16, 32768) FFN(5632) EXPERTS(60, 4) EXPERT_FFN(1408) SHARED_FFN(5632)
         SILU QWEN_SCHEDULE ",'norm_topk_prob':false,'qkv_bias':true",
     .traits = GATED_SHARED_EXPERT, .schedule = CF_EVEN_SLIDING_TO,
     .gguf = {.architecture = "qwen2moe", .keeps_router_weights = true}, .p64_architecture = 6},

    {"qwen3", SIZES(151936, 4096, 32, 32, 32, 32768) FFN(22016) SILU BIASES QWEN_SCHEDULE ",'head_dim':128",
     .traits = CF_HEAD_NORMS, .schedule = CF_SLIDING_FROM, .gguf = {.architecture = "qwen3"},
     .p64_architecture = 6},

    {"qwen3_moe",
     SIZES(151936, 2048, 24, 32, 4, 32768) FFN(6144) EXPERTS(128, 8) EXPERT_FFN(768) SILU BIASES QWEN_WINDOW
     ",'num_local_experts':null,'norm_topk_prob':false",
     .traits = CF_HEAD_NORMS, .schedule = CF_ALL_SLIDING, .gguf = {.architecture = "qwen3moe"},
     .p64_architecture = 6},

    {"qwen3_next",
     SIZES(151936, 2048, 48, 16, 2, 32768) FFN(5632) EXPERTS(512, 10) EXPERT_FFN(512) SHARED_FFN(512) HYBRID
     ",'norm_topk_prob':true",
     .traits = HYBRID_TRAITS | GATED_SHARED_EXPERT, .schedule = CF_LINEAR_BY_PERIOD,
     .gguf = {.architecture = "qwen3next"}},

    {"qwen3_5_text", SIZES(248320, 4096, 32, 16, 4, 32768) FFN(12288) HYBRID,
     .traits = HYBRID_TRAITS | CF_GGUF_TILES_VALUE_HEADS, .schedule = CF_LINEAR_BY_PERIOD,
     .gguf = {.architecture = "qwen35"}},

    {"qwen3_5_moe_text",
     SIZES(248320, 2048, 40, 16, 2, 32768) EXPERTS(256, 8) EXPERT_FFN(512) SHARED_FFN(512) HYBRID,
     RENORMALISES, HYBRID_TRAITS | GATED_SHARED_EXPERT | CF_GGUF_TILES_VALUE_HEADS, CF_LINEAR_BY_PERIOD,
     .gguf = {.architecture = "qwen35moe"}, .p64_architecture = 10},

    {"gemma", SIZES(256000, 3072, 28, 16, 16, 8192) FFN(24576) GEMMA ",'hidden_act':'gelu_pytorch_tanh'",
     .traits = GEMMA_TRAITS | CF_GELU_MEANS_TANH, .gguf = {.architecture = "gemma"}, .p64_architecture = 2},

    {"gemma2",
     SIZES(256000, 2304, 26, 8, 4, 8192) FFN(9216) GEMMA2
     ",'attn_logit_softcapping':50,'final_logit_softcapping':30",
     "'sliding_window_pattern':2", GEMMA_TRAITS | CF_OUTPUT_NORMS, CF_SLIDING_BY_PERIOD,
     .gguf = {.architecture = "gemma2",
              .window = 4096,
              .window_pattern = 2,
              .score_cap = 50,
              .logit_cap = 30,
              .odd_model_layers = 46},
     .p64_architecture = 3},

    {"gemma3_text",
     SIZES(262208, 2304, 26, 8, 4, 131072) FFN(9216) GEMMA2
     ",'final_logit_softcapping':null,'sliding_window_pattern':6,'rope_theta':1e6,'rope_local_base_freq':1e4",
     .traits = GEMMA_TRAITS | CF_OUTPUT_NORMS | CF_HEAD_NORMS | CF_GGUF_TRIMS_EMBEDDING,
     .schedule = CF_SLIDING_BY_PERIOD, .rope = CF_MERGED_ROPE,
     .gguf = {.architecture = "gemma3", .window_pattern = 6, .local_theta = 1e4, .odd_model_layers = 62},
     .p64_architecture = 4},

    {"laguna",
     SIZES(100352, 2048, 40, 48, 8, 131072) FFN(8192) EXPERTS(256, 8) EXPERT_FFN(512) SHARED_FFN(512)
         SILU BIASES
     ",'head_dim':128,'sliding_window':512,'layer_types':null,'num_attention_heads_per_layer':null,"
     "'moe_routed_scaling_factor':1,'moe_apply_router_weight_on_input':false,"
     "'moe_router_logit_softcapping':0" TWO_ROPES("'rope_theta':5e5,'partial_rotary_factor':0.5",
                                                  "'rope_theta':1e4,'partial_rotary_factor':1"),
     RENORMALISES, BIASED_ROUTER | CF_PARTIAL_ROPE | CF_HEAD_NORMS | CF_HEAD_GATE | CF_SHARED_EXPERT,
     .rope = CF_NESTED_ROPE},

    {"gemma4_text",
     SIZES(262144, 2304, 30, 8, 4, 131072) FFN(9216) LATER_GEMMA PROPORTIONAL(
         0.25) ",'final_logit_softcapping':null,'global_head_dim':512,'num_global_key_value_heads':null,"
               "'attention_k_eq_v':false,'num_kv_shared_layers':0,'enable_moe_block':false",
     "'sliding_window_pattern':6,'query_pre_attn_scalar':1",
     LATER_GEMMA_TRAITS | CF_OWN_LAYOUT | CF_NORMS_VALUES | CF_LAYER_SCALAR, CF_SLIDING_BY_PERIOD,
     .rope = CF_NESTED_ROPE},

    {"gemma3n_text",
     SIZES(262400, 2048, 35, 8, 2, 32768) FFN(16384) LATER_GEMMA
     ",'final_logit_softcapping':30,'rope_theta':1e6,'rope_local_base_freq':1e4,'altup_num_inputs':4,"
     "'altup_active_idx':0,'altup_correct_scale':true,'laurel_rank':64,'num_kv_shared_layers':15,"
     "'vocab_size_per_layer_input':262144,'activation_sparsity_pattern':null",
     "'sliding_window_pattern':5,'query_pre_attn_scalar':1", LATER_GEMMA_TRAITS, CF_SLIDING_BY_PERIOD,
     .rope = CF_MERGED_ROPE},

    {"deepseek_v2",
     SIZES(102400, 4096, 32, 32, null, 2048) FFN(11008) LATENT(512, 1536, 128, 64, 128)
         MLP_BIASES GROUPED_EXPERTS(64, null, 1, null, null)
             EXPERT_FFN(1407) ",'num_experts':null,'n_shared_experts':2,'topk_method':'greedy',"
                              "'first_k_dense_replace':0",
     .traits = DEEPSEEK_TRAITS},

    {"deepseek_v3",
     SIZES(129280, 7168, 61, 128, 128, 4096) FFN(18432) LATENT(512, 1536, 128, 64, 128)
         GROUPED_EXPERTS(256, 8, 2.5, 8, 4) EXPERT_FFN(2048) ",'num_local_experts':null,'n_shared_experts':1,"
                                                             "'norm_topk_prob':true,'rope_interleave':true,"
                                                             "'first_k_dense_replace':3",
     .traits = DEEPSEEK_TRAITS | BIASED_ROUTER | CF_OWN_DRAFT_HEAD},

    {"minicpm3",
     SIZES(73448, 2560, 62, 40, 40, 32768) FFN(6400) LATENT(256, 768, 64, 32, null) MLP_BIASES TIED
     ",'rms_norm_eps':1e-5,'scale_emb':12,'scale_depth':1.4,'dim_model_base':256",
     .traits = CF_OWN_LAYOUT},

    {"lfm2",
     SIZES(65536, 2560, 32, 32, 8, 128000) FFN(12288) LFM(
         3) ",'tie_embedding':null,'full_attn_idxs':null,'block_ff_dim':null,'block_auto_adjust_ff_dim':true,"
            "'block_ffn_dim_multiplier':1,'block_multiple_of':256",
     "'rms_norm_eps':null", LFM_TRAITS, .schedule = CF_CONVOLUTION_UNLESS_LISTED},

    {"lfm2_moe",
     SIZES(65536, 2048, 32, 32, 8, 128000) FFN(7168) LFM(3) EXPERTS(32, 4) EXPERT_FFN(
         1792) ",'tie_embedding':null,'use_expert_bias':true,'routed_scaling_factor':1,'norm_topk_prob':true",
     "'rms_norm_eps':null", .traits = LFM_TRAITS | BIASED_ROUTER},

    {"lfm3",
     SIZES(128000, 2048, 24, 16, 4, 128000) FFN(7680) LFM(7) BIASES PROPORTIONAL(
         0.5) ",'head_dim':128,'sliding_window':256,'use_sandwich_norm':true,'use_attention_gate':true",
     .traits = LFM_TRAITS | CF_OUTPUT_NORMS | CF_HEAD_GATE | CF_GATES_BY_SIGMOID,
     .schedule = CF_CONVOLUTION_IN_TURN, .rope = CF_NESTED_ROPE},

    {"hunyuan_v1_dense",
     SIZES(290943, 4096, 32, 32, null, 2048) FFN(11008) SILU BIASES ",'rms_norm_eps':1e-5",
     .traits = CF_OWN_LAYOUT | CF_HEAD_NORMS | CF_NORMS_AFTER_ROPE | CF_ALPHA_ROPE},

    {"hy_v3",
     SIZES(120832, 4096, 80, 64, 8, 131072) FFN(13312) EXPERTS(192, 8) EXPERT_FFN(1536) SILU BIASES MLP_BIASES
     ",'head_dim':128,'rms_norm_eps':1e-5,'rope_theta':11158840,'num_local_experts':null,"
     "'num_shared_experts':1,'router_scaling_factor':2.826",
     RENORMALISES,
     .traits = CF_OWN_LAYOUT | CF_HEAD_NORMS | BIASED_ROUTER | CF_SHARED_EXPERT | CF_OWN_DRAFT_HEAD},

    {"mimo_v2_flash",
     SIZES(152576, 4096, 48, 64, 4, 131072) FFN(16384) GROUPED_EXPERTS(256, 8, 1, 1, 1) EXPERT_FFN(2048)
         SILU BIASES WINDOW(129)
             TWO_ROPES("'rope_theta':5e6",
                       "'rope_theta':1e4") ",'num_local_experts':null,'norm_topk_prob':true,'rms_norm_eps':"
                                           "1e-5,'head_dim':192,'v_head_dim':128,"
                                           "'sliding_window_size':null,'attention_value_scale':0.707",
     .traits = CF_OWN_LAYOUT | CF_PARTIAL_ROPE | BIASED_ROUTER | CF_SINKS | CF_OWN_DRAFT_HEAD,
     .schedule = CF_FIRST_AND_SIXTH_FULL, .rope = CF_NESTED_ROPE, .rope_fraction = 0.334},

    {"mellum",
     SIZES(98304, 2304, 28, 32, 4, 131072) FFN(7168) EXPERTS(64, 8) EXPERT_FFN(896) SILU BIASES WINDOW(1024)
         TWO_ROPES("'rope_theta':5e5",
                   "'rope_theta':1e4") ",'head_dim':128,'num_local_experts':null,'norm_topk_prob':true",
     .traits = CF_HEAD_NORMS | CF_PARTIAL_ROPE | CF_OWN_DRAFT_HEAD, .rope = CF_NESTED_ROPE},

    {"granite",
     SIZES(32000, 4096, 32, 32, null, 2048) FFN(11008) SILU BIASES MLP_BIASES
     ",'embedding_multiplier':1,'logits_scaling':1,'residual_multiplier':1,'attention_multiplier':1",
     .traits = CF_OWN_LAYOUT | CF_GGUF_PERMUTES_HEADS},

    {"glm4",
     SIZES(151552, 4096, 40, 32, 2, 131072) FFN(13696) SILU
     ",'head_dim':128,'rms_norm_eps':1.5625e-7,'attention_bias':true,'partial_rotary_factor':0.5",
     .traits = CF_OWN_LAYOUT | CF_GLM_NAMES | CF_OUTPUT_NORMS | CF_PARTIAL_ROPE | CF_ADJACENT_ROPE},

    {"smollm3",
     SIZES(128256, 2048, 36, 16, 4, 32768) FFN(11008)
         SILU BIASES MLP_BIASES TIED WINDOW(null) ",'use_sliding_window':false,'rope_theta':2e6,'no_rope_"
                                                  "layers':null,'no_rope_layer_interval':4",
     .traits = CF_GGUF_PERMUTES_HEADS},

    {"olmo2", SIZES(50304, 4096, 32, 32, null, 2048) FFN(11008) SILU BIASES ",'rms_norm_eps':1e-5",
     .traits = CF_NORMS_ONLY_AFTER},
};

static const cf_wrapper wrappers[] = {
    {"gemma3", "gemma3_text", .has_fixed_text_type = true, .ties_embeddings = true},
    {"gemma3n", "gemma3n_text", .has_fixed_text_type = true, .ties_embeddings = true, .caps_logits = true},
    {"gemma4", "gemma4_text", .has_fixed_text_type = true, .ties_embeddings = true, .caps_logits = true},
    {"qwen3_5", "qwen3_5_text", .has_fixed_text_type = true},
    {"qwen3_5_moe", "qwen3_5_moe_text", .has_fixed_text_type = true},
    {"mistral3", "mistral", .ties_embeddings = true},
    {"internvl", "qwen2", .ties_embeddings = true},
    {"llava", "llama", .ties_embeddings = false},
    {"llava_next", "llama", .ties_embeddings = false},
};

const cf_family *cf_family_named(const char *model_type)
{
    return CF_FIND_NAMED(families, CF_COUNT(families), model_type, model_type);
}

const cf_family *cf_family_of_gguf(const char *architecture)
{
    return CF_FIND_NAMED(families, CF_COUNT(families), gguf.architecture, architecture);
}

const cf_wrapper *cf_wrapper_named(const char *model_type)
{
    return CF_FIND_NAMED(wrappers, CF_COUNT(wrappers), model_type, model_type);
}

bool cf_family_has(const char *model_type, cf_family_trait trait)
{
    const cf_wrapper *const wrapper = cf_wrapper_named(model_type);
    const cf_family *const family = cf_family_named(wrapper ? wrapper->text_type : model_type);

    return family && family->traits & trait;
}

static const cf_family_tokenizer tokenizers[] = {
    {"llama", NULL, false, 2},
    {"mistral mixtral ministral", CF_GENERIC_TOKENIZER, true, 2},
    {"mistral3 ministral3", CF_GENERIC_TOKENIZER, true, UINT32_MAX},
    {"phi3", CF_GENERIC_TOKENIZER, true, 32000},
    {"gemma gemma2 gemma3 gemma3_text gemma3n gemma3n_text", "GemmaTokenizer", false, 1},
    {"gemma4 gemma4_text deepseek_v3", NULL, false, 1},
    {"deepseek_v2 hunyuan_v1_dense lfm2 lfm2_moe", NULL, false, 2},
    {"granite minicpm3", CF_GENERIC_TOKENIZER, true, 2},
    {"glm4 olmo2 mimo_v2_flash", CF_GENERIC_TOKENIZER, true, UINT32_MAX},
    {"qwen2", "Qwen2Tokenizer", true, UINT32_MAX},
    {"qwen2_moe qwen3 qwen3_moe qwen3_next", "Qwen2Tokenizer", false, UINT32_MAX},
    {"qwen3_5 qwen3_5_moe qwen3_5_moe_text", "Qwen3_5Tokenizer", true, UINT32_MAX},
    {"qwen3_5_text", "Qwen3_5Tokenizer", false, UINT32_MAX},
};

cf_family_tokenizer cf_family_tokenizer_of(const char *model_type)
{
    for (size_t i = 0; model_type && i < CF_COUNT(tokenizers); i++)
        if (cf_has_word(tokenizers[i].model_types, model_type))
            return tokenizers[i];
    return (cf_family_tokenizer){.eos = UINT32_MAX};
}
