#include "tests/support/text_sources.h"

#include "base/text.h"
#include "conformance/formats/gguf/parts.h"
#include "sources/tokenizer/translate.h"
#include "tests/support/subject.h"

enum { ROWS = 448, BYTE_TYPE = 6 };

static test_checkpoint *model_of(cf_scope *scope, uint64_t rows)
{
    static const char *const names[] = {"lm_head.weight", "model.embed_tokens.weight"};
    test_checkpoint *const model = test_llama(scope);

    for (size_t i = 0; i < CF_COUNT(names); i++) {
        test_add_tensor(model, names[i], rows, cf_json_uint(model->config, "hidden_size", 0));
        model->tensors.count--;
        *test_tensor(&model->tensors, names[i]) = model->tensors.items[model->tensors.count];
    }
    cf_json_put_uint(model->config, "vocab_size", rows);
    cJSON_DeleteItemFromObjectCaseSensitive(model->config, "bos_token_id");
    return model;
}

static cJSON *patched(cJSON *object, const cJSON *patch)
{
    CF_EACH_JSON (member, patch)
        cf_json_put_copy(object, member->string, member);
    return object;
}

static const char *folder_of(cf_scope *scope, const cJSON *row)
{
    const cJSON *const files = cf_json_get(row, "files");
    test_checkpoint *const model =
        model_of(scope, cf_json_uint(cf_json_get(files, "config"), "vocab_size", ROWS));
    const cf_span base = test_tokenizer(scope, cf_json_text(row, "base"));
    const cJSON *const tokenizer =
        patched(cf_json_parse(scope, base, &(cf_json_fault){0}), cf_json_get(files, "tokenizer"));

    cf_json_put_copy(model->config, "eos_token_id",
                     cf_json_get(cf_json_get(tokenizer, "added_tokens")->child, "id"));
    patched(model->config, cf_json_get(files, "config"));
    if (cf_json_text(files, "drop"))
        cJSON_DeleteItemFromObjectCaseSensitive(model->config, cf_json_text(files, "drop"));

    const char *const folder = test_save_folder(model);
    CF_EACH_JSON (file, files)
        if (cJSON_IsObject(file) && strcmp(file->string, "config") != 0)
            test_put_file(scope, folder, cf_sprintf(scope, "%s.json", file->string),
                          cf_json_print(scope, file));
    test_put_file(scope, folder, "tokenizer.json", cf_json_print(scope, tokenizer));
    return folder;
}

static void add_lists(cf_scope *scope, gguf_file *file, const cJSON *row, const cf_vocabulary *base,
                      bool is_pieces)
{
    const size_t count = base->token_count + (size_t)cJSON_GetArraySize(cf_json_get(row, "tokens"));
    cf_span *const tokens = CF_NEW(scope, cf_span, count);
    cf_span *const merges = CF_NEW(scope, cf_span, base->merge_count);
    int32_t *const types = CF_NEW(scope, int32_t, count);
    float *const scores = CF_NEW(scope, float, count);
    size_t id = 0;

    for (; id < base->token_count; id++) {
        tokens[id] = base->tokens[id].text;
        types[id] = cf_has_prefix(tokens[id], "<unk>", 5) ? GGUF_UNKNOWN
                    : cf_has_prefix(tokens[id], "<0x", 3) ? BYTE_TYPE
                                                          : GGUF_NORMAL;
    }
    CF_EACH_JSON (added, cf_json_get(row, "tokens")) {
        tokens[id] = cf_span_of(added->string);
        types[id++] = added->valueint;
    }
    for (size_t i = 0; i < count; i++) {
        const uint64_t rank = i / cf_json_uint(row, "tie", 1);

        scores[i] = -(float)rank;
    }
    for (size_t i = 0; i < base->merge_count; i++)
        merges[i] = cf_span_of(cf_sprintf(scope, "%s %s", cf_text_from_bytes(scope, base->merges[i].left),
                                          cf_text_from_bytes(scope, base->merges[i].right)));
    gguf_add_texts(scope, file, "tokenizer.ggml.tokens", tokens, count);
    if (!cf_json_get(row, "untyped"))
        gguf_add_array(scope, file, "tokenizer.ggml.token_type", GGUF_I32, types, count);
    if (is_pieces)
        gguf_add_array(scope, file, "tokenizer.ggml.scores", GGUF_F32, scores, count);
    else
        gguf_add_texts(scope, file, "tokenizer.ggml.merges", merges, base->merge_count);
}

static const char *file_of(cf_scope *scope, const cJSON *row)
{
    const bool is_pieces = strcmp(cf_json_text(cf_json_get(row, "keys"), "model"), "llama") == 0;
    const cf_span base = test_tokenizer(scope, is_pieces ? "llama2" : "llama3");
    gguf_file *const file = test_gguf_of(model_of(scope, ROWS), &p64_f32);

    for (size_t i = file->value_count; i-- > 0;)
        if (cf_after_prefix(file->values[i].key, "tokenizer."))
            test_drop_key(file, file->values[i].key);
    add_lists(scope, file, row, cf_vocabulary_from_json(scope, base), is_pieces);
    if (cf_json_text(row, "title"))
        gguf_add_text(scope, file, "general.name", cf_json_text(row, "title"));
    CF_EACH_JSON (value, cf_json_get(row, "keys")) {
        const char *const key = cf_sprintf(scope, "tokenizer.ggml.%s", value->string);

        if (cJSON_IsString(value))
            gguf_add_text(scope, file, key, value->valuestring);
        else if (cJSON_IsNumber(value))
            gguf_add_u32(scope, file, key, (uint32_t)value->valueint);
        else
            gguf_add_integer(scope, file, key, GGUF_BOOL, cJSON_IsTrue(value));
    }
    return test_save_gguf(scope, file);
}

const char *test_text_source(cf_scope *scope, const cJSON *row)
{
    return cf_json_get(row, "keys") ? file_of(scope, row) : folder_of(scope, row);
}
