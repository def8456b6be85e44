#include "sources/gguf/meaning.h"

#include "base/limits.h"
#include "base/text.h"
#include "reference/model/names.h"
#include "sources/family.h"
#include "sources/source.h"

#include <math.h>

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
    const gguf_value *const value = gguf_find(m->file, key(m, suffix));

    if (value && value->is_array && (strstr(suffix, "head_count") || strstr(suffix, "feed_forward_length")))
        cf_fail(CF_UNSUPPORTED, "%s: %s has a size for each layer, which is unsupported", m->file->path,
                value->key);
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
    s->mtp.layers =
        cf_min(count(m, "nextn_predict_layers", 0), layers); /* the draft head's blocks come last */
    s->layers = layers - s->mtp.layers;
    s->hidden = count(m, "embedding_length", embedding ? embedding->payload.cols : 0);
    s->vocab = embedding ? embedding->payload.rows : stated_vocab;
    s->ties_embeddings = !cf_tensors_find(&m->file->tensors, "output.weight");
    s->heads = count(m, "attention.head_count", 0);
    s->kv_heads = count(m, "attention.head_count_kv", s->heads);
    s->head_dim = count(m, "attention.key_length", s->heads ? s->hidden / s->heads : 0);
    s->intermediate = count(m, "feed_forward_length", 0);
    s->max_positions = count(m, "context_length", 0);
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

    s->rope.theta = number(m, "rope.freq_base", 10000);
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
        s->yarn.amplitude = (0.1 * log(fmax(factor, 1)) + 1) * number(m, "rope.scaling.attn_factor", 1);
    } else {
        unsupported(m, cf_sprintf(m->scope, "RoPE scaling of type %s", kind));
    }
}

static void read_experts(const metadata *m, const cf_gguf_family *kind, cf_settings *s)
{
    s->moe.experts = count(m, "expert_count", 0);
    s->moe.top_k = count(m, "expert_used_count", 0);
    s->moe.intermediate = count(m, "expert_feed_forward_length", s->moe.experts ? s->intermediate : 0);
    s->moe.shared_intermediate = count(m, "expert_shared_feed_forward_length", 0);
    s->moe.renormalises = s->moe.experts > 0 && !kind->keeps_router_weights;
    if (s->intermediate == 0)
        s->intermediate = s->moe.intermediate;
}

/* The pattern is a period, or a flag for each layer. */
static void read_window_pattern(const metadata *m, const cf_gguf_family *kind, cf_settings *s)
{
    const gguf_value *const flags = gguf_find(m->file, key(m, "attention.sliding_window_pattern"));
    cf_layer_kind *const kinds = CF_NEW(m->scope, cf_layer_kind, s->layers);

    if (!flags || !flags->is_array) {
        s->window_pattern = count(m, "attention.sliding_window_pattern", kind->window_pattern);
        for (uint64_t i = 0; i < s->layers && s->window_pattern == 0; i++)
            kinds[i] = CF_SLIDING_ATTENTION;
    } else if (flags->type == GGUF_BOOL && flags->count == s->layers) {
        for (uint64_t i = 0; i < s->layers; i++)
            kinds[i] = flags->items.data[i] ? CF_SLIDING_ATTENTION : CF_FULL_ATTENTION;
    } else {
        unsupported(m, flags->key);
    }
    s->layer_kinds = kinds;
}

static void read_window(const metadata *m, const cf_gguf_family *kind, cf_settings *s)
{
    const double theta =
        number(m, "rope.freq_base_swa", kind->local_theta ? kind->local_theta : s->rope.theta);

    s->window = count(m, "attention.sliding_window", kind->window);
    if (s->window == 0)
        return;
    read_window_pattern(m, kind, s);
    if (!kind->local_theta && theta == s->rope.theta)
        return;
    if (!kind->local_theta && (s->rope.position_scale != 1 || s->yarn.factor))
        unsupported(m, "rope.freq_base_swa beside a RoPE scaling");
    if (number(m, "rope.scaling.attn_factor", 1) != 1) /* it would scale the sliding layers too */
        unsupported(m, key(m, "rope.scaling.attn_factor"));
    s->rope.local_theta = theta;
}

static void read_gemma(const metadata *m, const cf_gguf_family *kind, cf_settings *s)
{
    s->activation = CF_GELU_TANH;
    s->embed_multiplier = sqrt((double)s->hidden);
    if (kind->window_pattern == 0)
        return;
    read_window(m, kind, s);
    s->score_cap = kind->score_cap ? number(m, "attn_logit_softcapping", kind->score_cap) : 0;
    s->logit_cap = number(m, "final_logit_softcapping", kind->logit_cap);
    if (s->layers == kind->odd_model_layers)
        s->query_scalar = floor((double)s->hidden / (double)s->heads);
}

static void read_hybrid(const metadata *m, cf_settings *s)
{
    cf_layer_kind *const kinds = CF_NEW(m->scope, cf_layer_kind, s->layers);

    for (uint64_t i = 0; i < s->layers; i++)
        if (cf_tensors_find(&m->file->tensors, cf_sprintf(m->scope, "blk.%" PRIu64 ".ssm_out.weight", i)))
            kinds[i] = CF_LINEAR_ATTENTION;
    s->layer_kinds = kinds;
    s->linear.conv_width = count(m, "ssm.conv_kernel", 0);
    s->linear.key_heads = count(m, "ssm.group_count", 0);
    s->linear.key_dim = count(m, "ssm.state_size", 0);
    s->linear.value_heads = count(m, "ssm.time_step_rank", 0);
    s->linear.value_dim = count(m, "ssm.inner_size", 0) / cf_max(s->linear.value_heads, 1);
}

/* Wherever they were not read above, they do not change llama.cpp's logits. */
static const char *const ignored_keys[] = {
    "attention.recurrent_layers", /* the tensors tell as much */
    "full_attention_interval",
    "rope.dimension_sections", /* for text, the three kinds of position are one */
    "pooling_type",
    "tensor_data_layout",
    "rope.scaling.finetuned",
    /* Converters write these, and llama.cpp reads them for other architectures alone. */
    "attention.sliding_window",
    "attention.sliding_window_pattern",
    "attn_logit_softcapping",
    "final_logit_softcapping",
    "rope.freq_base_swa",
    "rope.scaling.yarn_attn_factor",
    "rope.scaling.yarn_beta_fast",
    "rope.scaling.yarn_beta_slow",
    "rope.scaling.yarn_ext_factor",
};

static void refuse_the_rest(const metadata *m, const cf_settings *s)
{
    const char *const prefix = key(m, "");
    const struct {
        const char *suffix;
        double value; /* at which the key changes nothing */
    } idle[] = {
        {"attention.value_length", (double)s->head_dim},
        {"attention.causal", 1},
        {"attention.max_alibi_bias", 0},
        {"attention.clamp_kqv", 0},
        {"use_parallel_residual", 0},
        {"expert_weights_norm", s->moe.renormalises},
    };

    for (size_t i = 0; i < CF_COUNT(ignored_keys); i++)
        key(m, ignored_keys[i]);
    for (size_t i = 0; i < CF_COUNT(idle); i++)
        if (number(m, idle[i].suffix, idle[i].value) != idle[i].value)
            unsupported(m, key(m, idle[i].suffix));
    for (size_t i = 0; i < m->file->value_count; i++)
        if ((!m->was_read[i] && cf_after_prefix(m->file->values[i].key, prefix)) ||
            cf_after_prefix(m->file->values[i].key, "prism.hadamard.")) /* rotated weights */
            unsupported(m, m->file->values[i].key);
}

void gguf_read_settings(cf_scope *scope, const gguf_file *file, cf_settings *settings)
{
    const metadata m = {scope, file, gguf_text(scope, file, "general.architecture"),
                        CF_NEW(scope, bool, file->value_count)};

    if (!m.architecture)
        cf_refuse(file->path, "general.architecture is missing");

    const cf_family *const kind = cf_family_of_gguf(m.architecture);
    settings->name = kind ? kind->model_type : m.architecture;
    read_sizes(&m, settings);
    /* What says how the tensors are stored comes first, so that they can be compared whatever fails later. */
    if (kind && kind->traits & CF_PLUS_ONE_NORMS)
        settings->norm_style = CF_NORM_PLUS_ONE;
    if (kind && kind->schedule == CF_LINEAR_BY_PERIOD)
        read_hybrid(&m, settings);
    read_rope(&m, settings);
    settings->rms_eps = number(&m, "attention.layer_norm_rms_epsilon", settings->rms_eps);
    if (!kind)
        unsupported(&m, cf_sprintf(scope, "the architecture %s", m.architecture));
    if (settings->layers == 0 || settings->hidden == 0 || settings->heads == 0)
        cf_refuse(file->path, "block_count, embedding_length or attention.head_count is missing or 0");
    read_experts(&m, &kind->gguf, settings);
    if (kind->traits & CF_SCALED_EMBEDDING)
        read_gemma(&m, &kind->gguf, settings);
    refuse_the_rest(&m, settings);
}

bool gguf_family_is_known(cf_scope *scope, const gguf_file *file)
{
    return cf_family_of_gguf(cf_text_from_bytes(scope, gguf_string(file, "general.architecture"))) != NULL;
}

/* Numbers are compared by value, so that neither their width nor their byte order counts. */
static const char *spelled(cf_scope *scope, const gguf_file *file, const gguf_value *value)
{
    const size_t size = gguf_type_sizes[value->type];
    cf_buffer text = {.scope = scope};

    if (value->type == GGUF_STRING || value->type == GGUF_ARRAY)
        return value->is_array ? cf_hex(scope, value->items) : gguf_text(scope, file, value->key);
    cf_limit(value->count, CF_MAX_JSON_VALUES, "numbers in one array");
    for (uint64_t i = 0; i < value->count; i++)
        cf_buffer_printf(&text, "%s%.15g", i ? " " : "",
                         gguf_number_of(file, value->type, cf_slice(value->items, i * size, size)));
    return cf_buffer_text(&text);
}

/* An adapter's keys hold its strength. */
const cJSON *gguf_stated_settings(cf_scope *scope, const cf_source *source)
{
    const gguf_file *const file = source->gguf;
    const char *const architecture = gguf_text(scope, file, "general.architecture");
    const char *const prefix = cf_sprintf(scope, "%s.", architecture ? architecture : "");
    cJSON *const stated = cf_json_new_object(scope);

    cf_json_put_text(stated, "general.architecture", architecture);
    for (const gguf_value *value = file->values; value < file->values + file->value_count; value++) {
        if (!cf_after_prefix(value->key, prefix) && !cf_after_prefix(value->key, "adapter."))
            continue;
        if (!value->is_array && value->type != GGUF_STRING && isfinite(gguf_number(file, value->key, 0)))
            cf_json_put_number(stated, value->key, gguf_number(file, value->key, 0));
        else
            cf_json_put_text(stated, value->key, spelled(scope, file, value));
    }
    return stated;
}
