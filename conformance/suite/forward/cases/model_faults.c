/* Models that cannot run, in files that open. Any answer will do but a crash or a hang: a runtime must not
 * index one thing by the size of another without comparing them. */
#include "conformance/suite/forward/tiny/tiny.h"

#include "base/text.h"

#define LAYER "model.layers.1."
#define EXPERTS TINY_HEAD_NORMS, .arch = TINY_MOE(6, 2, 12)
#define BLEND                                                                                                \
    .op = &cf_operation_blend, .request = "'skills':[{'id':'prose','weight':0.5},{'id':'code','weight':0.5}" \
                                          "]"

#define MASKED .features = TINY_MASK_NEURONS | TINY_MASK_HEADS, .request = TINY_TASK
#define ZEROS "'AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=='"
#define ROUTED(layer, mean, basis)                                                                           \
    .op = &cf_operation_route,                                                                               \
    .header = "'skills':[{'id':'a','layers':[],'selection':{'metric':'mse','rank':1,'phi_layer':" layer      \
              ",'mean':" mean ",'basis':" basis "}}]"

/* Each is left out, and cut to half its rows and half its columns. */
static const tiny_case llama_tensors[] = {
    {"embedding", .tensor = "model.embed_tokens.weight"},
    {"head", .tensor = "lm_head.weight"},
    {"final-norm", .tensor = "model.norm.weight"},
    {"attention-norm", .tensor = LAYER "input_layernorm.weight"},
    {"ffn-norm", .tensor = LAYER "post_attention_layernorm.weight"},
    {"q", .tensor = LAYER "self_attn.q_proj.weight"},
    {"k", .tensor = LAYER "self_attn.k_proj.weight"},
    {"v", .tensor = LAYER "self_attn.v_proj.weight"},
    {"o", .tensor = LAYER "self_attn.o_proj.weight"},
    {"gate", .tensor = LAYER "mlp.gate_proj.weight"},
    {"up", .tensor = LAYER "mlp.up_proj.weight"},
    {"down", .tensor = LAYER "mlp.down_proj.weight"},
};

static const tiny_case cmf_tensors[] = {
    {"bias", .features = TINY_BIASES, .tensor = LAYER "self_attn.k_proj.bias"},
    {"head-norm", .features = TINY_HEAD_NORMS, .tensor = LAYER "self_attn.k_norm.weight"},
    {"router", .features = EXPERTS, .tensor = LAYER "mlp.gate.weight"},
    {"expert-up", .features = EXPERTS, .tensor = LAYER "mlp.experts.3.up_proj.weight"},
    {"expert-down", .features = EXPERTS, .tensor = LAYER "mlp.experts.5.down_proj.weight"},
    {"shared-expert", .features = TINY_BIASES | TINY_SHARED_GATE, .arch = TINY_SHARED_EXPERT,
     .tensor = LAYER "mlp.shared_expert.up_proj.weight"},
    {"skill", .features = TINY_SKILLS, .tensor = "skill.code." LAYER "mlp.up_proj.weight",
     .request = "'skill':'code'"},
    {"blended-skill", .features = TINY_SKILLS, .tensor = "skill.code." LAYER "mlp.up_proj.weight", BLEND},
    {"draft-projection", .arch = TINY_MTP, .tensor = "model.mtp.eh_proj.weight", .op = &cf_operation_mtp},
    {"convolution", .features = TINY_OUTPUT_GATE | TINY_HEAD_NORMS,
     .arch = TINY_DELTA_NET ",'layer_types':['LinearAttention','FullAttention']",
     .tensor = "model.layers.0.linear_attn.conv1d.weight"},
};

static const tiny_case llama_settings[] = {
    {"wider-stream", .stated = "'hidden_size':64"},
    {"larger-vocab", .stated = "'vocab_size':96", .request = "'tokens':[5,95]"},
    {"more-heads", .stated = "'num_attention_heads':64"},
    {"odd-heads", .stated = "'num_attention_heads':5"},
    {"no-heads", .stated = "'num_attention_heads':0"},
    {"more-kv-heads", .stated = "'num_kv_heads':8"},
    {"odd-kv-heads", .stated = "'num_kv_heads':3"},
    {"indivisible-heads", .arch = "'num_kv_heads':3"},
    {"surplus-kv-heads", .arch = "'num_kv_heads':8"},
    {"no-kv-heads", .stated = "'num_kv_heads':0"},
    {"odd-head-width", .arch = "'num_attention_heads':32,'num_kv_heads':32,'head_dim':1"},
    {"no-rope-base", .stated = "'rope_theta':0.0"},
};

static const tiny_case cmf_settings[] = {
    {"wider-heads", .stated = "'head_dim':16"},
    {"no-head-width", .stated = "'head_dim':0"},
    {"more-layers", .stated = "'num_layers':3"},
    {"fewer-layer-types", .stated = "'layer_types':['FullAttention']"},
    {"no-window", .stated = "'layer_types':['SlidingAttention','FullAttention']"},
    {"empty-window", .stated = TINY_WINDOW(0)},
    {"empty-pattern", .stated = "'sliding_window':3,'sliding_window_pattern':0"},
    {"no-linear-sizes", .stated = "'layer_types':['LinearAttention','FullAttention']"},
    {"wider-rotation", .stated = "'partial_rotary_factor':2.0"},
    {"fewer-rope-factors", .stated = "'rope_freq_factors':[1.0]"},
    {"fewer-head-counts", .stated = "'attention_heads_per_layer':[4]"},
    {"short-context", .stated = "'max_position_embeddings':4"},
    {"no-experts-chosen", .features = EXPERTS, .stated = TINY_MOE(6, 0, 12)},
    {"more-chosen-than-experts", .features = EXPERTS, .stated = TINY_MOE(6, 9, 12)},
    {"fewer-experts-stated", .features = EXPERTS, .stated = TINY_MOE(2, 2, 12)},
    {"wider-experts-stated", .features = EXPERTS, .stated = TINY_MOE(6, 2, 24)},
    {"short-mask", MASKED, .stated = "'intermediate_size':4000"},
    {"narrow-mask", MASKED, .stated = "'intermediate_size':8"},
    {"short-expert-mask", .features = TINY_MASK_EXPERTS | EXPERTS, .stated = TINY_MOE(600, 2, 12),
     .request = TINY_TASK},
    {"short-mean", ROUTED("1", "'AAA='", ZEROS)},
    {"short-basis", ROUTED("1", ZEROS, "'AAA='")},
    {"late-phi-layer", ROUTED("9", ZEROS, ZEROS)},
    {"experts-unstated", .features = EXPERTS, .stated = "'moe':null"},
};

static void add(cf_suite *suite, cf_format format, tiny_case row, const char *name, const char *description)
{
    const char *const prefix = cf_format_names[format];
    tiny_case *const kept = CF_COPY(suite->scope, &row);

    kept->id = cf_sprintf(suite->scope, "%s/unrunnable/%s", prefix, name);
    kept->description = description;
    kept->clause = row.fault == TINY_DROP ? MODEL_TENSOR_ABSENT
                   : row.fault            ? MODEL_TENSOR_SHAPE
                                          : MODEL_SETTING;
    kept->expect = CF_EXPECT_EITHER;
    tiny_add_cases(suite,
                   (tiny_profile){cf_sprintf(suite->scope, "%s.unrunnable", prefix),
                                  "Being asked to run a model whose tensors and settings do not fit.", false},
                   kept, 1);
}

static void add_tensors(cf_suite *suite, cf_format format, const tiny_case *rows, size_t count)
{
    static const struct {
        tiny_fault fault;
        const char *name, *phrase;
    } faults[] = {{TINY_DROP, "absent", "is absent"},
                  {TINY_HALVE_ROWS, "half", "has half its first dimension"},
                  {TINY_HALVE_COLUMNS, "half-columns", "has half its columns"}};

    for (const tiny_case *row = rows; row < rows + count; row++) {
        const bool is_matrix =
            !strstr(row->tensor, "norm") && !strstr(row->tensor, "bias") && !strstr(row->tensor, "conv1d");

        for (size_t i = 0; i < CF_COUNT(faults) - !is_matrix; i++) {
            tiny_case faulty = *row;

            faulty.fault = faults[i].fault;
            add(suite, format, faulty, cf_sprintf(suite->scope, "%s/%s", row->id, faults[i].name),
                cf_sprintf(suite->scope, "%s %s", row->tensor, faults[i].phrase));
        }
    }
}

static void add_settings(cf_suite *suite, cf_format format, const tiny_case *rows, size_t count)
{
    for (const tiny_case *row = rows; row < rows + count; row++)
        add(suite, format, *row, row->id,
            cf_sprintf(suite->scope, "the settings do not fit the model: %s",
                       cf_replace_all(suite->scope, row->id, "-", " ")));
}

void cf_family_model_faults(cf_suite *suite)
{
    add_tensors(suite, CF_P64, llama_tensors, CF_COUNT(llama_tensors));
    add_tensors(suite, CF_CMF, llama_tensors, CF_COUNT(llama_tensors));
    add_tensors(suite, CF_CMF, cmf_tensors, CF_COUNT(cmf_tensors));
    add_settings(suite, CF_P64, llama_settings, CF_COUNT(llama_settings));
    add_settings(suite, CF_CMF, llama_settings, CF_COUNT(llama_settings));
    add_settings(suite, CF_CMF, cmf_settings, CF_COUNT(cmf_settings));
}
