/* Files that other people's software wrote, with its own answers: see golden/make_corpus.py. */
#include "base/crypto.h"
#include "base/file.h"
#include "base/text.h"
#include "conformance/suite/dtypes/answer.h"
#include "reference/model/infer.h"
#include "tests/support/sources.h"
#include "tests/support/tiny.h"

#define FOLDER "corpus/writers/"

static const cJSON *recorded(cf_scope *scope, const char *key)
{
    const cJSON *const value = cf_json_get(cf_json_read_file(scope, FOLDER "manifest.json"), key);

    assert_true(cJSON_GetArraySize(value) > 0);
    return value;
}

static const char *unpacked(cf_scope *scope, const char *name)
{
    const char *const path = test_fresh_path(scope, name);
    const char *const packed = cf_sprintf(scope, FOLDER "%s.gz", name);

    assert_status(test_shell(scope, "gzip -dc \"$0\" >\"$1\"", packed, path), 0);
    return path;
}

TEST(each_of_cortiqs_files_is_valid_and_the_same_model_as_its_source)
{
    CF_EACH_JSON (name, recorded(scope, "cmf")) {
        const char *const path = unpacked(scope, name->valuestring);

        assert_status(test_conform(scope, "check", path), 0);
        assert_status(test_conform(scope, "diff", (FOLDER "llama"), path), 0);
    }
}

/* config is NULL, or supplies the settings that the file has no place for. */
static void assert_gives_the_logits(cf_scope *scope, const char *path, const cJSON *config)
{
    const cf_span expected = cf_file_map(scope, FOLDER "logits.f32");
    cJSON *const request = cf_json_new_object(scope);

    cf_json_put_text(request, "file", path);
    cf_json_put_copy(request, "tokens", recorded(scope, "ids"));
    if (config)
        cf_json_put_copy(cf_json_put_object(request, "params"), "config", config);

    const cf_model_request *const r = cf_model_request_read(scope, &test_reference_ops, request);
    const size_t count = r->count * r->model->settings.vocab;
    assert_int_equal(expected.size, count * sizeof(float));
    assert_within((const float *)(const void *)expected.data,
                  cf_logits(scope, &r->math, r->model, r->tokens, r->count), count, 2e-4, path);
}

TEST(cortiqs_conversion_and_ours_give_the_logits_of_transformers)
{
    assert_gives_the_logits(scope, unpacked(scope, "llama-f16.cmf"), NULL);
    assert_gives_the_logits(scope, test_convert(scope, FOLDER "llama", "ours.cmf", NULL), NULL);
}

/* The corpus has no P64 writer, so the file is ours and only the answers are other people's. */
TEST(our_p64_is_the_same_model_and_gives_the_logits_of_transformers)
{
    const char *const ours = test_convert(scope, FOLDER "llama", "ours.p64", NULL);

    assert_status(test_conform(scope, "check", ours), 0);
    assert_status(test_conform(scope, "diff", unpacked(scope, "llama-q8.cmf"), ours), 0);
    assert_gives_the_logits(scope, ours, cf_json_read_file(scope, FOLDER "llama/config.json"));
}

TEST(the_tokenizer_in_cortiqs_file_gives_the_ids_of_tokenizers)
{
    cJSON *const request = cf_json_read_file(scope, FOLDER "manifest.json");
    cJSON *const reply = cf_json_new_object(scope);

    cf_json_put_text(request, "file", unpacked(scope, "llama-q8.cmf"));
    cf_operation_tokenize.serve(scope, &test_reference_ops, request, reply);
    assert_true(cf_json_equal(scope, cf_json_get(reply, "ids"), recorded(scope, "ids")));
}

TEST(ggufs_blocks_decode_to_its_own_values)
{
    const cf_source *const source =
        cf_source_open(scope, &test_reference_ops, FOLDER "blocks.gguf", CF_DEPTH_OPEN);
    const cJSON *const digests = recorded(scope, "blocks.gguf");

    CF_EACH_JSON (digest, digests) {
        const cf_tensor *const tensor = cf_tensors_require(scope, &source->tensors, digest->string);
        const cf_span values = {(const uint8_t *)cf_decode_all(scope, &tensor->payload),
                                cf_tensor_elements(tensor) * sizeof(float)};

        assert_string_equal(cf_sha256_hex(scope, values), digest->valuestring);
    }
}
