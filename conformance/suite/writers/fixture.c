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

typedef struct {
    const char *name;
    uint64_t rows, cols; /* a vector has no rows */
    cf_keeper *keeps_row;
    cf_keeper *keeps_col;
    const char *new_name; /* of an expert that was renumbered */
} weight;

/* Seven bits, times a power of two that varies by row, so that one scale does not fit all. */
static float value_at(uint64_t seed, const weight *w, uint64_t row, uint64_t col)
{
    const float code = (float)(cf_fmix64(seed + row * w->cols + col) % 255) - 127;

    if (cf_ends_with(w->name, "norm.weight"))
        return 1 + (float)(int)(code / 8) / 64;
    return code / (float)(256 << cf_fmix64(seed ^ row) % 3);
}

static void add_values(builder *b, const weight *w, const char *name, cf_tuning tuning)
{
    const bool prunes = b->fixture->is_pruned;
    const bool is_retrained = tuning == CF_TUNED || tuning == CF_TUNED_AS_F16;
    const uint64_t seed = cf_fnv1a(cf_span_of(w->name)) + is_retrained * 0x9e3779b9u;
    float *const values = CF_NEW(b->scope, float, cf_max(w->rows, 1) * w->cols);
    uint64_t rows = 0;
    uint64_t count = 0;

    for (uint64_t row = 0; row < cf_max(w->rows, 1); row++) {
        if (prunes && w->keeps_row && !w->keeps_row(NULL, b->layer, row))
            continue;
        for (uint64_t col = 0; col < w->cols; col++)
            if (!prunes || !w->keeps_col || w->keeps_col(NULL, b->layer, col))
                values[count++] = value_at(seed, w, row ^ (tuning == CF_ROWS_SWAPPED), col);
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

static void add(builder *b, weight w)
{
    const cf_tuning tuning = tuning_of(b->fixture, w.name);

    if (b->fixture->base_key && tuning == CF_UNTUNED)
        return;
    add_values(b, &w, w.new_name ? w.new_name : w.name, b->fixture->holds_skill ? CF_UNTUNED : tuning);
    if (b->fixture->holds_skill && tuning != CF_UNTUNED)
        add_values(b, &w, cf_sprintf(b->scope, "skill." CF_FIXTURE_SKILL ".%s", w.name), tuning);
}

static const char *in_layer(const builder *b, const char *part)
{
    return cf_sprintf(b->scope, "model.layers.%" PRIu64 ".%s", b->layer, part);
}

static const char *expert_name(const builder *b, uint64_t expert, const char *role)
{
    return in_layer(b, cf_sprintf(b->scope, "mlp.experts.%" PRIu64 ".%s_proj.weight", expert, role));
}

static void add_experts(builder *b)
{
    static const char *const roles[] = {"gate", "up", "down"};

    add(b, (weight){in_layer(b, "mlp.gate.weight"), CF_FIXTURE_EXPERTS, HIDDEN,
                    .keeps_row = cf_fixture_keeps_expert});
    for (size_t role = 0; role < CF_COUNT(roles); role++)
        for (uint64_t expert = 0, kept = 0; expert < CF_FIXTURE_EXPERTS; expert++)
            if (!b->fixture->is_pruned || cf_fixture_keeps_expert(NULL, b->layer, expert))
                add(b, (weight){expert_name(b, expert, roles[role]), EXPERT_NEURONS, HIDDEN,
                                .new_name = expert_name(b, kept++, roles[role])});
}

static void add_layer(builder *b)
{
    static const char *const projections[] = {"q", "k", "v", "o"};

    add(b, (weight){in_layer(b, "input_layernorm.weight"), .cols = HIDDEN});
    for (size_t i = 0; i < CF_COUNT(projections); i++) {
        const char *const stem = in_layer(b, cf_sprintf(b->scope, "self_attn.%s_proj", projections[i]));
        const uint64_t rows = (i == 1 || i == 2 ? KV_HEADS : CF_FIXTURE_HEADS) * CF_FIXTURE_HEAD_DIM;

        add(b, (weight){cf_sprintf(b->scope, "%s.weight", stem), rows, .cols = HIDDEN});
        if (b->fixture->is_qwen && i < 3)
            add(b, (weight){cf_sprintf(b->scope, "%s.bias", stem), .cols = rows});
    }
    if (b->fixture->has_experts) { /* as every Qwen3 has */
        add(b, (weight){in_layer(b, "self_attn.q_norm.weight"), .cols = CF_FIXTURE_HEAD_DIM});
        add(b, (weight){in_layer(b, "self_attn.k_norm.weight"), .cols = CF_FIXTURE_HEAD_DIM});
    }
    add(b, (weight){in_layer(b, "post_attention_layernorm.weight"), .cols = HIDDEN});
    if (b->fixture->has_experts) {
        add_experts(b);
        return;
    }
    add(b, (weight){in_layer(b, "mlp.gate_proj.weight"), CF_FIXTURE_NEURONS, HIDDEN,
                    .keeps_row = cf_fixture_keeps_neuron});
    add(b, (weight){in_layer(b, "mlp.up_proj.weight"), CF_FIXTURE_NEURONS, HIDDEN,
                    .keeps_row = cf_fixture_keeps_neuron});
    add(b, (weight){in_layer(b, "mlp.down_proj.weight"), HIDDEN, CF_FIXTURE_NEURONS,
                    .keeps_col = cf_fixture_keeps_neuron});
}

static void add_family_layer(builder *b)
{
    for (const cf_fixture_part *part = b->fixture->family->parts; part->name; part++) {
        const int copies = !(part->layers >> b->layer & 1) ? 0
                           : strchr(part->name, '#')       ? CF_FIXTURE_EXPERTS
                                                           : 1;

        for (int i = 0; i < copies; i++)
            add(b, (weight){
                       in_layer(b, cf_replace_all(b->scope, part->name, "#", cf_sprintf(b->scope, "%d", i))),
                       part->rows, .cols = part->cols});
    }
}

cf_tensors cf_fixture_tensors(cf_scope *scope, const cf_ops *ops, const cf_fixture *fixture)
{
    builder b = {scope, ops, fixture, {0}, 0};

    add(&b, (weight){"model.embed_tokens.weight", VOCAB, .cols = HIDDEN});
    for (; b.layer < CF_FIXTURE_LAYERS; b.layer++)
        (fixture->family ? add_family_layer : add_layer)(&b);
    add(&b, (weight){"model.norm.weight", .cols = HIDDEN});
    if (!fixture->is_qwen)
        add(&b, (weight){"lm_head.weight", VOCAB, .cols = HIDDEN});
    if (fixture->is_reversed)
        cf_reverse_tensors(b.tensors.items, b.tensors.count);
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
