/* The fixture as transformers saves it, and as llama.cpp does. */
#include "base/text.h"
#include "conformance/formats/gguf/parts.h"
#include "conformance/suite/tensors.h"
#include "conformance/suite/writers/fixture.h"
#include "producer/encode/encode.h"
#include "reference/model/names.h"
#include "sources/hf/safetensors.h"
#include "sources/text_parts.h"
#include "sources/tokenizer/characters.h"
#include "sources/tokenizer/translate.h"

static void store_as(cf_scope *scope, const cf_ops *ops, cf_tensor *tensor, const cf_dtype *dtype)
{
    tensor->payload = cf_encode(scope, ops, dtype, &tensor->payload, NULL);
    tensor->dtype_id = dtype->id;
}

cf_span cf_fixture_safetensors(cf_scope *scope, const cf_ops *ops, const cf_fixture *fixture,
                               const cf_dtype *dtype)
{
    const cf_tensors tensors = cf_fixture_tensors(scope, ops, fixture);

    for (size_t i = 0; i < tensors.count; i++)
        store_as(scope, ops, &tensors.items[i], dtype);
    return safetensors_write(scope, tensors.items, tensors.count);
}

/* For Llama, llama.cpp interleaves the two halves of each head, so that RoPE turns neighbours. */
static void interleave_halves(cf_scope *scope, cf_payload *matrix, size_t head_dim)
{
    const size_t size = matrix->size / matrix->rows;
    uint8_t *const bytes = CF_NEW(scope, uint8_t, matrix->size);

    for (size_t row = 0; row < matrix->rows; row++) {
        const size_t in_head = row % head_dim;
        const size_t from = row - in_head + in_head / 2 + in_head % 2 * head_dim / 2;

        memcpy(bytes + row * size, matrix->data + from * size, size);
    }
    matrix->data = bytes;
}

cf_tensor cf_tensor_for_gguf(cf_scope *scope, const cf_ops *ops, cf_tensor tensor, const cf_dtype *dtype,
                             size_t head_dim)
{
    const char *const name = cf_gguf_name(scope, tensor.name, CF_TWO_NORMS);

    if (head_dim &&
        (cf_ends_with(tensor.name, "q_proj.weight") || cf_ends_with(tensor.name, "k_proj.weight")))
        interleave_halves(scope, &tensor.payload, head_dim);
    if (tensor.rank == 1 || dtype) /* ggml multiplies and adds only vectors of F32 */
        store_as(scope, ops, &tensor, tensor.rank == 1 ? &p64_f32 : dtype);
    tensor.name = name ? name : tensor.name;
    cf_reverse_dims(&tensor);
    return tensor;
}

static void add_settings(cf_scope *scope, gguf_file *file, const cJSON *config)
{
    static const char *const keys[][2] = {
        {"embedding_length", "hidden_size"},
        {"feed_forward_length", "intermediate_size"},
        {"block_count", "num_hidden_layers"},
        {"attention.head_count", "num_attention_heads"},
        {"attention.head_count_kv", "num_key_value_heads"},
        {"rope.dimension_count", "head_dim"},
        {"vocab_size", "vocab_size"},
        {"context_length", "max_position_embeddings"},
    };
    const char *const family = cf_json_text(config, "model_type");

    gguf_add_text(scope, file, "general.architecture", family);
    for (size_t i = 0; i < CF_COUNT(keys); i++)
        gguf_add_u32(scope, file, cf_sprintf(scope, "%s.%s", family, keys[i][0]),
                     (uint32_t)cf_json_uint(config, keys[i][1], 0));
    gguf_add_f32(scope, file, cf_sprintf(scope, "%s.attention.layer_norm_rms_epsilon", family),
                 (float)cf_json_number(config, "rms_norm_eps", 0));
    gguf_add_f32(scope, file, cf_sprintf(scope, "%s.rope.freq_base", family),
                 (float)cf_json_number(config, "rope_theta", 0));
}

/* SentencePiece has scores in place of merges, and a type for its bytes. Its tokens are in order of merging.
 */
static void add_scores(cf_scope *scope, gguf_file *file, const q42t_tokenizer *lists, int32_t *types)
{
    enum { BYTE_TOKEN = 6 };
    float *const scores = CF_NEW(scope, float, lists->token_count);

    for (size_t i = 0; i < lists->token_count; i++) {
        scores[i] = -(float)i;
        types[i] = cf_fallback_byte(lists->tokens[i]) >= 0 ? BYTE_TOKEN : types[i];
    }
    gguf_add_array(scope, file, "tokenizer.ggml.scores", GGUF_F32, scores, lists->token_count);
}

void cf_fixture_add_tokenizer(cf_scope *scope, gguf_file *file, const cf_fixture *fixture, uint64_t id_count,
                              uint32_t eos)
{
    cf_vocabulary *const vocabulary = cf_vocabulary_from_json(scope, fixture->tokenizer);
    const bool has_scores = strcmp(fixture->pre_tokenizer, "default") == 0;

    vocabulary->id_count = id_count; /* GGUF has a token for every row */
    const q42t_tokenizer lists = cf_vocabulary_q42t(scope, vocabulary, fixture->pre_tokenizer,
                                                    vocabulary->added[0].token.id, eos, false);
    cf_span *const merges = CF_NEW(scope, cf_span, lists.merge_count);
    int32_t *const types = CF_NEW(scope, int32_t, lists.token_count);

    for (size_t i = 0; i < lists.merge_count; i++)
        merges[i] = cf_span_of(cf_sprintf(scope, "%s %s", cf_text_from_bytes(scope, lists.merges[2 * i]),
                                          cf_text_from_bytes(scope, lists.merges[2 * i + 1])));
    for (size_t i = 0; i < lists.token_count; i++)
        types[i] = i < vocabulary->token_count ? GGUF_NORMAL : GGUF_UNUSED;
    for (size_t i = 0; i < vocabulary->added_count; i++)
        types[vocabulary->added[i].token.id] =
            vocabulary->added[i].special ? GGUF_CONTROL : GGUF_USER_DEFINED;
    gguf_add_text(scope, file, "tokenizer.ggml.model", has_scores ? "llama" : "gpt2");
    gguf_add_text(scope, file, "tokenizer.ggml.pre", fixture->pre_tokenizer);
    gguf_add_texts(scope, file, "tokenizer.ggml.tokens", lists.tokens, lists.token_count);
    if (has_scores)
        add_scores(scope, file, &lists, types);
    else
        gguf_add_texts(scope, file, "tokenizer.ggml.merges", merges, lists.merge_count);
    gguf_add_array(scope, file, "tokenizer.ggml.token_type", GGUF_I32, types, lists.token_count);
    gguf_add_u32(scope, file, "tokenizer.ggml.bos_token_id", lists.bos);
    gguf_add_u32(scope, file, "tokenizer.ggml.eos_token_id", lists.eos);
    gguf_add_integer(scope, file, "tokenizer.ggml.add_bos_token", GGUF_BOOL, false);
    if (fixture->chat_template)
        gguf_add_text(scope, file, "tokenizer.chat_template", fixture->chat_template);
}

cf_span cf_fixture_gguf(cf_scope *scope, const cf_ops *ops, const cf_fixture *fixture, const cf_dtype *dtype)
{
    const cJSON *const config = cf_fixture_config(scope, fixture);
    gguf_file file = {.version = 3, .tensors = cf_fixture_tensors(scope, ops, fixture)};

    add_settings(scope, &file, config);
    cf_fixture_add_tokenizer(scope, &file, fixture, cf_json_uint(config, "vocab_size", 0),
                             (uint32_t)cf_json_uint(config, "eos_token_id", 0));
    for (cf_tensor *tensor = file.tensors.items; tensor < file.tensors.items + file.tensors.count; tensor++)
        *tensor = cf_tensor_for_gguf(scope, ops, *tensor, dtype, fixture->is_qwen ? 0 : CF_FIXTURE_HEAD_DIM);
    return gguf_write(scope, &file,
                      fixture->gguf_alignment ? fixture->gguf_alignment : GGUF_DEFAULT_ALIGNMENT);
}

const char *cf_fixture_put_source(cf_trial *trial, const cf_fixture *fixture, cf_format format,
                                  const cf_dtype *dtype)
{
    cf_scope *const scope = trial->scope;

    if (format == CF_GGUF)
        return cf_trial_put_file(trial, "source.gguf", cf_fixture_gguf(scope, trial->ops, fixture, dtype));
    cf_trial_put_file(trial, "source/model.safetensors",
                      cf_fixture_safetensors(scope, trial->ops, fixture, dtype));
    cf_trial_put_file(trial, "source/config.json",
                      cf_span_of(cf_json_print(scope, cf_fixture_config(scope, fixture))));
    cf_trial_put_file(trial, "source/tokenizer.json", fixture->tokenizer);
    return cf_trial_path(trial, "source");
}
