/* The magnitudes that real models reach, at which careless arithmetic overflows, vanishes or loses its sign.
 */
#include "conformance/suite/forward/tiny/tiny.h"

#define AS_LLAMA .twin = "feature/llama"
#define STREAM(factor) .gains = "'embed':" #factor ",'o_proj':" #factor ",'down_proj':" #factor
/* With slow rotation, the offsets of q and k keep their product's sign at every distance. */
#define SCORES(q, k) .arch = "'rope_theta':1e8", .offsets = "'q_proj':" #q ",'k_proj':" #k

static const tiny_case both_formats[] = {
    {"numerics/scores-wide", "attention scores reach several hundred, of either sign",
     .gains = "'q_proj':8,'k_proj':8", .prompt = 70, AS_LLAMA},
    {"numerics/scores-high", "every attention score is over 100", SCORES(12, 12), .prompt = 70, AS_LLAMA},
    {"numerics/scores-low", "every attention score is under -100", SCORES(12, -12), .prompt = 70, AS_LLAMA},
    {"numerics/scores-huge", "attention scores pass 100,000, of either sign",
     .gains = "'q_proj':300,'k_proj':300", .prompt = 20, AS_LLAMA},
    {"numerics/logits-negative", "every logit is negative", .offsets = "'lm_head':-20", AS_LLAMA},
    {"numerics/logits-low", "every logit is under -200", .gains = "'lm_head':20", .offsets = "'lm_head':-600",
     AS_LLAMA},
    {"numerics/logits-very-low", "every logit is under -100,000", .gains = "'lm_head':1e4",
     .offsets = "'lm_head':-3e5", AS_LLAMA},
    {"numerics/logits-wide", "logits reach several hundred, of either sign", .gains = "'lm_head':60",
     AS_LLAMA},
    {"numerics/logits-huge", "logits pass 100,000, of either sign", .gains = "'lm_head':5e4", AS_LLAMA},
    {"numerics/logits-close", "all logits lie within 0.0001 of zero", .gains = "'lm_head':1e-5", AS_LLAMA},
    {"numerics/gates-wide", "the FFN's gates reach several hundred, of either sign",
     .gains = "'gate_proj':100,'down_proj':0.01", AS_LLAMA},
    {"numerics/neurons-huge", "the FFN's neurons pass 100,000",
     .gains = "'gate_proj':300,'up_proj':1000,'down_proj':2e-6", AS_LLAMA},
    {"numerics/values-huge", "the attention's values pass 100,000", .gains = "'v_proj':1e5,'o_proj':1e-5",
     AS_LLAMA},
    {"numerics/keys-huge", "the keys pass 100,000, and the queries are as small",
     .gains = "'k_proj':1e5,'q_proj':1e-5", AS_LLAMA},
    {"numerics/stream-small", "the stream's mean square is below the norms' epsilon", STREAM(0.002),
     AS_LLAMA},
    {"numerics/stream-large", "the stream's squares are past the range of f16", STREAM(1000), AS_LLAMA},
    {"numerics/stream-huge", "the stream is past the range of f16", STREAM(2e5), AS_LLAMA},
    {"numerics/massive-channel", "one channel of one token is thousands of times the rest",
     .features = TINY_MASSIVE, AS_LLAMA},
    {"numerics/norms-large", "the norms' weights are near -300",
     .gains = "'layernorm':-300,'q_proj':0.004,"
              "'k_proj':0.004,'v_proj':0.004,'gate_proj':0.004,'up_proj':0.004",
     AS_LLAMA},
    {"numerics/zeros", "one token's embedding is zero, and so are 32 neurons in a row",
     .features = TINY_ZEROS, .arch = "'intermediate_size':96", AS_LLAMA},
    {"numerics/rope-base", "the RoPE base is 5,000,000, and the prompt has 400 tokens",
     .arch = "'rope_theta':5e6,'num_attention_heads':1,'num_kv_heads':1,'head_dim':32", .gains = "'q_proj':2",
     .prompt = 400, AS_LLAMA},
    {"numerics/rope-base-fraction", "the RoPE base is 2.5", .arch = "'rope_theta':2.5", AS_LLAMA},
    {"numerics/repeated-token", "the prompt says two tokens over and over", AS_LLAMA,
     .request = "'tokens':[7,7,7,7,7,7,7,7,9,9,9,9,7,7,7,7,7,7,7,7,9,9,9,9,7,7,7,7,7,7,7,7,7,7]"},
    {"numerics/special-tokens", "the prompt holds the ids that usually mean padding, start and end", AS_LLAMA,
     .request = "'tokens':[0,1,2,9,2,1,0,0,2]"},
};

/* A runtime may round activations to integers for quantised weights alone. */
#define QUANTISED(dtype)                                                                                     \
    {"numerics/quantised-zeros",     "quantised matrices meet a token and 32 neurons that are zero",         \
     .features = TINY_ZEROS,         .arch = "'intermediate_size':96",                                       \
     .dtypes = "'proj':'" dtype "'", .twin = "product/" dtype "/layers"},                                    \
    {                                                                                                        \
        "numerics/quantised-massive", "quantised matrices meet a massive channel, and neurons past 100,000", \
            .features = TINY_MASSIVE, .arch = "'intermediate_size':96", .dtypes = "'proj':'" dtype "'",      \
            .gains = "'gate_proj':300,'up_proj':1000,'down_proj':0.01", .twin = "product/" dtype "/layers"   \
    }

static const tiny_case p64_rows[] = {QUANTISED("q8_0")};

static const tiny_case cmf_rows[] = {
    QUANTISED("q8_row"),
    {"numerics/epsilon", "the epsilon is 1e-6, near the stream's mean square", .arch = "'rms_norm_eps':1e-6",
     STREAM(0.001), AS_LLAMA},
    {"numerics/head-norms-small", "the mean squares of q and k are below the norms' epsilon",
     CMF_RUNTIME_DISPATCH, TINY_HEAD_NORMS, .gains = "'q_proj':0.002,'k_proj':0.002,'_norm':1.5",
     .twin = "feature/head-norms"},
    {"numerics/biases-large", "the keys' biases reach 400", CMF_RUNTIME_DISPATCH, TINY_BIASES,
     .gains = "'k_proj.bias':400", .twin = "feature/biases"},
    {"numerics/output-gate-wide", "the output gates reach several hundred, of either sign",
     CMF_RUNTIME_DISPATCH, TINY_OUTPUT_GATE | TINY_HEAD_NORMS, .arch = "'norm_style':'gemma'",
     .gains = "'q_proj':100", .twin = "feature/output-gate"},
    {"numerics/router-high", "every router logit is over 100", CMF_RUNTIME_MOE_TOP_K, TINY_HEAD_NORMS,
     .arch = TINY_MOE(6, 2, 12), .offsets = "'mlp.gate.':200", .twin = "feature/experts"},
    {"numerics/router-low", "every router logit is under -100", CMF_RUNTIME_MOE_TOP_K, TINY_HEAD_NORMS,
     .arch = TINY_MOE(6, 2, 12), .offsets = "'mlp.gate.':-200", .twin = "feature/experts"},
    {"numerics/router-masked-low", "under a mask, every router logit is under -100", CMF_RUNTIME_MASK_EXPERTS,
     TINY_HEAD_NORMS | TINY_MASK_EXPERTS, .arch = TINY_MOE(10, 3, 12), .offsets = "'mlp.gate.':-200",
     .request = TINY_TASK, .twin = "feature/mask-experts"},
    {"numerics/shared-gate-wide", "the shared expert's gate reaches several hundred, of either sign",
     CMF_RUNTIME_MOE_SHARED, TINY_BIASES | TINY_SHARED_GATE, .arch = TINY_SHARED_EXPERT,
     .gains = "'shared_expert_gate':100", .twin = "feature/shared-expert"},
};

static const tiny_case cmf_extensions[] = {
    {"numerics/soft-caps", "scores, gates and logits of several hundred meet GELU and the soft caps",
     CMF_RUNTIME_EXTENSIONS, TINY_FOUR_NORMS,
     .arch =
         TINY_GEMMA_BLOCK "'attn_logit_softcapping':2.0,'final_logit_softcapping':2.0,'sliding_window':13",
     .gains = "'q_proj':10,'k_proj':10,'gate_proj':100,'lm_head':60", .op = &cf_operation_forward},
    {"numerics/window-scores-low", "in a window, every attention score is under -100", CMF_RUNTIME_EXTENSIONS,
     TINY_BIASES, .arch = TINY_WINDOW(5) ",'rope_theta':1e8",
     .offsets = "'q_proj.weight':12,'k_proj.weight':-12", .prompt = 70},
    {"numerics/head-gates-wide", "the softplus gates reach several hundred, of either sign",
     CMF_RUNTIME_EXTENSIONS, TINY_HEAD_GATE | TINY_HEAD_NORMS, .gains = "'g_proj':100,'o_proj':0.02"},
    {"numerics/linear-gates-wide", "GatedDeltaNet's gates reach several hundred, of either sign",
     CMF_RUNTIME_LINEAR_ATTENTION, TINY_OUTPUT_GATE | TINY_HEAD_NORMS,
     .arch = TINY_DELTA_NET ",'layer_types':['LinearAttention','FullAttention']",
     .gains = "'A_log':4,'in_proj_a':100,'in_proj_b':100,'in_proj_z':100,'out_proj':0.02", .prompt = 70},
};

void cf_family_model_numerics(cf_suite *suite)
{
    static const char about[] = "Activations, scores and logits as large and as small as real models have.";

    TINY_ADD_RUNS(suite, CF_P64, both_formats, "numerics", about, false);
    TINY_ADD_RUNS(suite, CF_P64, p64_rows, "numerics", about, false);
    TINY_ADD_RUNS(suite, CF_CMF, both_formats, "numerics", about, false);
    TINY_ADD_RUNS(suite, CF_CMF, cmf_rows, "numerics", about, false);
    TINY_ADD_RUNS(suite, CF_CMF, cmf_extensions, "extended-numerics",
                  "Large values in maths that the normative text lacks.", true);
}
