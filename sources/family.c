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

enum {
    HYBRID_TRAITS = CF_PLUS_ONE_NORMS | CF_PARTIAL_ROPE | CF_HEAD_NORMS,
    GEMMA_TRAITS = CF_PLUS_ONE_NORMS | CF_SCALED_EMBEDDING,
    GATED_SHARED_EXPERT = CF_SHARED_EXPERT | CF_SHARED_EXPERT_GATE,
};

/* transformers skips a draft head, so mtp_num_hidden_layers is the one key here that it does not obey. */
const char cf_common_keys[] =
    "'head_dim':null,'rms_norm_eps':1e-6,'tie_word_embeddings':false,'is_causal':true,"
    "'per_layer_config':null,'quantization_config':null,'rope_parameters':null,'rope_scaling':null,"
    "'rope_theta':1e4,'partial_rotary_factor':null,'original_max_position_embeddings':null,"
    "'mtp_num_hidden_layers':null";

static const cf_family families[] = {
    {"llama", SIZES(32000, 4096, 32, 32, null, 2048) FFN(11008) SILU BIASES ",'mlp_bias':false",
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
     "'moe_router_logit_softcapping':0,'rope_theta':null,'rope_parameters':{"
     "'full_attention':{'rope_theta':5e5,'partial_rotary_factor':0.5},"
     "'sliding_attention':{'rope_theta':1e4,'partial_rotary_factor':1}}",
     RENORMALISES, CF_SIGMOID_ROUTER | CF_PARTIAL_ROPE | CF_HEAD_NORMS | CF_SOFTPLUS_GATE | CF_SHARED_EXPERT,
     .rope = CF_NESTED_ROPE},

    {"smollm3", .traits = CF_GGUF_PERMUTES_HEADS},
    {"granite", .traits = CF_GGUF_PERMUTES_HEADS},
};

static const cf_wrapper wrappers[] = {
    {"gemma3", "gemma3_text", .has_fixed_text_type = true, .ties_embeddings = true},
    {"qwen3_5", "qwen3_5_text", .has_fixed_text_type = true},
    {"qwen3_5_moe", "qwen3_5_moe_text", .has_fixed_text_type = true},
    {"mistral3", "mistral", .ties_embeddings = true},
    {"internvl", "qwen2", .ties_embeddings = true},
    {"llava", "llama", .ties_embeddings = false},
    {"llava_next", "llama", .ties_embeddings = false},
};

const cf_family *cf_family_named(const char *model_type)
{
    for (const cf_family *family = families; family < families + CF_COUNT(families); family++)
        if (strcmp(family->model_type, model_type) == 0)
            return family;
    return NULL;
}

const cf_family *cf_family_of_gguf(const char *architecture)
{
    for (const cf_family *family = families; family < families + CF_COUNT(families); family++)
        if (family->gguf.architecture && strcmp(family->gguf.architecture, architecture) == 0)
            return family;
    return NULL;
}

const cf_wrapper *cf_wrapper_named(const char *model_type)
{
    for (const cf_wrapper *wrapper = wrappers; wrapper < wrappers + CF_COUNT(wrappers); wrapper++)
        if (strcmp(wrapper->model_type, model_type) == 0)
            return wrapper;
    return NULL;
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
    {"gemma gemma2 gemma3 gemma3_text", "GemmaTokenizer", false, 1},
    {"qwen2", "Qwen2Tokenizer", true, UINT32_MAX},
    {"qwen2_moe qwen3 qwen3_moe qwen3_next", "Qwen2Tokenizer", false, UINT32_MAX},
    {"qwen3_5 qwen3_5_moe qwen3_5_moe_text", "Qwen3_5Tokenizer", true, UINT32_MAX},
    {"qwen3_5_text", "Qwen3_5Tokenizer", false, UINT32_MAX},
};

cf_family_tokenizer cf_family_tokenizer_of(cf_scope *scope, const char *model_type)
{
    for (size_t i = 0; model_type && i < CF_COUNT(tokenizers); i++)
        if (strstr(cf_sprintf(scope, " %s ", tokenizers[i].model_types),
                   cf_sprintf(scope, " %s ", model_type)))
            return tokenizers[i];
    return (cf_family_tokenizer){.eos = UINT32_MAX};
}
