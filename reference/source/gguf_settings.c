#include "reference/source/gguf_settings.h"

#include "base/limits.h"
#include "base/text.h"
#include "reference/model/names.h"
#include "reference/source/extents.h"

#include <math.h>

/* What llama.cpp takes from the architecture's name, so that no file states it. */
typedef struct {
    const char *architecture, *model_type;
    uint32_t p64_architecture;
    bool is_gemma, is_hybrid, keeps_router_weights;
    uint32_t window_pattern;
    uint32_t odd_model_layers; /* the one size of the family that scales its queries by hidden / heads */
} family;

static const family families[] = {
    {"llama", "llama", .p64_architecture = 1},
    {"qwen2", "qwen2", .p64_architecture = 6},
    {"qwen3", "qwen3", .p64_architecture = 6},
    {"qwen2moe", "qwen2_moe", .p64_architecture = 6, .keeps_router_weights = true},
    {"qwen3moe", "qwen3_moe", .p64_architecture = 6},
    {"qwen3next", "qwen3_next", .p64_architecture = P64_OTHER_ARCHITECTURE, .is_hybrid = true},
    {"qwen35", "qwen3_5_text", .p64_architecture = P64_OTHER_ARCHITECTURE, .is_hybrid = true},
    {"qwen35moe", "qwen3_5_moe_text", .p64_architecture = 10, .is_hybrid = true},
    {"gemma", "gemma", .p64_architecture = 2, .is_gemma = true},
    {"gemma2", "gemma2", .p64_architecture = 3, .is_gemma = true, .window_pattern = 2,
     .odd_model_layers = 46},
    {"gemma3", "gemma3_text", .p64_architecture = 4, .is_gemma = true, .window_pattern = 6,
     .odd_model_layers = 62},
};

bool gguf_permutes_heads(const char *model_type)
{
    static const char *const types[] = {"llama", "mistral", "ministral", "mixtral", "smollm3", "granite"};

    for (size_t i = 0; i < CF_COUNT(types); i++)
        if (strcmp(model_type, types[i]) == 0)
            return true;
    return false;
}

uint32_t p64_architecture_of(const char *model_type)
{
    for (size_t i = 0; i < CF_COUNT(families); i++)
        if (strcmp(model_type, families[i].model_type) == 0)
            return families[i].p64_architecture;
    return P64_OTHER_ARCHITECTURE;
}

/* Remembers which of the architecture's keys were read, so that no other goes unnoticed. */
typedef struct {
    cf_scope *scope;
    const gguf_file *file;
    const char *architecture;
    bool *was_read;
} metadata;

static const char *key(const metadata *m, const char *suffix)
{
    const char *const name = cf_sprintf(m->scope, "%s.%s", m->architecture, suffix);
    const gguf_value *const value = gguf_find(m->file, name);

    if (value)
        m->was_read[value - m->file->values] = true;
    return name;
}

static uint64_t count(const metadata *m, const char *suffix, uint64_t fallback)
{
    return gguf_uint(m->file, key(m, suffix), (uint32_t)fallback);
}

static double number(const metadata *m, const char *suffix, double fallback)
{
    const double value = gguf_number(m->file, key(m, suffix), fallback);

    if (!isfinite(value) || value < 0)
        cf_refuse(m->file->path, "%s is %g", key(m, suffix), value);
    return value;
}

static _Noreturn void unsupported(const metadata *m, const char *what)
{
    cf_fail(CF_UNSUPPORTED, "%s: %s may change the model's maths in a way that we do not implement",
            m->file->path, what);
}

static void read_sizes(const metadata *m, cf_settings *s)
{
    const cf_tensor *const embedding = cf_tensors_find(&m->file->tensors, "token_embd.weight");
    const uint64_t layers = count(m, "block_count", 0), stated_vocab = count(m, "vocab_size", 0);

    cf_limit(layers, CF_MAX_RECORDS, "layers");
    s->layers = layers;
    s->hidden = count(m, "embedding_length", embedding ? embedding->payload.cols : 0);
    s->vocab = embedding ? embedding->payload.rows : stated_vocab;
    s->ties_embeddings = !cf_tensors_find(&m->file->tensors, "output.weight");
    s->rope.theta = number(m, "rope.freq_base", 10000);
    s->heads = count(m, "attention.head_count", 0);
    s->kv_heads = count(m, "attention.head_count_kv", s->heads);
    s->head_dim = count(m, "attention.key_length", s->heads ? s->hidden / s->heads : 0);
    s->intermediate = count(m, "feed_forward_length", 0);
    s->max_positions = count(m, "context_length", 0);
    s->rms_eps = number(m, "attention.layer_norm_rms_epsilon", s->rms_eps);
}

static cf_numbers read_divisors(const metadata *m, const cf_tensor *tensor)
{
    const uint64_t length = cf_tensor_elements(tensor);

    cf_limit(length, CF_MAX_RECORDS, "RoPE frequencies");
    cf_payload_require_decodable(&tensor->payload, tensor->name);

    double *const divisors = CF_NEW(m->scope, double, length);
    for (uint64_t i = 0; i < length; i++) {
        float divisor;

        tensor->payload.dtype->decode(&divisor, &tensor->payload, i, 1);
        divisors[i] = divisor;
    }
    return (cf_numbers){divisors, length};
}

static void read_rope(const metadata *m, cf_settings *s)
{
    const cf_tensor *const divisors = cf_tensors_find(&m->file->tensors, CF_ROPE_DIVISORS_NAME);
    const char *const kind = gguf_text(m->scope, m->file, key(m, "rope.scaling.type"));
    const double factor = number(m, "rope.scaling.factor", number(m, "rope.scale_linear", 0));
    const uint64_t original = count(m, "rope.scaling.original_context_length", s->max_positions);
    const uint64_t rotated = count(m, "rope.dimension_count", s->head_dim);

    if (rotated != s->head_dim && s->head_dim > 0)
        s->rope.fraction = (double)rotated / (double)s->head_dim;
    if (divisors)
        s->rope.divisors = read_divisors(m, divisors);
    if (factor == 0 || (kind && strcmp(kind, "none") == 0))
        return;
    if (!kind || strcmp(kind, "linear") == 0) {
        s->rope.position_scale = factor;
    } else if (strcmp(kind, "yarn") == 0) {
        s->yarn.factor = factor;
        s->yarn.original_positions = original;
        s->yarn.beta_fast = number(m, "rope.scaling.yarn_beta_fast", 32);
        s->yarn.beta_slow = number(m, "rope.scaling.yarn_beta_slow", 1);
        s->yarn.amplitude = (0.1 * log(fmax(factor, 1)) + 1) * number(m, "rope.scaling.attn_factor", 1);
    } else {
        unsupported(m, cf_sprintf(m->scope, "RoPE scaling of type %s", kind));
    }
}

static void read_experts(const metadata *m, const family *kind, cf_settings *s)
{
    s->moe.experts = count(m, "expert_count", 0);
    s->moe.top_k = count(m, "expert_used_count", 0);
    s->moe.intermediate = count(m, "expert_feed_forward_length", s->moe.experts ? s->intermediate : 0);
    s->moe.shared_intermediate = count(m, "expert_shared_feed_forward_length", 0);
    s->moe.renormalises = s->moe.experts > 0 && !kind->keeps_router_weights;
    if (s->intermediate == 0)
        s->intermediate = s->moe.intermediate;
}

static void read_gemma(const metadata *m, const family *kind, cf_settings *s)
{
    s->norm_style = CF_NORM_PLUS_ONE;
    s->activation = CF_GELU_TANH;
    s->embed_multiplier = sqrt((double)s->hidden);
    s->score_cap = number(m, "attn_logit_softcapping", 0);
    s->logit_cap = number(m, "final_logit_softcapping", 0);
    if (kind->window_pattern == 0)
        return;
    s->window = count(m, "attention.sliding_window", 4096);
    s->window_pattern = kind->window_pattern;
    s->rope.local_theta = number(m, "rope.freq_base_swa", kind->window_pattern == 6 ? 10000 : 0);
    if (s->layers == kind->odd_model_layers)
        s->query_scalar = (double)s->hidden / (double)s->heads;
}

/* Mistral's, which goes by the name llama. */
static void read_window(const metadata *m, cf_settings *s)
{
    cf_layer_kind *const kinds = CF_NEW(m->scope, cf_layer_kind, s->layers);

    s->window = count(m, "attention.sliding_window", 0);
    for (uint64_t i = 0; i < s->layers && s->window > 0; i++)
        kinds[i] = CF_SLIDING_ATTENTION;
    s->layer_kinds = kinds;
}

static void read_hybrid(const metadata *m, cf_settings *s)
{
    cf_layer_kind *const kinds = CF_NEW(m->scope, cf_layer_kind, s->layers);

    for (uint64_t i = 0; i < s->layers; i++)
        if (cf_tensors_find(&m->file->tensors, cf_sprintf(m->scope, "blk.%" PRIu64 ".ssm_out.weight", i)))
            kinds[i] = CF_LINEAR_ATTENTION;
    s->layer_kinds = kinds;
    s->norm_style = CF_NORM_PLUS_ONE;
    s->linear.conv_width = count(m, "ssm.conv_kernel", 0);
    s->linear.key_heads = count(m, "ssm.group_count", 0);
    s->linear.key_dim = count(m, "ssm.state_size", 0);
    s->linear.value_heads = count(m, "ssm.time_step_rank", 0);
    s->linear.value_dim = count(m, "ssm.inner_size", 0) / cf_max(s->linear.value_heads, 1);
    key(m, "full_attention_interval"); /* the tensors have told us */
    key(m, "rope.dimension_sections"); /* for text, the three kinds of position are one */
}

static void refuse_the_rest(const metadata *m, const cf_settings *s)
{
    const char *const prefix = key(m, "");
    const struct {
        const char *suffix;
        double value; /* at which the key changes nothing */
    } idle[] = {
        {"attention.value_length", (double)s->head_dim},
        {"attention.sliding_window", (double)s->window},
        {"attention.causal", 1},
        {"attention.max_alibi_bias", 0},
        {"attention.clamp_kqv", 0},
        {"use_parallel_residual", 0},
        {"expert_weights_norm", s->moe.renormalises},
        {"nextn_predict_layers", 0},
    };

    key(m, "rope.scaling.finetuned");
    key(m, "tensor_data_layout");
    for (size_t i = 0; i < CF_COUNT(idle); i++)
        if (number(m, idle[i].suffix, idle[i].value) != idle[i].value)
            unsupported(m, key(m, idle[i].suffix));
    for (size_t i = 0; i < m->file->value_count; i++)
        if (!m->was_read[i] && cf_after_prefix(m->file->values[i].key, prefix))
            unsupported(m, m->file->values[i].key);
}

void gguf_read_settings(cf_scope *scope, const gguf_file *file, cf_settings *settings)
{
    const metadata m = {scope, file, gguf_text(scope, file, "general.architecture"),
                        CF_NEW(scope, bool, file->value_count)};
    const family *kind = NULL;

    if (!m.architecture)
        cf_refuse(file->path, "general.architecture is missing");
    for (size_t i = 0; i < CF_COUNT(families); i++)
        if (strcmp(m.architecture, families[i].architecture) == 0)
            kind = &families[i];
    settings->name = kind ? kind->model_type : m.architecture;
    read_sizes(&m, settings);
    read_rope(&m, settings);
    if (!kind)
        unsupported(&m, cf_sprintf(scope, "the architecture %s", m.architecture));
    if (settings->layers == 0 || settings->hidden == 0 || settings->heads == 0)
        cf_refuse(file->path, "block_count, embedding_length or attention.head_count is missing or 0");
    read_experts(&m, kind, settings);
    if (kind->is_gemma)
        read_gemma(&m, kind, settings);
    if (gguf_permutes_heads(kind->model_type))
        read_window(&m, settings);
    if (kind->is_hybrid)
        read_hybrid(&m, settings);
    refuse_the_rest(&m, settings);
}

cJSON *gguf_stated_settings(cf_scope *scope, const gguf_file *file)
{
    const char *const architecture = gguf_text(scope, file, "general.architecture");
    const char *const prefix = cf_sprintf(scope, "%s.", architecture ? architecture : "");
    cJSON *const stated = cf_json_new_object(scope);

    cf_json_put_text(stated, "general.architecture", architecture);
    for (const gguf_value *value = file->values; value < file->values + file->value_count; value++)
        if (cf_after_prefix(value->key, prefix))
            cf_json_append(stated, value->key,
                           value->is_array ? cJSON_CreateString(cf_hex(scope, value->items))
                           : value->type == GGUF_STRING
                               ? cJSON_CreateString(gguf_text(scope, file, value->key))
                               : cJSON_CreateNumber(gguf_number(file, value->key, 0)));
    return stated;
}
