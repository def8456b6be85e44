#include "base/buffer.h"

#include "base/text.h"
#include "producer/write/cmf.h"
#include "tests/support/subject.h"
#include "validator/tokenizer_check.h"

static const cf_container *file_with(cf_scope *scope, const char *tokenizer, const char *bundle)
{
    const cmf_plan whole = test_plan_of(scope, test_subject_file(scope, (cf_fixture){0}),
                                        cf_sprintf(scope, "'tokenizer_config':%s", bundle));

    return test_load(
        scope,
        test_write_cmf(scope, "m.cmf", &(cmf_plan){.header = whole.header, .vocab = cf_span_of(tokenizer)}));
}

/* The ids of the clauses that it raises. */
static const char *clauses_of(cf_scope *scope, const cf_container *file, uint64_t rows,
                              const cf_early_tokenizer *early)
{
    cf_report *const report = cf_report_new(scope, "model.cmf");
    cf_buffer ids = {.scope = scope};

    cf_check_tokenizer(scope, report, file, rows, early);
    for (size_t i = 0; i < report->finding_count; i++)
        cf_buffer_printf(&ids, "%s%s", i ? " " : "", cf_clauses[report->findings[i].clause].id);
    return cf_buffer_text(&ids);
}

#define TOKENS "{\"model\":{\"vocab\":{\"a\":0,\"aa\":2},\"merges\":[\"a a\"]}}"
#define STOPS(ids) "{\"chat_template\":\"x\",\"eos_token_ids\":[" ids "]}"

/* They must be the same whether the tokenizer was built early, or another file's was, or none. */
static const char *findings(cf_scope *scope, const char *tokenizer, const char *bundle, uint64_t rows)
{
    const cf_container *const file = file_with(scope, tokenizer, bundle);
    const char *const ids = clauses_of(scope, file, rows, NULL);
    cf_early_tokenizer early[] = {{cf_scope_new(scope), .file = file},
                                  {cf_scope_new(scope), .file = file_with(scope, TOKENS, "null")}};

    for (size_t i = 0; i < CF_COUNT(early); i++) {
        cf_build_tokenizer_early(&early[i]);
        assert_string_equal(clauses_of(scope, file, rows, &early[i]), ids);
    }
    assert_non_null(early[1].vocabulary);
    return ids;
}

TEST(each_fault_raises_its_own_clause)
{
    static const struct {
        const char *tokenizer, *bundle;
        uint64_t rows;
        const char *raised;
    } rows[] = {
        {TOKENS, STOPS("2"), 3, ""},
        {TOKENS, STOPS("2"), 0, ""},
        {TOKENS, STOPS("0"), 2, "file.tokenizer.rows"},
        {TOKENS, STOPS("0,1"), 3, "file.tokenizer.special-ids"},
        {"", STOPS("2"), 3, ""},
        {"", STOPS("3"), 3, "file.tokenizer.special-ids"},
        {"", "{\"bos_token_id\":3,\"pad_token_id\":4}", 3,
         "file.tokenizer.special-ids file.tokenizer.special-ids"},
        {TOKENS, STOPS("\"x\""), 3, "cmf.chat.stop-ids"},
        {TOKENS, "null", 3, "cmf.chat.has-template"},
        {"{\"model\":{\"vocab\":{\"a\":0},\"merges\":[[\"a\",\"a\"]]}}", STOPS("0"), 3,
         "file.tokenizer.usable"},
        {"{\"model\":{\"type\":\"WordPiece\",\"vocab\":{\"a\":0}}}", STOPS("0"), 3, "file.tokenizer.known"},
        {"not JSON", STOPS("0"), 3, "cmf.vocab.json"},
    };

    for (size_t i = 0; i < CF_COUNT(rows); i++)
        assert_string_equal(findings(scope, rows[i].tokenizer, rows[i].bundle, rows[i].rows), rows[i].raised);
}

static void read_vocabulary(cf_scope *scope, void *text)
{
    cf_vocabulary_from_json(scope, *(const cf_span *)text);
}

static void assert_syntax_is_judged_alike(cf_span text)
{
    cf_error error = {0};
    const bool is_refused = cf_try(&error, read_vocabulary, &text) == CF_INVALID;

    if (cf_json_check(text, &(cf_json_fault){0}) == (is_refused && strstr(error.message, "not JSON")))
        test_fail("%.*s: %s", (int)text.size, text.data, error.message);
}

/* The two lists have a reader of their own, which must be no laxer than the JSON parser. */
TEST(every_cut_and_every_changed_byte_is_judged_as_the_json_parser_would)
{
    static const char sound[] =
        "{\"x\":[{\"}\":\"\\\"\"},1],\"model\":{\"y\":null, \"vocab\":{\"a\":0,\"\\u0120\\\\\": 10,"
        "\"longer than \xc4\xa0 eight\":2},\n\"merges\":[\"a b\",[\"\\n\", \"c\"]]},\"z\":{}} ";
    static const char changes[] = "\"\\{}[],: \n\1\x1f\x7f\x80\xa2\xdc"
                                  "01e.-";
    const size_t size = sizeof sound - 1;

    assert_int_equal(cf_vocabulary_from_json(scope, cf_span_of(sound))->token_count, 3);
    for (size_t at = 0; at < size; at++) {
        uint8_t *const changed = memcpy(cf_alloc(scope, size, 1), sound, size);

        assert_syntax_is_judged_alike((cf_span){memcpy(cf_alloc(scope, at, 1), sound, at), at});
        for (size_t i = 0; i < sizeof changes; i++) {
            changed[at] = (uint8_t)changes[i];
            assert_syntax_is_judged_alike((cf_span){changed, size});
        }
    }
}

TEST(lost_merges_are_noticed)
{
    cf_buffer json = {.scope = scope};

    cf_buffer_printf(&json, "{\"model\":{\"merges\":[],\"vocab\":{");
    for (int id = 0; id < 600; id++)
        cf_buffer_printf(&json, "\"t%d\":%d%s", id, id, id < 599 ? "," : "}}}");
    assert_string_equal(findings(scope, cf_buffer_text(&json), STOPS("0"), 600), "file.tokenizer.merges");
}

TEST(a_p64_file_is_held_to_the_same)
{
    const cf_fixture subject = {.tokenizer = test_tokenizer(scope, "gpt2"), .pre_tokenizer = "gpt-2"};
    cf_report *const report = cf_report_new(scope, "model.p64");
    const cf_span bytes = cf_fixture_file(scope, &test_reference_ops, &subject, CF_P64);
    const cf_container *const file =
        cf_container_load_bytes(scope, &test_reference_ops, bytes, CF_DEPTH_OPEN);
    cf_check_tokenizer(scope, report, file, 448, NULL);
    assert_int_equal(report->finding_count, 0);
    cf_check_tokenizer(scope, report, file, 400, NULL);
    assert_int_equal(report->raised[FILE_TOKENIZER_ROWS], 1);
    assert_int_equal(report->raised[FILE_TOKENIZER_SPECIAL_IDS], 3);
}
