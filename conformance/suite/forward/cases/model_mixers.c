/* Mixers, and variants of attention, that only cortiq's practice defines: each through prefill and decoding.
 */
#include "conformance/suite/forward/tiny/tiny.h"

#define GROUPED "'num_kv_heads':2"
#define LONG .prompt = 300

/* cortiq finds the global layers by the pattern, whatever the tags say. */
#define GLOBAL_HEADS(fraction)                                                                               \
    GROUPED "," TINY_WINDOW(                                                                                 \
        5) ",'sliding_window_pattern':2,'rope_local_base_freq':10.0,'rope_theta':100.0,'global_head_dim':"   \
           "20,'num_global_kv_heads':1,'global_partial_rotary_factor':" #fraction
#define GEMMA4                                                                                               \
    CMF_RUNTIME_GEMMA4, TINY_FOUR_NORMS | TINY_HEAD_NORMS | TINY_LAYER_SCALES,                               \
        .gains = "'q_norm':0.4",                                                                             \
        .arch = GLOBAL_HEADS(0.25) ",'hidden_size':36,'embed_multiplier':6.0,'hidden_act':'gelu_tanh','"     \
                                   "query_pre_attn_scalar':1.0,'attn_v_norm':true"

static const tiny_case gemma4[] = {
    {"feature/global-heads", "layers without a window have wider heads, and one KV head", CMF_RUNTIME_GEMMA4,
     .arch = GLOBAL_HEADS(1.0) ",'query_pre_attn_scalar':6.0"},
    {"feature/global-rope", "layers without a window pair the whole head, and turn 3 of its 10 pairs",
     CMF_RUNTIME_GEMMA4, .arch = GLOBAL_HEADS(0.35) ",'query_pre_attn_scalar':6.0"},
    {"feature/value-norm", "each head of v is normalised", CMF_RUNTIME_GEMMA4, .gains = "'v_proj':0.25",
     .arch = GROUPED ",'attn_v_norm':true"},
    {"feature/layer-scalar", "a scalar multiplies the stream after each layer", CMF_RUNTIME_GEMMA4,
     .features = TINY_LAYER_SCALES},
    {"feature/experts-beside-ffn", "experts with a factor each run beside the FFN, as in Gemma 4",
     CMF_RUNTIME_GEMMA4, TINY_FOUR_NORMS | TINY_FFN_BESIDE_EXPERTS, .arch = TINY_MOE(6, 2, 12)},
    {"feature/gemma4", "a Gemma 4 block", GEMMA4},
    {"feature/gemma4-long", "a Gemma 4 block; the prompt has 300 tokens", GEMMA4, LONG},
};

static const tiny_case unscored_gemma4[] = {
    {"cmf/gemma4/default-scale",
     "with no query_pre_attn_scalar, upstream scales the wider heads' scores by head_dim", CMF_RUNTIME_GEMMA4,
     .arch = GLOBAL_HEADS(1.0), .expect = CF_EXPECT_EITHER},
};

/* transformers' norms of the latents have this epsilon, whatever the model's. */
#define LATENT(members) CMF_RUNTIME_LATENT_ATTENTION, .arch = "'rms_norm_eps':1e-6," members
#define YARN(positions)                                                                                      \
    ",'rope_theta':10.0,'yarn':{'factor':8.0,'original_max_position_embeddings':" #positions                 \
    ",'beta_fast':32.0,'beta_slow':1.0,'attention_factor':1.25,'mscale_all_dim':1.5}"

static const tiny_case latents[] = {
    {"feature/latent", "queries, keys and values come from short latents", LATENT(TINY_LATENT)},
    {"feature/latent-long", "latent attention; the prompt has 300 tokens", LATENT(TINY_LATENT), LONG},
    {"feature/latent-plain-query", "only keys and values come from a latent", LATENT(TINY_LATENT_WITH(""))},
    {"feature/latent-without-rope", "latent attention whose nope is true",
     LATENT(TINY_LATENT_WITH(",'nope':true"))},
    {"feature/latent-sharpened", "YaRN's mscale_all_dim sharpens the scores, and it slows no frequency",
     LATENT(TINY_LATENT YARN(16384))},
};

static const tiny_case unscored_latents[] = {
    {"cmf/latent/yarn", "YaRN slows the frequencies of latent attention, which upstream leaves as they are",
     LATENT(TINY_LATENT YARN(16)), .expect = CF_EXPECT_EITHER},
};

#define CONVOLUTION(taps, layers) GROUPED ",'linear_conv_kernel_dim':" #taps ",'layer_types':[" layers "]"
#define LFM2                                                                                                 \
    CMF_RUNTIME_SHORT_CONVOLUTION, TINY_HEAD_NORMS, .arch = CONVOLUTION(3, "'ShortConv','FullAttention'")

static const tiny_case convolutions[] = {
    {"feature/convolution", "a short convolution, then attention, as in LFM2", LFM2},
    {"feature/convolution-long", "a short convolution; the prompt has 300 tokens", LFM2, LONG},
    {"feature/convolution-wide", "two short convolutions, with more taps than the prompt has tokens",
     CMF_RUNTIME_SHORT_CONVOLUTION, TINY_HEAD_NORMS,
     .arch = CONVOLUTION(13, "'ShortConv','FullAttention'") ",'num_layers':3"},
};

#define MIMO                                                                                                 \
    CMF_RUNTIME_LATER_ATTENTION, TINY_SINKS,                                                                 \
        .arch = GROUPED "," TINY_WINDOW(5) ",'kv_heads_per_layer':[4,2],'v_head_dim':6"

static const tiny_case variants[] = {
    {"feature/sinks", "each head's softmax has a sink", CMF_RUNTIME_LATER_ATTENTION, TINY_SINKS,
     .arch = GROUPED},
    {"feature/kv-geometry",
     "the layers differ in KV heads, values are narrower than keys, and the windowed layer has sinks", MIMO},
    {"feature/kv-geometry-long", "KV heads by layer and narrow values; the prompt has 300 tokens", MIMO,
     LONG},
    {"feature/late-norms", "the norms of q and k come after RoPE", CMF_RUNTIME_LATER_ATTENTION,
     TINY_HEAD_NORMS, .arch = GROUPED ",'rope_theta':10.0,'qk_norm_after_rope':true"},
    {"feature/exact-gelu", "hidden_act is gelu, which means its exact form", CMF_RUNTIME_LATER_ATTENTION,
     .arch = "'hidden_act':'gelu'"},
    {"feature/exact-gelu-tail", "the gates lie near -3, where GELU's tanh form is furthest off",
     CMF_RUNTIME_LATER_ATTENTION, .arch = "'hidden_act':'gelu'", .offsets = "'gate_proj':-3",
     .gains = "'gate_proj':0.25,'up_proj':100"},
    {"feature/sigmoid-gate", "arch_name is spark2_5, so g_proj gates by sigmoid", CMF_RUNTIME_LATER_ATTENTION,
     TINY_HEAD_GATE, .arch = GROUPED ",'arch_name':'spark2_5'"},
    {"feature/sigmoid-gate-lfm3",
     "an LFM3 block: a convolution, sigmoid gates, and RoPE that turns half of the pairs",
     CMF_RUNTIME_LATER_ATTENTION, TINY_HEAD_GATE | TINY_HEAD_NORMS | TINY_FOUR_NORMS,
     .arch = CONVOLUTION(
         7, "'ShortConv','SlidingAttention','FullAttention'") ",'arch_name':'lfm3','num_layers':3,'sliding_"
                                                              "window':5,'rope_theta':100.0,'rope_local_base_"
                                                              "freq':10.0,"
                                                              "'global_partial_rotary_factor':0.5"},
};

#define BOUNDED(...) CMF_RUNTIME_BOUNDED_ATTENTION, .arch = GROUPED "," TINY_BOUNDED(__VA_ARGS__)
#define BY_GROUP BOUNDED("v2", 3, ",'group_windows':[2,5]")

static const tiny_case bounded[] = {
    {"feature/bounded", "a layer sees five positions and three learned keys", BOUNDED("v1", 3, "")},
    {"feature/bounded-without-sinks", "bounded attention has no learned keys", BOUNDED("v1", 0, "")},
    {"feature/bounded-groups", "each KV head has a window of its own", BY_GROUP},
    {"feature/bounded-groups-long", "a window for each KV head; the prompt has 300 tokens", BY_GROUP, LONG},
};

void cf_family_model_mixers(cf_suite *suite)
{
    static const char about_gemma4[] = "What Gemma 4 adds, as cortiq runs it.";
    static const char about_latents[] = "Latent attention, as cortiq runs DeepSeek V2 and V3 and MiniCPM3.";

    TINY_ADD_RUNS(suite, CF_CMF, gemma4, "gemma4", about_gemma4, true);
    TINY_ADD_CASES(suite, unscored_gemma4, "cmf.forward.gemma4", about_gemma4, true);
    TINY_ADD_RUNS(suite, CF_CMF, latents, "latent", about_latents, true);
    TINY_ADD_CASES(suite, unscored_latents, "cmf.forward.latent", about_latents, true);
    TINY_ADD_RUNS(suite, CF_CMF, convolutions, "convolution", "LFM2's short convolution, as cortiq runs it.",
                  true);
    TINY_ADD_RUNS(
        suite, CF_CMF, variants, "later-variants",
        "Sinks, KV geometry by layer, norms after RoPE, exact GELU and sigmoid gates: edition 0.8.54.", true);
    TINY_ADD_RUNS(suite, CF_CMF, bounded, "bounded", "Bounded attention: edition 0.8.54.", true);
}
