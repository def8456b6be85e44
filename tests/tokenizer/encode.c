#include "base/text.h"
#include "conformance/suite/text/golden.h"
#include "conformance/suite/text/ids.h"
#include "sources/tokenizer/characters.h"
#include "sources/tokenizer/pattern.h"
#include "sources/tokenizer/tokenizer.h"
#include "tests/support/subject.h"

static void assert_cases(cf_scope *scope, const cf_vocabulary *vocabulary, const cJSON *cases,
                         const char *name)
{
    const cf_tokenizer *const tokenizer = cf_tokenizer_new(scope, vocabulary);

    assert_non_null(cases->child);
    CF_EACH_JSON (row, cases) {
        const char *const text = cf_json_text(row, "text");
        size_t count;
        const uint32_t *const ids =
            cf_tokenizer_encode(scope, tokenizer, cf_text_to_bytes(scope, text), &count);

        if (!cJSON_Compare(cf_ids_of_text(scope, vocabulary, text), cf_json_get(row, "ids"), true))
            test_fail("%s gives other ids for \"%s\"", name, text);
        assert_string_equal(cf_text_from_bytes(scope, cf_tokenizer_decode(scope, tokenizer, ids, count)),
                            cf_json_text(row, "decoded"));
    }
}

TEST(matches_the_tokenizers_package)
{
    const cJSON *const golden = cf_tokenize_golden(scope);

    CF_EACH_JSON (entry, cf_json_get(golden, "tokenizers")) {
        const char *const name = cf_json_text(entry, "name");

        assert_cases(scope, cf_vocabulary_from_json(scope, cf_golden_tokenizer(scope, golden, name)),
                     cf_json_get(entry, "cases"), name);
    }
}

TEST(matches_the_samples)
{
    static const char *const rows[][2] = {{"cmf/qwen2-q8_row.cmf", "qwen2"},
                                          {"cmf/pipeline-lumina.cmf", "qwen2"},
                                          {"p64/llama-q4_k_m-early.p64", "llama3"},
                                          {"p64/llama-q5_0-packed.p64", "llama3"}};

    for (size_t i = 0; i < CF_COUNT(rows); i++) {
        const char *const cases =
            test_shared_path(scope, cf_sprintf(scope, "samples/tokenizer/%s.cases.json", rows[i][1]));
        const cf_container *const file = test_load(scope, test_sample_path(scope, rows[i][0]));

        assert_cases(scope, cf_vocabulary_of(scope, file),
                     cf_json_get(cf_json_read_file(scope, cases), "cases"), rows[i][0]);
    }
}

TEST(any_text_comes_back_from_its_ids)
{
    static const char *const names[] = {"gpt2", "llama3", "gemma"};
    static const uint32_t limits[] = {0x80, 0x80, 0x800, 0x2500, 0x110000};
    cf_random random = {1};

    for (size_t i = 0; i < CF_COUNT(names); i++) {
        const cf_tokenizer *const tokenizer = cf_tokenizer_new(scope, test_vocabulary(scope, names[i]));
        cf_buffer text = {.scope = scope};
        size_t count;

        while (text.size < 20000) {
            const uint32_t code =
                (uint32_t)cf_random_below(&random, limits[cf_random_below(&random, CF_COUNT(limits))]);

            if ((code < 0xd800 || code > 0xdfff) && code != 0x2581)
                cf_append_character(&text, code);
        }

        const uint32_t *const ids = cf_tokenizer_encode(scope, tokenizer, cf_buffer_span(&text), &count);
        assert_true(cf_span_equal(cf_tokenizer_decode(scope, tokenizer, ids, count), cf_buffer_span(&text)));
    }
}

TEST(one_endless_word_merges_from_the_left)
{
    const cf_vocabulary *const vocabulary =
        cf_vocabulary_from_json(scope, cf_span_of("{\"model\":{\"vocab\":{\"aaaa\":2,\"a\":0,\"aa\":1},"
                                                  "\"merges\":[\"#version: 0.2\",\"a a\",\"aa aa\"]}}"));
    uint8_t *const text = CF_NEW(scope, uint8_t, 100003);
    size_t count;

    memset(text, 'a', 100003);
    const uint32_t *const ids =
        cf_tokenizer_encode(scope, cf_tokenizer_new(scope, vocabulary), (cf_span){text, 100003}, &count);
    assert_int_equal(count, 25002);
    assert_memory_equal(ids + 24999, ((uint32_t[]){2, 1, 0}), 3 * sizeof *ids);
}

/* As Unicode recommends, and `tokenizers` does: one for each longest start of a character. */
TEST(broken_characters_decode_as_replacements)
{
    cf_buffer out = {.scope = scope};

    cf_append_lossy(&out, cf_span_of("a\xf0\x9f\x99"
                                     "b\xe0\x80\xc3"));
    assert_string_equal(cf_buffer_text(&out), "a\ufffdb\ufffd\ufffd\ufffd");

    const cf_tokenizer *const tokenizer = cf_tokenizer_new(scope, test_vocabulary(scope, "llama2"));
    const uint32_t ids[] = {1 + 0xe4, 1 + 0xbd, 99999};
    assert_true(cf_span_equal(cf_tokenizer_decode(scope, tokenizer, ids, 3), cf_span_of("\ufffd\ufffd")));
    assert_true(cf_span_equal(cf_tokenizer_piece(scope, tokenizer, ids[0]), cf_span_of("\xe4")));
    assert_true(cf_span_equal(
        cf_tokenizer_piece(scope, tokenizer,
                           cf_vocabulary_find(cf_tokenizer_vocabulary(tokenizer), cf_span_of(CF_METASPACE))),
        cf_span_of(" ")));
}

static void encode_with(cf_scope *scope, void *json)
{
    const cf_tokenizer *const tokenizer =
        cf_tokenizer_new(scope, cf_vocabulary_from_json(scope, cf_span_of(json)));

    cf_tokenizer_encode(scope, tokenizer, cf_span_of("aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!"),
                        &(size_t){0});
}

#define MODEL(members) "{'model':{'vocab':{'a':0},'merges':[]" members "}}"
#define WITH(members) "{'model':{'vocab':{'a':0},'merges':[]}," members "}"
#define SPLIT(regex) WITH("'pre_tokenizer':{'type':'Split','pattern':{'Regex':'" regex "'}}")
#define GROW "{'type':'Replace','pattern':{'String':'a'},'content':'aaaaaaaaaaaaaaaaaaaa'}"

TEST(refusals_name_their_cause)
{
    static const struct {
        const char *json;
        cf_status status;
        const char *message;
    } rows[] = {
        {"{", CF_INVALID, "not JSON"},
        {"[]", CF_INVALID, "not a JSON object"},
        {"{'model':7,'x':[{'y':'\\\\'},null]}", CF_INVALID, "no model"},
        {"{'model':{'vocab':{'a':1.5}}}", CF_INVALID, "whole number"},
        {"{'model':{'vocab':{'a':1E2}}}", CF_INVALID, "whole number"},
        {"{'model':{'vocab':{},'merges':['a']}}", CF_INVALID, "one space"},
        {"{'model':{'vocab':{},'merges':['a b c']}}", CF_INVALID, "one space"},
        {"{'model':{'vocab':{},'merges':[['a']]}}", CF_INVALID, "pair of strings"},
        {"{'model':{'vocab':{},'merges':[['a','b','c']]}}", CF_INVALID, "more than two"},
        {"{'model':{'vocab':{'a':0},'merges':['b a']}}", CF_INVALID, "lacks the first"},
        {"{'model':{'vocab':{'a':0},'merges':[['a','']]}}", CF_INVALID, "lacks the second"},
        {"{'model':{'vocab':{'a':0},'merges':['a a']}}", CF_INVALID, "lacks the result"},
        {"{'model':{'type':'Unigram','vocab':[7]}}", CF_INVALID, "no text"},
        {"{'model':{'type':'Unigram','vocab':[['a',0.5]]}}", CF_UNSUPPORTED, "Unigram"},
        {"{'model':{'vocab':{}}}", CF_UNSUPPORTED, "without merges"},
        {MODEL(",'dropout':0.1"), CF_UNSUPPORTED, "dropout"},
        {MODEL(",'continuing_subword_prefix':'','end_of_word_suffix':'</w>'"), CF_UNSUPPORTED,
         "end_of_word_suffix"},
        {MODEL(",'byte_fallback':1"), CF_INVALID, "byte_fallback"},
        {WITH("'added_tokens':[{'id':1}]"), CF_INVALID, "added token"},
        {WITH("'added_tokens':[{'content':'x'}]"), CF_INVALID, "added token"},
        {WITH("'normalizer':{'type':'Precompiled'}"), CF_UNSUPPORTED, "normalizer Precompiled"},
        {WITH("'normalizer':{}"), CF_INVALID, "no type"},
        {WITH("'normalizer':{'type':'Prepend'}"), CF_INVALID, "prepend"},
        {WITH("'normalizer':{'type':'Sequence','normalizers':[" GROW "," GROW "]}"), CF_LIMIT, "normalised"},
        {WITH("'decoder':{'type':'CTC'}"), CF_UNSUPPORTED, "decoder CTC"},
        {WITH("'pre_tokenizer':{'type':'UnicodeScripts'}"), CF_UNSUPPORTED, "UnicodeScripts"},
        {WITH("'pre_tokenizer':{'type':'Punctuation','behavior':'Odd'}"), CF_UNSUPPORTED, "Odd"},
        {WITH("'pre_tokenizer':{'type':'Metaspace','replacement':'_','prepend_scheme':'odd'}"),
         CF_UNSUPPORTED, "odd"},
        {SPLIT("[a&&b]"), CF_UNSUPPORTED, "classes"},
        {SPLIT("[a[^b]]"), CF_UNSUPPORTED, "classes"},
        {SPLIT("[[:alpha:]]"), CF_UNSUPPORTED, "classes"},
        {SPLIT("a{1,3}+"), CF_UNSUPPORTED, "repeat"},
        {SPLIT("a{,3}"), CF_UNSUPPORTED, "repeat"},
        {SPLIT("(?m:.)"), CF_UNSUPPORTED, "option"},
        {SPLIT("(*ACCEPT)"), CF_UNSUPPORTED, "option"},
        {SPLIT("\\\\h"), CF_UNSUPPORTED, "escape"},
        {SPLIT("\\\\K"), CF_UNSUPPORTED, "escape"},
        {SPLIT("a\\\\"), CF_UNSUPPORTED, "escape"},
        {SPLIT("\\\\v[\\\\S]\\\\p{^L}("), CF_UNSUPPORTED, "parenthesis"},
        {SPLIT("(a|aa)+$"), CF_LIMIT, "too long"},
    };

    for (size_t i = 0; i < CF_COUNT(rows); i++)
        assert_job_fails(encode_with, test_requote(scope, rows[i].json), rows[i].status, rows[i].message);
}

TEST(the_command_prints_ids_pieces_and_text)
{
    const char *const model = test_subject_file(scope, (cf_fixture){0});
    const char *const text = "the\r\n<|im_end|>\033";
    const char *const ids =
        cf_json_print(scope, cf_ids_of_text(scope, test_vocabulary(scope, "qwen2"), text));

    assert_contains(test_conform(scope, "tokenize", model, text, "--json").out, "\"ids\"");
    assert_string_equal(
        cf_sprintf(scope, "[%s]", strtok(test_conform(scope, "tokenize", model, text).out, "\n")), ids);
    const test_result from_file =
        test_conform(scope, "tokenize", model, "--json", "--from", test_write_text(scope, "text", text));
    const test_result decoded = test_conform(scope, "tokenize", model, "--decode", ids, "--json");
    assert_string_equal(cf_json_print(scope, test_printed(scope, from_file, "ids")), ids);
    assert_string_equal(cJSON_GetStringValue(test_printed(scope, decoded, "text")), text);
    assert_contains(test_conform(scope, "tokenize", model, text, "--pieces").out, "\"\\x1b\"");
    assert_contains(test_conform(scope, "tokenize", model, "\xff").err, "not UTF-8");
    assert_contains(test_conform(scope, "tokenize", model, "--decode", "9999").err, "not the id of a token");
    assert_status(test_conform(scope, "tokenize", model), 2);
}

TEST(a_match_may_outgrow_the_default_stack)
{
    enum { SIZE = 200000 };
    uint8_t *const text = memset(cf_alloc(scope, SIZE, 1), 'a', SIZE);
    const cf_pattern *const pattern = cf_pattern_regex(scope, "(?:a|bc)+");
    cf_search search = {.text = {text, SIZE}};

    text[SIZE / 2] = ' ';
    assert_true(cf_pattern_next(pattern, &search));
    assert_int_equal(search.end, SIZE / 2);
    assert_true(cf_pattern_next(pattern, &search));
    assert_int_equal(search.end, SIZE);
}
