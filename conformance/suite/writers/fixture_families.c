/* The fixture as a model of other families, spelt as transformers 5 saves them. Each has maths that a
 * converter loses if it takes the model for a Llama, or knows only the older keys. */
#include "conformance/suite/writers/fixture.h"

enum {
    H = CF_FIXTURE_HIDDEN,
    HEAD = CF_FIXTURE_HEAD_DIM,
    HEADS = CF_FIXTURE_HEADS,
    NEURONS = CF_FIXTURE_NEURONS,
    FIRST = 1,
    SECOND = 2,
    BOTH = FIRST | SECOND,
};

/* clang-format off */
#define PARTS(...) (const cf_fixture_part[]){__VA_ARGS__, {0}}
#define NORM(name) {name "_layernorm.weight", 0, H, BOTH}
#define TWO_NORMS NORM("input"), NORM("post_attention")
#define FOUR_NORMS TWO_NORMS, NORM("pre_feedforward"), NORM("post_feedforward")
#define SELF(name, rows, cols, layers) {"self_attn." name, rows, cols, layers}
#define QKO(head, kv_heads, value, layers) \
    SELF("q_proj.weight", HEADS * (head), H, layers), SELF("k_proj.weight", (kv_heads) * (head), H, layers), \
    SELF("o_proj.weight", H, HEADS * (value), layers)
#define ATTENTION(layers) QKO(HEAD, 2, HEAD, layers), SELF("v_proj.weight", 2 * HEAD, H, layers)
#define HEAD_NORMS(head, layers) SELF("q_norm.weight", 0, head, layers), SELF("k_norm.weight", 0, head, layers)
#define LATENT \
    SELF("q_a_proj.weight", 32, H, BOTH), SELF("q_a_layernorm.weight", 0, 32, BOTH), \
    SELF("q_b_proj.weight", HEADS * (16 + HEAD), 32, BOTH), SELF("kv_a_proj_with_mqa.weight", 32 + HEAD, H, BOTH), \
    SELF("kv_a_layernorm.weight", 0, 32, BOTH), SELF("kv_b_proj.weight", HEADS * (16 + 16), 32, BOTH), \
    SELF("o_proj.weight", H, HEADS * 16, BOTH)
#define FFN(stem, width, layers) \
    {stem "gate_proj.weight", width, H, layers}, {stem "up_proj.weight", width, H, layers}, \
    {stem "down_proj.weight", H, width, layers}
#define DENSE(layers) FFN("mlp.", NEURONS, layers)
#define EXPERTS(router, layers) {"mlp." router ".weight", CF_FIXTURE_EXPERTS, H, layers}, FFN("mlp.experts.#.", 32, layers)
#define SELECTION_BIAS(name) {"mlp." name, 0, CF_FIXTURE_EXPERTS, SECOND}

#define ROPE(base) "{'rope_type':'default','rope_theta':" #base "}"
#define ONE_ROPE ",'rope_parameters':" ROPE(50000)
#define TWO_ROPES(full) ",'rope_parameters':{'full_attention':" full ",'sliding_attention':" ROPE(2000) "}"
#define WINDOW ",'sliding_window':5,'layer_types':['sliding_attention','full_attention']"
#define SILU ",'hidden_act':'silu'"
#define GELU ",'hidden_activation':'gelu_pytorch_tanh'"
#define ROUTING(count_key) ",'" count_key "':6,'num_experts_per_tok':2,'moe_intermediate_size':32"
#define LAST_SPARSE ",'mlp_layer_types':['dense','sparse']"
#define DEEPSEEK SILU ONE_ROPE ROUTING("n_routed_experts") \
    ",'rms_norm_eps':1e-6,'num_key_value_heads':4,'kv_lora_rank':32,'q_lora_rank':32,'qk_nope_head_dim':16," \
    "'qk_rope_head_dim':8,'qk_head_dim':24,'v_head_dim':16,'first_k_dense_replace':1,'n_shared_experts':1," \
    "'n_group':1,'topk_group':1,'routed_scaling_factor':2.5"

const cf_fixture_family cf_fixture_families[] = {
    {"llama3-rope", "Llama 3's RoPE scaling is under rope_parameters", "llama", "Llama",
     SILU ",'rope_parameters':{'rope_type':'llama3','rope_theta':500,'factor':8,'low_freq_factor':1,"
     "'high_freq_factor':4,'original_max_position_embeddings':16}",
     PARTS(TWO_NORMS, ATTENTION(BOTH), DENSE(BOTH))},
    {"mistral-window", "a Mistral has a window, and no layer_types", "mistral", "Mistral",
     SILU ONE_ROPE ",'sliding_window':5",
     PARTS(TWO_NORMS, ATTENTION(BOTH), DENSE(BOTH))},
    {"smollm3", "a layer has no RoPE, which CMF cannot say", "smollm3", "SmolLM3",
     SILU ONE_ROPE ",'no_rope_layers':[1,0],'layer_types':['full_attention','full_attention']",
     PARTS(TWO_NORMS, ATTENTION(BOTH), DENSE(BOTH))},
    {"olmo2", "the norms come after attention and the FFN, which CMF cannot say", "olmo2", "Olmo2",
     SILU ONE_ROPE,
     PARTS(NORM("post_attention"), NORM("post_feedforward"), ATTENTION(BOTH), DENSE(BOTH),
           SELF("q_norm.weight", 0, HEADS * HEAD, BOTH), SELF("k_norm.weight", 0, 2 * HEAD, BOTH))},
    {"glm4", "four norms have names of their own, and RoPE turns neighbours", "glm4", "Glm4",
     SILU ",'attention_bias':false,'rope_parameters':{'rope_type':'default','rope_theta':50000,'partial_rotary_factor':0.5}",
     PARTS(TWO_NORMS, NORM("post_self_attn"), NORM("post_mlp"), ATTENTION(BOTH),
           {"mlp.gate_up_proj.weight", 2 * NEURONS, H, BOTH}, {"mlp.down_proj.weight", H, NEURONS, BOTH})},
    {"hunyuan", "the q and k norms have names of their own, and come after RoPE", "hunyuan_v1_dense", "HunYuanDenseV1",
     SILU ONE_ROPE,
     PARTS(TWO_NORMS, ATTENTION(BOTH), DENSE(BOTH), SELF("query_layernorm.weight", 0, HEAD, BOTH),
           SELF("key_layernorm.weight", 0, HEAD, BOTH))},
    {"gemma3", "each kind of layer has its RoPE base under rope_parameters", "gemma3_text", "Gemma3",
     GELU WINDOW TWO_ROPES(ROPE(50000)) ",'query_pre_attn_scalar':12",
     PARTS(FOUR_NORMS, ATTENTION(BOTH), HEAD_NORMS(HEAD, BOTH), DENSE(BOTH))},
    {"gemma4", "per_layer_config gives a layer wider heads, and its keys serve as values", "gemma4_text", "Gemma4",
     GELU WINDOW TWO_ROPES("{'rope_type':'proportional','rope_theta':50000,'partial_rotary_factor':0.25}")
     ",'attention_k_eq_v':true,'hidden_size_per_layer_input':0,'num_kv_shared_layers':0,"
     "'per_layer_config':{'1':{'head_dim':16,'num_key_value_heads':1}}",
     PARTS(FOUR_NORMS, ATTENTION(FIRST), HEAD_NORMS(HEAD, FIRST), QKO(16, 1, 16, SECOND), HEAD_NORMS(16, SECOND),
           DENSE(BOTH), {"layer_scalar", 0, 1, BOTH})},
    {"qwen3-moe", "the experts are counted in num_local_experts", "qwen3_moe", "Qwen3Moe",
     SILU ONE_ROPE ROUTING("num_local_experts") ",'norm_topk_prob':true",
     PARTS(TWO_NORMS, ATTENTION(BOTH), HEAD_NORMS(HEAD, BOTH), EXPERTS("gate", BOTH))},
    {"mixtral", "the experts have names of their own, and no key says that their shares are renormalised", "mixtral", "Mixtral",
     SILU ONE_ROPE ",'num_local_experts':6,'num_experts_per_tok':2,'intermediate_size':32",
     PARTS(TWO_NORMS, ATTENTION(BOTH), {"block_sparse_moe.gate.weight", CF_FIXTURE_EXPERTS, H, BOTH},
           {"block_sparse_moe.experts.#.w1.weight", 32, H, BOTH}, {"block_sparse_moe.experts.#.w2.weight", H, 32, BOTH},
           {"block_sparse_moe.experts.#.w3.weight", 32, H, BOTH})},
    {"laguna", "no key says that the router renormalises", "laguna", "Laguna",
     SILU WINDOW TWO_ROPES(ROPE(50000)) ROUTING("num_experts") LAST_SPARSE
     ",'shared_expert_intermediate_size':32,'gating':true,'num_attention_heads_per_layer':[4,4]",
     PARTS(TWO_NORMS, ATTENTION(BOTH), HEAD_NORMS(HEAD, BOTH), SELF("g_proj.weight", HEADS, H, BOTH), DENSE(FIRST),
           EXPERTS("gate", SECOND), FFN("mlp.shared_expert.", 32, SECOND), SELECTION_BIAS("experts.e_score_correction_bias"))},
    {"hy-v3", "no key says that the router takes sigmoids, or renormalises", "hy_v3", "HYV3",
     SILU ONE_ROPE ROUTING("num_experts") LAST_SPARSE ",'num_shared_experts':1,'router_scaling_factor':2.5",
     PARTS(TWO_NORMS, ATTENTION(BOTH), HEAD_NORMS(HEAD, BOTH), DENSE(FIRST), EXPERTS("router.gate", SECOND),
           FFN("mlp.shared_mlp.", 32, SECOND), SELECTION_BIAS("expert_bias"))},
    {"deepseek-v2", "attention is latent, and its rows are in another order", "deepseek_v2", "DeepseekV2",
     DEEPSEEK ",'topk_method':'greedy','norm_topk_prob':false",
     PARTS(TWO_NORMS, LATENT, DENSE(FIRST), EXPERTS("gate", SECOND), FFN("mlp.shared_experts.", 32, SECOND))},
    {"deepseek-v3", "the router takes sigmoids, and its bias has a name of its own", "deepseek_v3", "DeepseekV3",
     DEEPSEEK ",'norm_topk_prob':true,'rope_interleave':true,'num_nextn_predict_layers':0",
     PARTS(TWO_NORMS, LATENT, DENSE(FIRST), EXPERTS("gate", SECOND), FFN("mlp.shared_experts.", 32, SECOND),
           SELECTION_BIAS("gate.e_score_correction_bias"))},
    {"mimo-v2", "sliding layers have sinks, and twice the KV heads", "mimo_v2_flash", "MiMoV2Flash",
     SILU WINDOW ROUTING("n_routed_experts") LAST_SPARSE ",'v_head_dim':4,'attention_value_scale':null,'norm_topk_prob':true"
     ",'rope_parameters':{'full_attention':{'rope_type':'default','rope_theta':50000,'partial_rotary_factor':0.5},"
     "'sliding_attention':{'rope_type':'default','rope_theta':2000,'partial_rotary_factor':0.5}}",
     PARTS(TWO_NORMS, QKO(HEAD, 4, 4, FIRST), SELF("v_proj.weight", 4 * 4, H, FIRST), SELF("attention_sink_bias", 0, HEADS, FIRST),
           QKO(HEAD, 2, 4, SECOND), SELF("v_proj.weight", 2 * 4, H, SECOND), DENSE(FIRST), EXPERTS("gate", SECOND),
           SELECTION_BIAS("gate.e_score_correction_bias"))},
    {0},
};
/* clang-format on */
