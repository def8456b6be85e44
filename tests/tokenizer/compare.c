/* `diff` and `check --source` judge tokenizers by what they do. */
#include "base/text.h"
#include "tests/support/text_sources.h"

#include <stdio.h>

/* Rows as test_text_source takes them, with ' for ". */
#define FOLDER(base, files) "{'base':'" base "','files':{" files "}}"
#define STEPS(base, steps) FOLDER(base, "'tokenizer':{" steps "}")
#define CUTS(base, step) STEPS(base, "'pre_tokenizer':{'type':'Sequence','pretokenizers':[" step "]}")
#define SPLIT(regex) "{'type':'Split','pattern':{'Regex':'" regex "'},'behavior':'Isolated','invert':false}"
#define BYTES(more) "{'type':'ByteLevel','add_prefix_space':false" more "}"
#define TOKENS(think)                                                                                        \
    "'tokens':{'<|endoftext|>':3,'<|im_start|>':3,'<|im_end|>':3,'<think>':" think ",'</think>':4}"
#define FILE_WITH(think, keys)                                                                               \
    "{" TOKENS(think) ",'keys':{'model':'gpt2','bos_token_id':414,'eos_token_id':414," keys "}}"
#define GGUF(keys) FILE_WITH("4", keys)
#define PIECES(keys, more)                                                                                   \
    "{" TOKENS("4") more ",'keys':{'model':'llama','bos_token_id':421,'eos_token_id':421" keys "}}"
#define UNKNOWN "'tokenizer_config':{'unk_token':'<unk>'}"

static const char *source_of(cf_scope *scope, const char *row)
{
    return test_text_source(scope, test_parse_json(scope, test_requote(scope, row)));
}

TEST(pairs_of_tokenizers_get_one_of_three_verdicts)
{
    static const struct {
        const char *a, *b;
        int status;
        const char *words;
    } rows[] = {
        {FOLDER("gpt2", ""), CUTS("gpt2", BYTES(",'trim_offsets':true")), 0, ""},
        {FOLDER("smollm", ""), CUTS("smollm", SPLIT("\\\\p{N}") "," BYTES("")), 0, ""},
        {FOLDER("gemma", ""),
         STEPS("gemma", "'normalizer':null,'pre_tokenizer':{'type':'Metaspace','replacement':'\\u2581','"
                        "prepend_scheme':'never','split':false}"),
         0, ""},
        {FOLDER("llama3", ""), GGUF("'pre':'llama-bpe','add_bos_token':false"), 0, ""},
        {GGUF("'pre':'starcoder'"), GGUF("'pre':'smollm'"), 0, ""},
        {GGUF("'pre':'kimi-k2'"), GGUF("'pre':'kimi-k2'"), 0, ""},
        {FOLDER("qwen2", ""), GGUF("'pre':'qwen2'"), 0, "the normalizer is NFC against none"},
        {FOLDER("llama2", UNKNOWN), PIECES("", ""), 0, ""},
        {FOLDER("mistral", UNKNOWN), PIECES(",'add_bos_token':false", ""), 0, "the leading space"},
        {FOLDER("smollm", "'tokenizer_config':{'tokenizer_class':'GPT2Tokenizer'}"),
         GGUF("'pre':'smollm','add_bos_token':true"), 0, ""},
        {FOLDER("smollm", "'tokenizer_config':{'tokenizer_class':'GPT2Tokenizer'}"),
         GGUF("'pre':'gpt-2','add_bos_token':true"), 0, ""},

        {FOLDER("llama3", ""), GGUF("'pre':'default'"), 1, "they cut text into words differently: \""},
        {GGUF("'pre':'gpt-2'"), GGUF("'add_bos_token':false"), 1, "they cut text into words differently"},
        {FOLDER("llama3", ""), GGUF("'pre':'llama-bpe'"), 1, "only B starts a text with BOS"},
        {FOLDER("smollm", ""), GGUF("'pre':'smollm'"), 1, "only A starts a text with BOS"},
        {GGUF("'pre':'gpt-2'"), GGUF("'pre':'gpt-2','add_eos_token':true"), 1, "the text, 414"},
        {FOLDER("gpt2", ""), FILE_WITH("1", "'pre':'gpt-2'"), 1, "\"<think>\" is an added token in only one"},
        {FOLDER("gpt2", "'generation_config':{'eos_token_id':[414,7]}"), GGUF("'pre':'gpt-2'"), 1,
         "only A has the stop token 7"},
        {STEPS("gpt2", "'normalizer':{'type':'Lowercase'}"), GGUF("'pre':'gpt-2'"), 1, "Lowercase"},
        {FOLDER("llama2", UNKNOWN), PIECES(",'add_space_prefix':false", ""), 1, "the leading space"},
        {FOLDER("llama2", UNKNOWN), PIECES("", ",'tie':1000"), 1, "they merge in another order"},
        {PIECES("", ""), PIECES("", ",'tie':1000"), 1, "they merge in another order"},
        {FOLDER("mistral", "'tokenizer_config':{'tokenizer_class':'LlamaTokenizer','legacy':true}"),
         FOLDER("mistral", "'tokenizer_config':{'tokenizer_class':'LlamaTokenizer'}"), 1,
         "the leading space"},

        {FOLDER("gpt2", ""), FOLDER("gpt2", "'tokenizer_config':{'tokenizer_class':'CohereTokenizer'}"), 2,
         "tokenizer_class"},
        {FOLDER("gpt2", ""), FOLDER("gpt2", "'tokenizer_config':{'split_special_tokens':true}"), 2,
         "split_special_tokens"},
        {FOLDER("gpt2", ""), GGUF("'pre':'kimi-k2'"), 2, "kimi-k2"},
        {FOLDER("gpt2", ""), CUTS("gpt2", SPLIT("qqq") "," BYTES("")), 2,
         "they cut text into words differently"},
        {FOLDER("gpt2", ""), STEPS("gpt2", "'normalizer':{'type':'Nmt'}"), 2, "Nmt"},
    };

    for (size_t i = 0; i < CF_COUNT(rows); i++)
        assert_verdict(scope, source_of(scope, rows[i].a), source_of(scope, rows[i].b), rows[i].status,
                       rows[i].words);
}

static const char *folder_without_first_merge(cf_scope *scope)
{
    const char *const folder = source_of(scope, FOLDER("llama2", UNKNOWN));
    cJSON *const json =
        cf_json_copy(scope, cf_json_read_file(scope, cf_sprintf(scope, "%s/tokenizer.json", folder)));

    cJSON_DeleteItemFromArray(cJSON_GetObjectItem(cJSON_GetObjectItem(json, "model"), "merges"), 0);
    test_put_file(scope, folder, "tokenizer.json", cf_json_print(scope, json));
    return folder;
}

TEST(lists_of_merges_are_judged_by_the_ids_that_they_give)
{
    const char *const folder = source_of(scope, FOLDER("llama2", UNKNOWN));
    const char *const gguf = source_of(scope, PIECES("", ""));

    assert_verdict(scope, folder, test_convert(scope, gguf, "m.cmf", NULL), 0, "");
    assert_verdict(scope, folder, test_convert(scope, gguf, "m.p64", NULL), 0, "");
    assert_verdict(scope, folder, folder_without_first_merge(scope), 1, " gives ");
}

TEST(added_tokens_that_overlap_are_listed_as_a_loss)
{
    static const char *const rows[][2] = {
        {"'xy':4,'yzw':4", "in \"xyzw\""}, {"'xyz':4,'zw':4", NULL}, {"'xx':4,'xxx':4,'xxxxx':4", NULL}};

    for (size_t i = 0; i < CF_COUNT(rows); i++) {
        const char *const source = source_of(
            scope, cf_sprintf(scope, "{'tokens':{%s},'keys':{'model':'gpt2','pre':'gpt-2'}}", rows[i][0]));
        const test_result result = test_try_making(scope, "m.cmf", "convert", source);

        assert_status(result, 0);
        assert_int_equal(strstr(result.out, "overlap") != NULL, rows[i][1] != NULL);
        assert_contains(result.out, rows[i][1] ? rows[i][1] : "");
    }
}

TEST(a_file_that_lost_part_of_its_sources_tokenizer_fails_the_check)
{
    static const char *const rows[][3] = {
        {FOLDER("gpt2", "'config':{'eos_token_id':[414,416]}"), FOLDER("gpt2", ""),
         "only the source has the stop token 416"},
        {FOLDER("smollm", ""), STEPS("smollm", "'post_processor':null"),
         "only the source starts a text with BOS"},
        {FOLDER("gpt2", "'tokenizer_config':{'pad_token':'<|pad|>'}"), FOLDER("gpt2", ""),
         "\"<|pad|>\" against nothing"},
        {GGUF("'pre':'gpt-2'"), FILE_WITH("4", "'pre':'qwen2'"), "they cut text into words differently"},
    };

    for (size_t i = 0; i < CF_COUNT(rows); i++) {
        const char *const source = source_of(scope, rows[i][0]);
        const char *const poorer = source_of(scope, rows[i][1]);

        assert_check(scope, test_convert(scope, poorer, "m.cmf", NULL), source, 1, rows[i][2]);
        assert_check(scope, test_convert(scope, poorer, "m.p64", NULL), source, 1, rows[i][2]);
    }
}

TEST(a_converter_may_stop_at_any_end_that_the_folder_names)
{
    static const struct {
        const char *folder;
        int status;
    } rows[] = {
        {FOLDER("gpt2", "'config':{'eos_token_id':414,'eod_token_id':416}"), 0},
        {FOLDER("gpt2", "'generation_config':{'eos_token_id':414,'eot_token_id':[416]}"), 0},
        {FOLDER("gpt2", "'config':{'eos_token_id':414,'text_config':{'eos_token_id':416}}"), 0},
        {FOLDER("gpt2", "'tokenizer_config':{'eom_token':'<|im_end|>'}"), 0},
        {FOLDER("gpt2", "'config':{'eos_token_id':414,'eoi_token_id':416}"), 1},
        {FOLDER("gpt2", ""), 1},
    };
    const char *const file = test_convert(
        scope, source_of(scope, FOLDER("gpt2", "'config':{'eos_token_id':[414,416]}")), "m.cmf", NULL);

    for (size_t i = 0; i < CF_COUNT(rows); i++)
        assert_check(scope, file, source_of(scope, rows[i].folder), rows[i].status,
                     "only the file has the stop token 416");
}

TEST(a_converter_may_stop_where_the_template_ends_a_turn)
{
#define CHAT "'tokenizer_config':{'chat_template':'{{ m }}<|im_end|>'}"
    assert_check(scope,
                 test_convert(scope,
                              source_of(scope, FOLDER("gpt2", CHAT ",'config':{'eos_token_id':[414,416]}")),
                              "m.cmf", NULL),
                 source_of(scope, FOLDER("gpt2", CHAT)), 0, "only the file has the stop token 416");
}

TEST(a_ggufs_end_of_turn_must_be_kept)
{
    assert_check(
        scope,
        test_convert(scope, source_of(scope, FOLDER("gpt2", "'config':{'bos_token_id':414}")), "m.cmf", NULL),
        source_of(scope, GGUF("'pre':'gpt-2'")), 1, "only the source has the stop token 416");
}

TEST(a_tokenizer_in_a_format_that_we_cannot_read_gives_no_verdict)
{
    const char *const folder = source_of(scope, FOLDER("gpt2", ""));
    const char *const file = test_convert(scope, folder, "m.cmf", NULL);

    assert_int_equal(rename(cf_sprintf(scope, "%s/tokenizer.json", folder),
                            cf_sprintf(scope, "%s/tokenizer.model", folder)),
                     0);
    assert_verdict(scope, folder, file, 2, "tokenizer.model");
}

TEST(a_broken_tokenizer_file_is_refused_with_the_cause)
{
    static const char *const rows[][3] = {
        {"tokenizer.json", "", "the file is empty"},
        {"tokenizer_config.json", "[]", "tokenizer_config.json is not a JSON object"},
        {"tokenizer_config.json", "{\"eos_token\":7}", "eos_token of its tokenizer's settings has no text"},
        {"added_tokens.json", "{\"<x>\":\"7\"}", "\"<x>\" has no id"},
    };

    for (size_t i = 0; i < CF_COUNT(rows); i++) {
        const char *const folder = source_of(scope, FOLDER("gpt2", ""));

        test_put_file(scope, folder, rows[i][0], rows[i][1]);
        assert_contains(test_try_making(scope, "m.cmf", "convert", folder).err, rows[i][2]);
    }
}

TEST(forward_frames_the_prompt_as_the_source_does)
{
    static const char *const rows[][4] = {
        {GGUF("'pre':'llama-bpe','add_eos_token':true"), "m.cmf", "<think>", "[414,417,414]"},
        {GGUF("'pre':'tekken'"), "m.p64", "<think>", "[414,417]"},
        {FOLDER("smollm", "'config':{'bos_token_id':5}"), "m.cmf", "<think>", "[414,417]"},
        {FOLDER("smollm", ""), "m.p64", "<think>", "[414,417]"},
        {FOLDER("smollm", ""), "m.cmf", "<|endoftext|><think>", "[414,417]"},
    };

    for (size_t i = 0; i < CF_COUNT(rows); i++) {
        const char *const file = test_convert(scope, source_of(scope, rows[i][0]), rows[i][1], NULL);
        const test_result result = test_conform(scope, "forward", file, "--prompt", rows[i][2], "--json");

        assert_string_equal(cf_json_print(scope, test_printed(scope, result, "tokens")), rows[i][3]);
    }
}
