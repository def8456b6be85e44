#include "sources/hf/safetensors.h"
#include "sources/text_parts.h"

#include "base/file.h"
#include "base/text.h"
#include "tests/support/sources.h"

#include <unistd.h>

static const cf_source *open_source(cf_scope *scope, const char *path)
{
    return cf_source_open(scope, &test_reference_ops, path, CF_DEPTH_OPEN);
}

static void open_job(cf_scope *scope, void *path)
{
    open_source(scope, path);
}

static void assert_cannot_open(char *path, const char *words)
{
    cf_error error;

    assert_int_not_equal(cf_try(&error, open_job, path), CF_OK);
    assert_contains(error.message, words);
}

/* As the Hugging Face cache holds a model: links to files elsewhere. */
static char *linked_folder(cf_scope *scope, const test_checkpoint *model)
{
    char *const folder = cf_folder_temporary(scope);
    const cf_span parts[] = {safetensors_write(scope, model->tensors.items, 2),
                             safetensors_write(scope, model->tensors.items + 2, model->tensors.count - 2)};

    for (int i = 0; i < 2; i++)
        assert_int_equal(symlink(test_write_file(scope, "blob", parts[i]),
                                 cf_sprintf(scope, "%s/%d.safetensors", folder, i)),
                         0);
    return folder;
}

static void put_index(cf_scope *scope, const char *folder, const char *name, const char *file)
{
    test_put_file(
        scope, folder, "model.safetensors.index.json",
        cf_sprintf(scope,
                   "{\"weight_map\":{\"lm_head.weight\":\"0.safetensors\",\"model.embed_tokens.weight\":"
                   "\"0.safetensors\",\"%s\":\"%s\"}}",
                   name, file));
}

TEST(joins_the_files_of_an_index_and_stays_in_its_folder)
{
    const test_checkpoint *const model = test_llama(scope);
    char *const folder = linked_folder(scope, model);

    assert_cannot_open(folder, "no index joins them");
    put_index(scope, folder, "model.norm.weight", "1.safetensors");
    assert_int_equal(open_source(scope, folder)->tensors.count, model->tensors.count);
    assert_int_equal(open_source(scope, folder)->extent, CF_NO_SETTINGS);

    put_index(scope, folder, "model.norm.weight", "../1.safetensors");
    assert_cannot_open(folder, "in the same folder");
    put_index(scope, folder, "model.norm.weight", cf_sprintf(scope, "%s/1.safetensors", folder));
    assert_cannot_open(folder, "in the same folder");
    put_index(scope, folder, "model.norm.weight", "2.safetensors");
    assert_cannot_open(folder, "2.safetensors");
    put_index(scope, folder, "model.other.weight", "1.safetensors");
    assert_cannot_open(folder, "does not hold model.other.weight");
    test_put_file(scope, folder, "model.safetensors.index.json", "{}");
    assert_cannot_open(cf_sprintf(scope, "%s/model.safetensors.index.json", folder), "no weight_map");
    assert_cannot_open(cf_folder_temporary(scope), "no .safetensors file");
    assert_cannot_open(test_write_text(scope, "model.gguf", "<html>"), "not P64, CMF, GGUF or safetensors");
}

TEST(finds_the_chat_settings_wherever_transformers_puts_them)
{
    char *const folder = test_llama_folder(scope);
    const cf_source *source = open_source(scope, cf_sprintf(scope, "%s/model.safetensors", folder));
    cf_roles roles = cf_source_roles(scope, source, NULL);

    assert_true(!source->chat_template && roles.bos == 0 && roles.pad == CF_NO_TOKEN &&
                roles.stop_count == 1 && roles.stops[0].id == 1);
    test_put_file(scope, folder, "generation_config.json",
                  "\xef\xbb\xbf{\"eos_token_id\": [4, 1],\r\n\"pad_token_id\": 3}");
    test_put_file(scope, folder, "chat_template.json", "{\"chat_template\":\"oldest\"}");
    source = open_source(scope, folder);
    roles = cf_source_roles(scope, source, NULL);
    assert_true(roles.pad == 3 && roles.stop_count == 2 && roles.stops[0].id == 4);
    assert_string_equal(source->chat_template, "oldest");

    test_put_file(scope, folder, "chat_template.jinja", " \n");
    test_put_file(scope, folder, "tokenizer_config.json",
                  "{\"chat_template\":[{},{\"name\":\"tools\",\"template\":\"x\"},{\"name\":\"default\","
                  "\"template\":\"older\"}]}");
    assert_string_equal(open_source(scope, folder)->chat_template, "older");
    test_put_file(scope, folder, "chat_template.jinja", "newest");
    assert_string_equal(open_source(scope, folder)->chat_template, "newest");
    test_put_file(scope, folder, "generation_config.json", "{\"eos_token_id\": [4, \"1\"]}");
    assert_contains(test_try_making(scope, "m.cmf", "convert", folder).err, "eos_token_id is not a number");
}

TEST(takes_the_tokenizer_less_its_bom)
{
    char *const folder = test_llama_folder(scope);

    test_put_file(scope, folder, "tokenizer.json", "\xef\xbb\xbf{}");
    assert_true(cf_span_equal(open_source(scope, folder)->tokenizer_json, cf_span_of("{}")));
}
