#include "tests/support/sources.h"

#include "base/file.h"
#include "base/text.h"
#include "conformance/formats/gguf/parts.h"
#include "conformance/suite/writers/fixture.h"
#include "producer/encode/encode.h"
#include "sources/hf/safetensors.h"

enum { HIDDEN = 64, HEAD = 16, KV = 32, FFN = 96, VOCAB = 40, LAYERS = 2 };

float *test_add_tensor(test_checkpoint *model, const char *name, uint64_t rows, uint64_t cols)
{
    const uint64_t count = rows * cf_max(cols, 1);
    float *const values = CF_NEW(model->scope, float, count);
    cf_tensor *const tensor = CF_PUSH(model->scope, model->tensors.items, model->tensors.count);

    for (uint64_t i = 0; i < count; i++)
        values[i] =
            (cols == 0 ? 1.0f : 0) + (cf_random_unit(&model->random) + cf_random_unit(&model->random)) / 8;
    *tensor = (cf_tensor){.name = name, .rank = cols ? 2 : 1, .dims = {rows, cols}};
    tensor->payload = cf_payload_of_floats(values, 1, count);
    tensor->payload.dtype = &p64_f32;
    cf_tensor_set_matrix(tensor, CF_LAST_DIM_FASTEST);
    return values;
}

test_checkpoint *test_llama(cf_scope *scope)
{
    static const struct {
        const char *stem;
        uint64_t rows, cols;
    } parts[] = {
        {"input_layernorm", HIDDEN, 0},       {"self_attn.q_proj", HIDDEN, HIDDEN},
        {"self_attn.k_proj", KV, HIDDEN},     {"self_attn.v_proj", KV, HIDDEN},
        {"self_attn.o_proj", HIDDEN, HIDDEN}, {"post_attention_layernorm", HIDDEN, 0},
        {"mlp.gate_proj", FFN, HIDDEN},       {"mlp.up_proj", FFN, HIDDEN},
        {"mlp.down_proj", HIDDEN, FFN},
    };
    test_checkpoint *const model = CF_NEW(scope, test_checkpoint, 1);

    model->scope = scope;
    model->config = test_parse_json(
        scope,
        "{\"model_type\":\"llama\",\"hidden_size\":64,\"intermediate_size\":96,\"num_hidden_layers\":2,"
        "\"num_attention_heads\":4,\"num_key_value_heads\":2,\"vocab_size\":40,\"rms_norm_eps\":2e-5,"
        "\"rope_theta\":5000,\"max_position_embeddings\":128,\"bos_token_id\":0,\"eos_token_id\":1}");
    test_add_tensor(model, "lm_head.weight", VOCAB, HIDDEN);
    test_add_tensor(model, "model.embed_tokens.weight", VOCAB, HIDDEN);
    for (int layer = 0; layer < LAYERS; layer++)
        for (size_t i = 0; i < CF_COUNT(parts); i++)
            test_add_tensor(model, cf_sprintf(scope, "model.layers.%d.%s.weight", layer, parts[i].stem),
                            parts[i].rows, parts[i].cols);
    test_add_tensor(model, "model.norm.weight", HIDDEN, 0);
    return model;
}

cf_tensor *test_tensor(const cf_tensors *tensors, const char *name)
{
    for (size_t i = 0; i < tensors->count; i++)
        if (strcmp(tensors->items[i].name, name) == 0)
            return &tensors->items[i];
    test_fail("there is no tensor %s", name);
}

float *test_values(const test_checkpoint *model, const char *name)
{
    return (float *)test_tensor(&model->tensors, name)->payload.data;
}

void test_encode_as(cf_scope *scope, cf_tensor *tensor, const cf_dtype *dtype)
{
    tensor->payload = cf_encode(scope, &test_reference_ops, dtype, &tensor->payload, NULL);
    tensor->dtype_id = dtype->id;
}

char *test_save_folder(const test_checkpoint *model)
{
    cf_scope *const scope = model->scope;
    const cf_span weights = safetensors_write(scope, model->tensors.items, model->tensors.count);
    char *const folder = cf_path_folder(scope, test_write_file(scope, "model.safetensors", weights));

    test_put_file(scope, folder, "config.json", cf_json_print(scope, model->config));
    test_put_file(
        scope, folder, "tokenizer.json",
        "{\"pre_tokenizer\":{\"type\":\"ByteLevel\",\"add_prefix_space\":false},\"model\":{\"type\":\"BPE\","
        "\"vocab\":{\"<s>\":0,\"</s>\":1,\"a\":2,\"b\":3,\"ab\":4},\"merges\":[\"a b\"]}}");
    return folder;
}

/* The first tokens of the suite's vocabulary are those of test_save_folder's tokenizer. */
static const cf_settings gguf_settings = {.layers = LAYERS,
                                          .max_positions = 128,
                                          .hidden = HIDDEN,
                                          .intermediate = FFN,
                                          .heads = HIDDEN / HEAD,
                                          .kv_heads = KV / HEAD,
                                          .head_dim = HEAD,
                                          .rms_eps = 2e-5,
                                          .rope.theta = 5000,
                                          .vocab = 5};

gguf_file *test_gguf_of(const test_checkpoint *model, const cf_dtype *dtype)
{
    cf_scope *const scope = model->scope;
    gguf_file *const file = CF_COPY(scope, &(gguf_file){.version = 3});

    gguf_add_model(scope, file, "llama", &gguf_settings);
    test_drop_key(file, "llama.rope.dimension_count"); /* so that its default is tested */
    for (size_t i = 0; i < model->tensors.count; i++)
        *CF_PUSH(scope, file->tensors.items, file->tensors.count) =
            cf_tensor_for_gguf(scope, &test_reference_ops, model->tensors.items[i], dtype, HEAD);
    return file;
}

void test_drop_key(gguf_file *file, const char *key)
{
    for (size_t i = 0; i < file->value_count; i++)
        if (strcmp(file->values[i].key, key) == 0)
            file->values[i] = file->values[--file->value_count];
}

char *test_save_gguf(cf_scope *scope, const gguf_file *file)
{
    return test_write_file(scope, "model.gguf", gguf_write(scope, file, GGUF_DEFAULT_ALIGNMENT));
}

char *test_llama_folder(cf_scope *scope)
{
    return test_save_folder(test_llama(scope));
}

char *test_llama_gguf(cf_scope *scope, const cf_dtype *dtype)
{
    return test_save_gguf(scope, test_gguf_of(test_llama(scope), dtype));
}

char *test_convert(cf_scope *scope, const char *source, const char *name, const char *dtype)
{
    return test_make(scope, name, "convert", source, dtype ? "--dtype" : NULL, dtype);
}

void assert_verdict(cf_scope *scope, const char *a, const char *b, int status, const char *words)
{
    assert_diff(scope, a, b, status, words);
    assert_diff(scope, b, a, status, "");
}
