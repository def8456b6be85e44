/* Settings as a transformers config.json spells them. Much of the maths is implied by its model_type. */
#include "reference/model/fields.h"

#include "base/json_literal.h"

#include <math.h>

enum {
    MAX_LAYERS = 1 << 16,
    MAX_HEAD_DIM = 1 << 16
}; /* arrays are sized by these before any shape is seen */

enum {
    PLUS_ONE_NORMS = 1 << 0,
    SCALED_EMBEDDING = 1 << 1,
    WINDOW_EVERYWHERE = 1 << 2,
    HYBRID = 1 << 3, /* linear attention, but for every full_attention_interval-th layer */
    SIGMOID_ROUTER = 1 << 4,
};

typedef struct {
    const char *type;
    unsigned traits;
    const char *defaults; /* what transformers takes for an absent key */
} family;

#define GEMMA "'tie_word_embeddings':true,'head_dim':256,'hidden_activation':'gelu_pytorch_tanh'"
#define QWEN_WINDOW "'use_sliding_window':false,'sliding_window':4096,'max_window_layers':28"
#define QWEN_HYBRID "'head_dim':256,'partial_rotary_factor':0.25,'norm_topk_prob':true"

static const family families[] = {
    {"llama", 0, ""},
    {"mistral", WINDOW_EVERYWHERE, "'sliding_window':4096"},
    {"mixtral", WINDOW_EVERYWHERE, "'norm_topk_prob':true,'rope_theta':1e6,'rms_norm_eps':1e-5"},
    {"phi3", WINDOW_EVERYWHERE, "'rms_norm_eps':1e-5"},
    {"qwen2", 0, QWEN_WINDOW},
    {"qwen2_moe", 0, QWEN_WINDOW},
    {"qwen3", 0, QWEN_WINDOW ",'head_dim':128"},
    {"qwen3_moe", WINDOW_EVERYWHERE, QWEN_WINDOW},
    {"qwen3_next", PLUS_ONE_NORMS | HYBRID, QWEN_HYBRID},
    {"qwen3_5_text", PLUS_ONE_NORMS | HYBRID, QWEN_HYBRID},
    {"qwen3_5_moe_text", PLUS_ONE_NORMS | HYBRID, QWEN_HYBRID},
    {"gemma", PLUS_ONE_NORMS | SCALED_EMBEDDING, GEMMA},
    {"gemma2", PLUS_ONE_NORMS | SCALED_EMBEDDING,
     GEMMA ",'query_pre_attn_scalar':256,'sliding_window':4096,'sliding_window_pattern':2,"
           "'attn_logit_softcapping':50,'final_logit_softcapping':30"},
    {"gemma3_text", PLUS_ONE_NORMS | SCALED_EMBEDDING,
     GEMMA ",'query_pre_attn_scalar':256,'sliding_window':4096,'sliding_window_pattern':6,'rope_theta':1e6,"
           "'rope_local_base_freq':1e4,'num_attention_heads':8,'num_key_value_heads':4,'vocab_size':262208"},
    {"laguna", SIGMOID_ROUTER, "'head_dim':128,'sliding_window':512,'norm_topk_prob':true"},
};

static const char *const layer_names[] = {"full_attention", "sliding_attention", "linear_attention"};

static const cf_foreign_key foreign_keys[] = {
    {"mlp_bias", "biases in the FFN", 0},
    {"rope_interleaved", "interleaved RoPE", 0},
    {"use_bidirectional_attention", "attention that is not causal", 0},
    {"moe_router_logit_softcapping", "a cap on the router's logits", 0},
    {"moe_apply_router_weight_on_input", "routing weights on the experts' input", 0},
    {"quantization_config", "a checkpoint that is quantised already", 0},
    {0},
};

/* A config.json is in neither format, so its faults are not checks that a case could show. */
static bool holds(cf_report *report, cf_clause_id clause, bool truth, const char *complaint)
{
    if (!truth)
        cf_raise(report, clause, cf_at(CF_NOWHERE, NULL), "%s", complaint);
    return truth;
}

static const family *family_of(cf_report *report, const char *type)
{
    for (const family *f = families; f < families + CF_COUNT(families); f++)
        if (strcmp(f->type, type) == 0)
            return f;
    cf_raise(report, MODEL_UNSUPPORTED, cf_at(CF_NOWHERE, "model_type"),
             "model_type names the family %.80s, which is unsupported", type);
    return families;
}

/* A key that is there but null switches its feature off, and so takes no default. */
static const cJSON *with_defaults(cf_scope *scope, const cJSON *config, const family *f)
{
    const cJSON *const defaults = cf_json_put_literal(scope, cf_json_new_object(scope), f->defaults);
    cJSON *const merged = cf_json_copy(scope, config);

    for (const cJSON *item = defaults->child; item; item = item->next)
        if (!cJSON_GetObjectItemCaseSensitive(config, item->string))
            cf_json_put_copy(merged, item->string, item);
    return merged;
}

/* Layers before `first` are full, and so is each interval-th. */
static void schedule(cf_scope *scope, cf_settings *s, cf_layer_kind kind, uint64_t first, uint64_t interval)
{
    cf_layer_kind *const kinds = CF_NEW(scope, cf_layer_kind, s->layers);

    for (uint64_t i = first; i < s->layers; i++)
        kinds[i] = interval && (i + 1) % interval == 0 ? CF_FULL_ATTENTION : kind;
    s->layer_kinds = kinds;
}

static void read_layer_kinds(cf_scope *scope, cf_report *report, cf_settings *s, const cJSON *config,
                             unsigned traits)
{
    const cJSON *const uses_window = cf_json_get(config, "use_sliding_window");

    if (cJSON_IsFalse(uses_window))
        s->window = 0;
    if (cf_json_get(config, "layer_types")) {
        cf_layer_kinds_read(scope, report, s, config, layer_names);
        s->window_pattern = 0;
    } else if (traits & HYBRID) {
        schedule(scope, s, CF_LINEAR_ATTENTION, 0, cf_json_uint(config, "full_attention_interval", 4));
    } else if (s->window && traits & WINDOW_EVERYWHERE) {
        schedule(scope, s, CF_SLIDING_ATTENTION, 0, 0);
    } else if (s->window && uses_window) {
        holds(report, MODEL_UNSUPPORTED, s->moe.experts == 0,
              "use_sliding_window without layer_types is unsupported in a mixture of experts");
        schedule(scope, s, CF_SLIDING_ATTENTION, cf_json_uint(config, "max_window_layers", 0), 0);
    }
}

/* Llama 3 slows the long waves by `factor`, leaves the short ones, and blends those in between. */
static cf_numbers llama3_divisors(cf_scope *scope, const cf_settings *s, const cJSON *rope, double factor,
                                  double positions)
{
    const double low = cf_json_number(rope, "low_freq_factor", 1),
                 high = cf_json_number(rope, "high_freq_factor", 4);
    const size_t pairs = cf_rotary_dims(s->head_dim, s->rope.fraction) / 2;
    double *const divisors = CF_NEW(scope, double, pairs);

    for (size_t j = 0; j < pairs; j++) {
        const double turns = positions * pow(s->rope.theta, -(double)j / (double)pairs) / (2 * M_PI);
        const double kept = turns <= low ? 0 : turns >= high ? 1 : (turns - low) / (high - low);

        divisors[j] = 1 / ((1 - kept) / factor + kept);
    }
    return (cf_numbers){divisors, pairs};
}

static double yarn_amplitude(double factor, double strength)
{
    return factor <= 1 ? 1 : 1 + 0.1 * strength * log(factor);
}

static void read_yarn(cf_report *report, cf_settings *s, const cJSON *rope, double factor, uint64_t positions)
{
    const double above = cf_json_number(rope, "mscale", 0), below = cf_json_number(rope, "mscale_all_dim", 0);
    const double amplitude = above && below ? yarn_amplitude(factor, above) / yarn_amplitude(factor, below)
                                            : yarn_amplitude(factor, 1);

    s->yarn.factor = factor;
    s->yarn.original_positions = positions;
    s->yarn.beta_fast = cf_json_number(rope, "beta_fast", s->yarn.beta_fast);
    s->yarn.beta_slow = cf_json_number(rope, "beta_slow", s->yarn.beta_slow);
    s->yarn.amplitude = cf_json_number(rope, "attention_factor", amplitude);
    holds(report, MODEL_UNSUPPORTED, !cJSON_IsFalse(cf_json_get(rope, "truncate")),
          "YaRN with truncate set to false is unsupported");
}

static const char *rope_type(const cJSON *rope)
{
    const char *const type = cf_json_text(rope, cf_json_get(rope, "rope_type") ? "rope_type" : "type");

    return type ? type : "default";
}

static void read_scaling(cf_scope *scope, cf_report *report, cf_settings *s, const cJSON *rope)
{
    const char *const type = rope_type(rope);
    const uint64_t positions = cf_json_uint(rope, "original_max_position_embeddings", s->max_positions);
    const double factor = cf_json_number(rope, "factor", 0);

    if (strcmp(type, "default") == 0)
        return;
    if (strcmp(type, "linear") == 0) {
        s->rope.position_scale = factor;
    } else if (strcmp(type, "llama3") == 0) {
        s->rope.divisors = llama3_divisors(scope, s, rope, factor, (double)positions);
    } else if (strcmp(type, "yarn") == 0) {
        read_yarn(report, s, rope, factor, positions);
    } else {
        cf_raise(report, MODEL_UNSUPPORTED, cf_at(CF_NOWHERE, "rope_type"),
                 "rope_type names the scaling %.80s, which is unsupported", type);
        return;
    }
    holds(report, MODEL_SETTING, factor > 0 && isfinite(factor), "the RoPE scaling has no positive factor");
}

/* Older files have rope_theta and rope_scaling; newer ones rope_parameters, perhaps for each layer type. */
static void read_rope(cf_scope *scope, cf_report *report, cf_settings *s, const cJSON *config)
{
    const cJSON *const all =
        cf_json_get(config, cf_json_get(config, "rope_scaling") ? "rope_scaling" : "rope_parameters");
    const cJSON *const local = cf_json_get(all, "sliding_attention");
    const cJSON *const global = cf_json_get(all, "full_attention") ? cf_json_get(all, "full_attention") : all;
    cf_settings windowed = *s;

    cf_fields_read(scope, report, s, global, CF_CONFIG_KEYS);
    if (local) {
        cf_fields_read(scope, report, &windowed, local, CF_CONFIG_KEYS);
        s->rope.local_theta = windowed.rope.theta;
        s->rope.local_fraction = windowed.rope.fraction == s->rope.fraction ? 0 : windowed.rope.fraction;
        holds(report, MODEL_UNSUPPORTED, strcmp(rope_type(local), "default") == 0,
              "a rope_type other than default is unsupported in sliding layers");
    }
    if (holds(report, MODEL_SETTING, s->head_dim <= MAX_HEAD_DIM, "head_dim is more than 65536"))
        read_scaling(scope, report, s, global);
}

cf_settings cf_settings_from_config(cf_scope *scope, cf_report *report, const cJSON *config)
{
    cf_settings s = cf_settings_default();

    if (cf_json_get(config, "text_config")) { /* a multimodal model, of which only the text part is read */
        cf_refuse_foreign_keys(report, config, foreign_keys);
        s.ties_embeddings = cJSON_IsTrue(cf_json_get(config, "tie_word_embeddings"));
        config = cf_json_get(config, "text_config");
    }
    if (!holds(report, MODEL_SETTING, cJSON_IsObject(config), "the configuration is not a JSON object"))
        return s;

    const char *const type = cf_json_text(config, "model_type");
    const family *const f = family_of(report, type ? type : s.name);
    config = with_defaults(scope, config, f);
    cf_fields_read(scope, report, &s, config, CF_CONFIG_KEYS);
    cf_refuse_foreign_keys(report, config, foreign_keys);
    if (!s.hidden || !s.heads || !s.vocab || !s.layers || s.layers > MAX_LAYERS) {
        holds(report, MODEL_SETTING, false,
              "the configuration needs hidden_size, num_attention_heads, vocab_size and num_hidden_layers "
              "(at most 65536)");
        return s;
    }

    s.name = f->type;
    s.kv_heads = s.kv_heads ? s.kv_heads : s.heads;
    s.head_dim = s.head_dim ? s.head_dim : s.hidden / s.heads;
    s.intermediate = s.intermediate ? s.intermediate : s.moe.intermediate;
    s.moe.intermediate = s.moe.intermediate || !s.moe.experts ? s.moe.intermediate : s.intermediate;
    s.norm_style = f->traits & PLUS_ONE_NORMS ? CF_NORM_PLUS_ONE : CF_NORM_PLAIN;
    s.embed_multiplier = f->traits & SCALED_EMBEDDING ? sqrt((double)s.hidden) : 1;
    s.moe.uses_sigmoid = f->traits & SIGMOID_ROUTER;
    read_layer_kinds(scope, report, &s, config, f->traits);
    read_rope(scope, report, &s, config);
    return s;
}
