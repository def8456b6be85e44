#include "sources/tokenizer/translate.h"
#include "base/text.h"
#include "conformance/suite/text/golden.h"
#include "conformance/suite/text/ids.h"
#include "sources/tokenizer/compare.h"
#include "sources/tokenizer/tokenizer.h"
#include "tests/support/subject.h"

static const char *ids_of(cf_scope *scope, const cf_vocabulary *vocabulary, const char *text)
{
    return cf_json_print(scope, cf_ids_of_text(scope, vocabulary, text));
}

static const cf_vocabulary *through_json(cf_scope *scope, const cf_vocabulary *vocabulary)
{
    return cf_vocabulary_from_json(scope, cf_vocabulary_json(scope, vocabulary));
}

TEST(a_tokenizer_survives_q42t_and_the_way_back)
{
    CF_EACH_JSON (entry, cf_json_get(cf_tokenize_golden(scope), "tokenizers")) {
        if (!cf_json_text(entry, "pre"))
            continue;

        const cf_vocabulary *const source = test_vocabulary(scope, cf_json_text(entry, "name"));
        const q42t_tokenizer section =
            cf_vocabulary_q42t(scope, source, NULL, CF_NO_TOKEN, source->added[2].token.id, true);
        const cf_vocabulary *const back =
            through_json(scope, cf_vocabulary_from_q42t(scope, &section, CF_AS_PUBLISHED));

        assert_true(cf_span_equal(section.pre_tokenizer, cf_span_of(cf_json_text(entry, "pre"))));
        assert_false(section.add_bos);
        assert_int_equal(section.stop_count, 2);
        /* Q42T takes <unk> for an added token, which it is not in this tokenizer.json. */
        const char *const gap = cf_vocabulary_gap(scope, source, back).message;
        assert_true(!gap || cf_after_prefix(gap, "\"<unk>\" is an added token"));
        CF_EACH_JSON (row, cf_json_get(entry, "cases"))
            assert_string_equal(ids_of(scope, back, cf_json_text(row, "text")),
                                cf_json_print(scope, cf_json_get(row, "ids")));
    }
}

static cf_gguf_vocabulary lists_of(cf_scope *scope, const char *model, const char *tokens)
{
    cf_gguf_vocabulary gguf = {.model = model};
    char **const words = cf_split(scope, tokens, ",", &gguf.token_count);
    cf_span *const spans = CF_NEW(scope, cf_span, gguf.token_count);

    for (size_t i = 0; i < gguf.token_count; i++)
        spans[i] = cf_span_of(words[i]);
    gguf.tokens = spans;
    return gguf;
}

TEST(sentencepiece_joins_the_pair_of_highest_score)
{
    cf_gguf_vocabulary gguf =
        lists_of(scope, "llama", "<unk>,<s>,<0x0A>,\u2581,a,b,c,ab,bc,\u2581a,\u2581abc,x y");

    gguf.scores = (const float[]){0, 0, 0, -9, -9, -9, -9, -3, -1, -2, -4, -5};
    gguf.types = (const int32_t[]){2, 3, 6, 1, 1, 1, 1, 1, 1, 1, 1, 4};
    gguf.add_space_prefix = true;
    gguf.frame = cf_frame_between(1, CF_NO_TOKEN);
    const cf_vocabulary *const vocabulary = cf_vocabulary_from_gguf(scope, &gguf);
    assert_string_equal(ids_of(scope, through_json(scope, vocabulary), "abcabc\n!!<s>abx y"),
                        "[10,4,8,2,0,1,9,5,11]");

    const cf_container *const file = test_load(
        scope, test_subject_file(scope, (cf_fixture){.tokenizer = cf_vocabulary_json(scope, vocabulary)}));
    const cf_special_ids special = cf_special_ids_of(scope, file, cf_vocabulary_of(scope, file));
    assert_string_equal(cf_frame_text(scope, special.frame), "1, the text");
    assert_int_equal(special.bos, 1);

    /* Without scores, the lower id wins. */
    const q42t_tokenizer bare = {
        .tokens = (cf_span *)gguf.tokens, .token_count = gguf.token_count, .pre_tokenizer = cf_span_of("")};
    assert_string_equal(ids_of(scope, cf_vocabulary_from_q42t(scope, &bare, CF_AS_LLAMA_CPP), "cabc<s>"),
                        "[3,6,7,6,1]");
    assert_int_equal(
        cf_vocabulary_gap(scope, vocabulary, cf_vocabulary_from_q42t(scope, &bare, CF_AS_LLAMA_CPP)).kind,
        CF_GAP_OF_FORMAT);
}

TEST(q42t_infers_its_added_tokens)
{
    const cf_gguf_vocabulary lists = lists_of(scope, "gpt2", "a,<|end|>,<,=,>,<=>,[INST],[PAD7],a a,aa,[");
    const q42t_tokenizer section = {.pre_tokenizer = cf_span_of("gpt-2"),
                                    .tokens = (cf_span *)lists.tokens,
                                    .token_count = lists.token_count,
                                    .merges = (cf_span[]){cf_span_of("a"), cf_span_of("a")},
                                    .merge_count = 1};

    assert_string_equal(ids_of(scope, cf_vocabulary_from_q42t(scope, &section, CF_AS_LLAMA_CPP),
                               "aa<|end|><=>[INST]a a[PAD7]"),
                        "[9,1,2,3,4,6,8,10]");
}

TEST(q42t_from_gguf_has_the_tokens_that_llama_cpp_knows_by_name)
{
    const cf_gguf_vocabulary lists = lists_of(scope, "gpt2", "<,/,s,>,</,s>,</s>");
    const cf_span *const t = lists.tokens;
    const q42t_tokenizer section = {.pre_tokenizer = cf_span_of("gpt-2"),
                                    .tokens = (cf_span *)t,
                                    .token_count = lists.token_count,
                                    .merges = (cf_span[]){t[0], t[1], t[2], t[3], t[4], t[5]},
                                    .merge_count = 3};

    assert_string_equal(ids_of(scope, cf_vocabulary_from_q42t(scope, &section, CF_AS_LLAMA_CPP), "</s>"),
                        "[6]");
    assert_string_equal(ids_of(scope, cf_vocabulary_from_q42t(scope, &section, CF_AS_PUBLISHED), "</s>"),
                        "[4,2,3]");
}

static void write_json(cf_scope *scope, void *gguf)
{
    cf_vocabulary_json(scope, cf_vocabulary_from_gguf(scope, gguf));
}

TEST(an_unknown_family_is_named_and_never_guessed)
{
    cf_gguf_vocabulary gguf = lists_of(scope, "bert", "a,b");

    assert_job_fails(write_json, &gguf, CF_UNSUPPORTED, "bert");
    gguf.model = "gpt2";
    gguf.pre = "kimi-k2";
    assert_job_fails(write_json, &gguf, CF_UNSUPPORTED, "kimi-k2");

    const q42t_tokenizer section =
        cf_vocabulary_q42t(scope, test_vocabulary(scope, "punctuation"), NULL, 1, CF_NO_TOKEN, true);
    assert_contains(cf_vocabulary_from_q42t(scope, &section, CF_AS_PUBLISHED)->unsupported, "unknown");
}

TEST(differences_are_put_in_words)
{
    const cf_vocabulary *const base = test_vocabulary(scope, "gpt2");
    cf_vocabulary *const other = test_vocabulary(scope, "qwen2");

    assert_contains(cf_vocabulary_gap(scope, base, other).message, "words");
    assert_contains(
        cf_vocabulary_gap(scope, test_vocabulary(scope, "nfkc"), test_vocabulary(scope, "strip")).message,
        "NFKC");
    other->merges[5].right = other->merges[6].left = cf_span_of("a b");
    assert_contains(cf_vocabulary_gap(scope, base, through_json(scope, other)).message, "merge 5 ");
    other->merge_count--;
    assert_contains(cf_vocabulary_gap(scope, base, other).message, "merges against");
    other->added_count--;
    assert_contains(cf_vocabulary_gap(scope, other, base).message, "nothing against \"</think>\"");
}
