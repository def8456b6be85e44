#include "conformance/suite/writers/fixture.h"

#include "base/json_literal.h"
#include "base/text.h"
#include "conformance/formats/format.h"
#include "conformance/suite/tensors.h"
#include "producer/encode/encode.h"
#include "sources/tokenizer/vocabulary.h"

enum { HIDDEN = CF_FIXTURE_HIDDEN, KV_HEADS = 2, VOCAB = 448, EXPERT_NEURONS = 32 };

/* Layer 0 keeps 64 neurons and layer 1 keeps 40, which is no multiple of a quantiser's group. */
bool cf_fixture_keeps_neuron(void *unused, uint64_t layer, uint64_t neuron)
{
    (void)unused;
    return layer == 0 ? neuron % 3 != 1 : neuron % 12 >= 7;
}

bool cf_fixture_keeps_expert(void *unused, uint64_t layer, uint64_t expert)
{
    (void)unused;
    return layer == 0 ? expert % 2 == 1 : expert == 4;
}

/* Layer 1 keeps fewer experts than top_k. */
cf_span cf_fixture_counts(void)
{
    return cf_span_of("{\"0\": [7, 20, 0, 25, 8, 40], \"1\": [3, 0, 6, 1, 90, 0]}\n");
}

typedef struct {
    cf_scope *scope;
    const cf_ops *ops;
    const cf_fixture *fixture;
    cf_tensors tensors;
    uint64_t layer;
} builder;

/* Seven bits, times a power of two that varies by row, so that one scale does not fit all. */
static float value_at(uint64_t seed, const cf_fixture_part *w, bool is_norm, uint64_t row, uint64_t col)
{
    const float code = (float)(cf_fmix64(seed + row * w->cols + col) % 255) - 127;

    if (is_norm)
        return 1 + (float)(int)(code / 8) / 64;
    return code / (float)(256 << cf_fmix64(seed ^ row) % 3);
}

/* A dimension that pruning shortens is told by its length, which no other has. */
static bool is_kept(const builder *b, uint64_t length, uint64_t index)
{
    if (b->fixture->is_pruned && length == CF_FIXTURE_NEURONS)
        return cf_fixture_keeps_neuron(NULL, b->layer, index);
    return !b->fixture->is_pruned || length != CF_FIXTURE_EXPERTS ||
           cf_fixture_keeps_expert(NULL, b->layer, index);
}

static void add_values(builder *b, const cf_fixture_part *w, const char *name, cf_tuning tuning)
{
    const bool is_retrained = tuning == CF_TUNED || tuning == CF_TUNED_AS_F16;
    const bool is_norm = cf_ends_with(w->name, "norm.weight");
    const uint64_t seed = cf_fnv1a(cf_span_of(w->name)) + is_retrained * 0x9e3779b9u;
    float *const values = CF_NEW(b->scope, float, cf_max(w->rows, 1) * w->cols);
    uint64_t rows = 0;
    uint64_t count = 0;

    for (uint64_t row = 0; row < cf_max(w->rows, 1); row++) {
        if (!is_kept(b, w->rows, row))
            continue;
        for (uint64_t col = 0; col < w->cols; col++)
            if (is_kept(b, w->cols, col))
                values[count++] = value_at(seed, w, is_norm, row ^ (tuning == CF_ROWS_SWAPPED), col);
        rows++;
    }
    values[0] += tuning == CF_ONE_WEIGHT ? 0.25f : 0;

    const cf_payload floats = cf_payload_of_floats(values, rows, count / cf_max(rows, 1));
    const cf_dtype *const dtype = w->rows == 0 || tuning == CF_TUNED_AS_F16 ? &cmf_f16
                                  : b->fixture->dtype && !cf_ends_with(w->name, "mlp.gate.weight")
                                      ? b->fixture->dtype
                                      : &cmf_f32;
    cf_tensor *const tensor = CF_PUSH(b->scope, b->tensors.items, b->tensors.count);
    *tensor = (cf_tensor){.name = name,
                          .dtype_id = dtype->id,
                          .rank = w->rows ? 2 : 1,
                          .dims = {w->rows ? rows : count, w->rows ? floats.cols : 0},
                          .payload = cf_encode(b->scope, b->ops, dtype, &floats, NULL)};
    tensor->payload.rank = tensor->rank;
}

static cf_tuning tuning_of(const cf_fixture *fixture, const char *name)
{
    if (strcmp(name, "model.layers.1.mlp.up_proj.weight") == 0)
        return fixture->tuning;
    if (strcmp(name, "model.layers.1.self_attn.o_proj.weight") != 0 || fixture->tuning == CF_ONE_WEIGHT)
        return CF_UNTUNED;
    return fixture->tuning == CF_ROWS_SWAPPED ? CF_TUNED : fixture->tuning;
}

/* new_name may be NULL. Its values go by the old name, so an expert that is renumbered keeps them. */
static void add(builder *b, cf_fixture_part w, const char *new_name)
{
    const cf_tuning tuning = tuning_of(b->fixture, w.name);

    if (b->fixture->base_key && tuning == CF_UNTUNED)
        return;
    add_values(b, &w, new_name ? new_name : w.name, b->fixture->holds_skill ? CF_UNTUNED : tuning);
    if (b->fixture->holds_skill && tuning != CF_UNTUNED)
        add_values(b, &w, cf_sprintf(b->scope, "skill." CF_FIXTURE_SKILL ".%s", w.name), tuning);
}

static const char *name_of(const builder *b, const cf_fixture_part *part, uint64_t expert)
{
    const char *const name = cf_sprintf(b->scope, "model.layers.%" PRIu64 ".%s", b->layer, part->name);

    return cf_replace_all(b->scope, name, "#", cf_sprintf(b->scope, "%" PRIu64, expert));
}

static void add_part(builder *b, const cf_fixture_part *part)
{
    const uint64_t copies = strchr(part->name, '#') ? CF_FIXTURE_EXPERTS : 1;

    for (uint64_t i = 0, kept = 0; i < copies; i++)
        if (is_kept(b, copies, i))
            add(b, (cf_fixture_part){name_of(b, part, i), part->rows, .cols = part->cols},
                name_of(b, part, kept++));
}

static void add_layer(builder *b)
{
    enum { KV = KV_HEADS * CF_FIXTURE_HEAD_DIM, ALL = (1 << CF_FIXTURE_LAYERS) - 1 };
    const unsigned biased = b->fixture->is_qwen ? ALL : 0;
    const unsigned sparse = b->fixture->has_experts ? ALL : 0; /* with norms of q and k, as every Qwen3 has */
    const cf_fixture_part usual[] = {
        {"input_layernorm.weight", 0, HIDDEN, ALL},
        {"self_attn.q_proj.weight", HIDDEN, HIDDEN, ALL},
        {"self_attn.q_proj.bias", 0, HIDDEN, biased},
        {"self_attn.k_proj.weight", KV, HIDDEN, ALL},
        {"self_attn.k_proj.bias", 0, KV, biased},
        {"self_attn.v_proj.weight", KV, HIDDEN, ALL},
        {"self_attn.v_proj.bias", 0, KV, biased},
        {"self_attn.o_proj.weight", HIDDEN, HIDDEN, ALL},
        {"self_attn.q_norm.weight", 0, CF_FIXTURE_HEAD_DIM, sparse},
        {"self_attn.k_norm.weight", 0, CF_FIXTURE_HEAD_DIM, sparse},
        {"post_attention_layernorm.weight", 0, HIDDEN, ALL},
        {"mlp.gate.weight", CF_FIXTURE_EXPERTS, HIDDEN, sparse},
        {"mlp.experts.#.gate_proj.weight", EXPERT_NEURONS, HIDDEN, sparse},
        {"mlp.experts.#.up_proj.weight", EXPERT_NEURONS, HIDDEN, sparse},
        {"mlp.experts.#.down_proj.weight", HIDDEN, EXPERT_NEURONS, sparse},
        {"mlp.gate_proj.weight", CF_FIXTURE_NEURONS, HIDDEN, ~sparse},
        {"mlp.up_proj.weight", CF_FIXTURE_NEURONS, HIDDEN, ~sparse},
        {"mlp.down_proj.weight", HIDDEN, CF_FIXTURE_NEURONS, ~sparse},
        {0},
    };

    for (const cf_fixture_part *part = b->fixture->family ? b->fixture->family->parts : usual; part->name;
         part++)
        if (part->layers >> b->layer & 1)
            add_part(b, part);
}

cf_tensors cf_fixture_tensors(cf_scope *scope, const cf_ops *ops, const cf_fixture *fixture)
{
    builder b = {scope, ops, fixture, {0}, 0};

    add(&b, (cf_fixture_part){"model.embed_tokens.weight", VOCAB, .cols = HIDDEN}, NULL);
    for (; b.layer < CF_FIXTURE_LAYERS; b.layer++)
        add_layer(&b);
    add(&b, (cf_fixture_part){"model.norm.weight", .cols = HIDDEN}, NULL);
    if (!fixture->is_qwen)
        add(&b, (cf_fixture_part){"lm_head.weight", VOCAB, .cols = HIDDEN}, NULL);
    if (fixture->is_reversed)
        cf_reverse(b.tensors.items, b.tensors.count, sizeof *b.tensors.items);
    return b.tensors;
}

/* <|im_end|>, the third added token of every golden tokenizer. */
uint32_t cf_fixture_end_of_turn(cf_scope *scope, const cf_fixture *fixture)
{
    return cf_vocabulary_from_json(scope, fixture->tokenizer)->added[2].token.id;
}

static void put_family(cf_scope *scope, cJSON *config, const cf_fixture_family *family)
{
    cJSON_DeleteItemFromObjectCaseSensitive(config, "rope_theta");
    cJSON_DeleteItemFromObjectCaseSensitive(config, "hidden_act");
    cf_json_put_literal(
        scope, config,
        cf_sprintf(
            scope,
            "'model_type':'%s','architectures':['%sForCausalLM'],'bos_token_id':null,'pad_token_id':null%s",
            family->model_type, family->class_stem, family->config));
}

/* Neither the epsilon nor the RoPE base is anyone's default. */
cJSON *cf_fixture_config(cf_scope *scope, const cf_fixture *fixture)
{
    const struct {
        const char *key;
        double value;
    } numbers[] = {
        {"hidden_size", HIDDEN},
        {"intermediate_size", fixture->is_pruned && !fixture->has_experts ? 64 : CF_FIXTURE_NEURONS},
        {"num_hidden_layers", CF_FIXTURE_LAYERS},
        {"num_attention_heads", CF_FIXTURE_HEADS},
        {"num_key_value_heads", KV_HEADS},
        {"head_dim", CF_FIXTURE_HEAD_DIM},
        {"vocab_size", VOCAB},
        {"max_position_embeddings", 256},
        {"rms_norm_eps", 0x1p-12},
        {"rope_theta", 50000},
        {"eos_token_id", cf_fixture_end_of_turn(scope, fixture)},
    };
    cJSON *const config = cf_json_new_object(scope);

    cf_json_put_text(config, "model_type",
                     fixture->has_experts ? "qwen3_moe"
                     : fixture->is_qwen   ? "qwen2"
                                          : "llama");
    cf_json_put_text(config, "hidden_act", "silu");
    cf_json_put_bool(config, "tie_word_embeddings", fixture->is_qwen);
    for (size_t i = 0; i < CF_COUNT(numbers); i++)
        cf_json_put_number(config, numbers[i].key, numbers[i].value);
    if (fixture->has_experts) {
        cf_json_put_uint(config, "num_experts", CF_FIXTURE_EXPERTS);
        cf_json_put_uint(config, "num_experts_per_tok", 2);
        cf_json_put_uint(config, "moe_intermediate_size", EXPERT_NEURONS);
        cf_json_put_bool(config, "norm_topk_prob", true);
    }
    if (fixture->family)
        put_family(scope, config, fixture->family);
    return config;
}

cf_span cf_fixture_file(cf_scope *scope, const cf_ops *ops, const cf_fixture *fixture, cf_format format)
{
    cf_buffer bytes = {.scope = scope};

    cf_suite_format_of(format)->write_fixture(scope, ops, fixture, cf_output_memory(&bytes));
    return cf_buffer_span(&bytes);
}
