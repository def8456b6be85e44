#include "base/text.h"
#include "tests/support/test.h"

TEST(refuses_what_cjson_alone_would_accept)
{
    static const char *const texts[] = {
        "",      "{} x",      "[01]",         "[1.]",           "[-]",   "[1e]",
        "[1,]",  "\"a\nb\"",  "\"\\x\"",      "\"\\u12g4\"",    "[NaN]", "\f{}",
        "{1:2}", "{\"a\" 1}", "\"\xc0\x80\"", "\xef\xbb\xbf{}", "[1 2]", "\"a"};
    cf_json_fault fault;

    for (size_t i = 0; i < CF_COUNT(texts); i++)
        if (cf_json_parse(scope, cf_span_of(texts[i]), &fault))
            test_fail("accepted %s", texts[i]);
}

TEST(reads_what_cjson_alone_would_refuse_or_cut)
{
    const cJSON *const tree = test_parse_json(
        scope,
        cf_sprintf(scope,
                   "{\"a\\u0000b\":\"\\ud800\",\"A\":1,\"a\":2.5%0100de+0,\"p\":\"\\ud83d\\ude00\"} \r\n",
                   0));

    assert_true(cf_json_number(tree, "a", 0) == 2.5);
    assert_null(cf_json_repeated_key(scope, tree));
    cJSON_DeleteItemFromObjectCaseSensitive((cJSON *)tree, "a");
    assert_string_equal(cf_json_print(scope, tree),
                        "{\"a\\u0000b\":\"\xef\xbf\xbd\",\"A\":1,\"p\":\"\xf0\x9f\x98\x80\"}");
}

TEST(finds_a_repeated_key_at_any_depth)
{
    assert_string_equal(
        cf_json_repeated_key(scope, test_parse_json(scope, "[{\"x\":{\"k\":1,\"j\":2,\"k\":3}}]")), "k");
}

static void parse_nested(cf_scope *scope, void *depth)
{
    const size_t levels = *(size_t *)depth;
    char *const text = CF_NEW(scope, char, 2 * levels + 1);

    memset(text, '[', levels);
    memset(text + levels, ']', levels);
    test_parse_json(scope, text);
}

TEST(depth_past_the_limit_is_no_verdict)
{
    parse_nested(scope, &(size_t){256});
    assert_job_fails(parse_nested, &(size_t){257}, CF_LIMIT, "");
}

TEST(prints_valid_utf8_and_exact_integers)
{
    cJSON *const tree = cf_json_new_object(scope);

    cf_json_put_text(tree, "name", "old");
    cf_json_put_text(tree, "name", "a\xff");
    cf_json_put_uint(tree, "size", UINT64_MAX);
    assert_string_equal(cf_json_print(scope, tree),
                        "{\"name\":\"a\xef\xbf\xbd\",\"size\":18446744073709551615}");
}

TEST(long_numbers_keep_their_digits)
{
    static const char text[] =
        "{\"a\":[1,{\"seed\":18446744073709551557},0.5,1e999],\"b\":-9007199254740993}";

    assert_string_equal(cf_json_print(scope, cf_json_copy(scope, test_parse_json(scope, text))), text);
}

TEST(python_keeps_the_last_of_a_repeated_key_and_allows_nan)
{
    const char *const path = test_write_text(
        scope, "a.json",
        "{\"a\":1,\"b\":[NaN,-Infinity,{\"c\":1,\"c\":null}],\"a\":2,\"a\":12345678901234567890}");

    assert_string_equal(cf_json_print(scope, cf_json_read_as_python(scope, path)),
                        "{\"b\":[\"NaN\",\"-Infinity\",{\"c\":null}],\"a\":12345678901234567890}");
    assert_false(cf_json_check(cf_span_of("[NaN]"), &(cf_json_fault){0}));
}
