#include "conformance/suite/writers/fixture.h"

#include "base/text.h"
#include "producer/encode/encode.h"
#include "producer/write/cmf.h"
#include "reference/model/settings.h"
#include "sources/cmf/arch.h"
#include "sources/hf/config.h"
#include "sources/tokenizer/vocabulary.h"

enum { HIDDEN = 32, NEURONS = 96, HEADS = 4, KV_HEADS = 2, VOCAB = 448, EXPERT_NEURONS = 32 };

/* Layer 0 keeps 64 neurons and layer 1 keeps 40, which is no multiple of a quantiser's group. */
static bool keeps_neuron(uint64_t layer, uint64_t neuron)
{
    return layer == 0 ? neuron % 3 != 1 : neuron % 12 >= 7;
}

static bool keeps_expert(uint64_t layer, uint64_t expert)
{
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

typedef bool keeper(uint64_t layer, uint64_t index);

typedef struct {
    const char *name;
    uint64_t rows, cols; /* a vector has no rows */
    keeper *keeps_row, *keeps_col;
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
    const bool prunes = b->fixture->is_pruned, is_retrained = tuning == CF_TUNED || tuning == CF_TUNED_AS_F16;
    const uint64_t seed = cf_fnv1a(cf_span_of(w->name)) + is_retrained * 0x9e3779b9u;
    float *const values = CF_NEW(b->scope, float, cf_max(w->rows, 1) * w->cols);
    uint64_t rows = 0, count = 0;

    for (uint64_t row = 0; row < cf_max(w->rows, 1); row++) {
        if (prunes && w->keeps_row && !w->keeps_row(b->layer, row))
            continue;
        for (uint64_t col = 0; col < w->cols; col++)
            if (!prunes || !w->keeps_col || w->keeps_col(b->layer, col))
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

    add(b, (weight){in_layer(b, "mlp.gate.weight"), CF_FIXTURE_EXPERTS, HIDDEN, .keeps_row = keeps_expert});
    for (size_t role = 0; role < CF_COUNT(roles); role++)
        for (uint64_t expert = 0, kept = 0; expert < CF_FIXTURE_EXPERTS; expert++)
            if (!b->fixture->is_pruned || keeps_expert(b->layer, expert))
                add(b, (weight){expert_name(b, expert, roles[role]), EXPERT_NEURONS, HIDDEN,
                                .new_name = expert_name(b, kept++, roles[role])});
}

static void add_layer(builder *b)
{
    static const char *const projections[] = {"q", "k", "v", "o"};

    add(b, (weight){in_layer(b, "input_layernorm.weight"), .cols = HIDDEN});
    for (size_t i = 0; i < CF_COUNT(projections); i++) {
        const char *const stem = in_layer(b, cf_sprintf(b->scope, "self_attn.%s_proj", projections[i]));
        const uint64_t rows = (i == 1 || i == 2 ? KV_HEADS : HEADS) * CF_FIXTURE_HEAD_DIM;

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
    add(b, (weight){in_layer(b, "mlp.gate_proj.weight"), NEURONS, HIDDEN, .keeps_row = keeps_neuron});
    add(b, (weight){in_layer(b, "mlp.up_proj.weight"), NEURONS, HIDDEN, .keeps_row = keeps_neuron});
    add(b, (weight){in_layer(b, "mlp.down_proj.weight"), HIDDEN, NEURONS, .keeps_col = keeps_neuron});
}

cf_tensors cf_fixture_tensors(cf_scope *scope, const cf_ops *ops, const cf_fixture *fixture)
{
    builder b = {scope, ops, fixture, {0}, 0};

    add(&b, (weight){"model.embed_tokens.weight", VOCAB, .cols = HIDDEN});
    for (; b.layer < CF_FIXTURE_LAYERS; b.layer++)
        add_layer(&b);
    add(&b, (weight){"model.norm.weight", .cols = HIDDEN});
    if (!fixture->is_qwen)
        add(&b, (weight){"lm_head.weight", VOCAB, .cols = HIDDEN});
    for (size_t i = 0; fixture->is_reversed && i < b.tensors.count / 2; i++) {
        const cf_tensor first = b.tensors.items[i];

        b.tensors.items[i] = b.tensors.items[b.tensors.count - 1 - i];
        b.tensors.items[b.tensors.count - 1 - i] = first;
    }
    return b.tensors;
}

/* <|im_end|>, the third added token of every golden tokenizer. */
static uint32_t end_of_turn(cf_scope *scope, const cf_fixture *fixture)
{
    return cf_vocabulary_from_json(scope, fixture->tokenizer)->added[2].token.id;
}

/* Neither the epsilon nor the RoPE base is anyone's default. */
cJSON *cf_fixture_config(cf_scope *scope, const cf_fixture *fixture)
{
    const struct {
        const char *key;
        double value;
    } numbers[] = {
        {"hidden_size", HIDDEN},
        {"intermediate_size", fixture->is_pruned && !fixture->has_experts ? 64 : NEURONS},
        {"num_hidden_layers", CF_FIXTURE_LAYERS},
        {"num_attention_heads", HEADS},
        {"num_key_value_heads", KV_HEADS},
        {"head_dim", CF_FIXTURE_HEAD_DIM},
        {"vocab_size", VOCAB},
        {"max_position_embeddings", 256},
        {"rms_norm_eps", 0x1p-12},
        {"rope_theta", 50000},
        {"eos_token_id", end_of_turn(scope, fixture)},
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
    return config;
}

static cmf_bits bits_of(cf_scope *scope, uint64_t rows, uint64_t width, keeper *keeps)
{
    const uint64_t stride = cf_ceil_div(width, 8);
    uint8_t *const bits = CF_NEW(scope, uint8_t, rows * stride);

    for (uint64_t row = 0; row < rows; row++)
        for (uint64_t i = 0; i < width; i++)
            bits[row * stride + i / 8] |= (uint8_t)((!keeps || keeps(row, i)) << i % 8);
    return (cmf_bits){bits, rows, width};
}

static cf_span masks_of(cf_scope *scope, const cf_fixture *fixture)
{
    cmf_mask masks[2] = {{.name = "general"}, {.name = CF_FIXTURE_TASK, .task_id = 1}};

    for (size_t i = 0; i < CF_COUNT(masks); i++) {
        masks[i].neurons =
            bits_of(scope, CF_FIXTURE_LAYERS, NEURONS, i && !fixture->has_experts ? keeps_neuron : NULL);
        masks[i].heads = bits_of(scope, CF_FIXTURE_LAYERS, HEADS, NULL);
        masks[i].gates = bits_of(scope, 1, CF_FIXTURE_LAYERS, NULL);
        if (i && fixture->has_experts)
            masks[i].experts = bits_of(scope, CF_FIXTURE_LAYERS, CF_FIXTURE_EXPERTS, keeps_expert);
    }
    return cmf_write_masks(scope, NULL, masks, CF_COUNT(masks));
}

static cJSON *header_of(cf_scope *scope, const cf_fixture *fixture)
{
    const cf_settings settings = cf_settings_from_config(scope, cf_report_new(scope, "config.json"),
                                                         cf_fixture_config(scope, fixture));
    cJSON *const header = cf_json_new_object(scope);

    cf_json_put_text(header, "format", "cmf");
    cf_json_put_uint(header, "version", CMF_VERSION);
    cf_json_put_copy(header, "arch", cf_settings_to_arch(scope, &settings));
    cf_json_put_text(header, "quant_type", "F32");
    if (fixture->chat_template) {
        cJSON *const bundle = cf_json_put_object(header, "tokenizer_config");

        cf_json_put_text(bundle, "chat_template", fixture->chat_template);
        cf_json_put_uint(cf_json_put_array(bundle, "eos_token_ids"), NULL, end_of_turn(scope, fixture));
    }
    if (fixture->holds_skill || fixture->base_key) {
        cJSON *const record = cf_json_put_object(cf_json_put_array(header, "skills"), NULL);

        cf_json_put_text(record, "id", CF_FIXTURE_SKILL);
        cf_json_put_uint(cf_json_put_array(record, "layers"), NULL, 1);
        if (fixture->base_key) {
            cf_json_put_text(record, "base_dir_hash", fixture->base_key);
            cf_json_put_text(record, "base_arch", settings.name);
        }
    }
    return header;
}

cf_span cf_fixture_cmf(cf_scope *scope, const cf_ops *ops, const cf_fixture *fixture)
{
    const cf_tensors tensors = cf_fixture_tensors(scope, ops, fixture);
    uint64_t *const gaps = CF_NEW(scope, uint64_t, tensors.count);
    cf_buffer bytes = {.scope = scope};

    gaps[tensors.count - 1] = fixture->dead_bytes;
    cmf_write(scope, ops, cf_output_memory(&bytes),
              &(cmf_plan){.header = header_of(scope, fixture),
                          .tensors = tensors.items,
                          .count = tensors.count,
                          .masks = fixture->has_masks ? masks_of(scope, fixture) : (cf_span){0},
                          .vocab = fixture->base_key ? (cf_span){0} : fixture->tokenizer,
                          .gap_before_tensor = gaps});
    return cf_buffer_span(&bytes);
}
