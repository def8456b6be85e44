#include "sources/tokenizer/vocabulary.h"

#include "base/random.h"
#include "base/text.h"
#include "tests/support/test.h"

/* Of few letters, so that texts repeat and differ in one byte. A zero byte is one of them. */
static cf_span random_text(cf_scope *scope, cf_random *random)
{
    const size_t size = cf_random_below(random, 28);
    uint8_t *const text = cf_alloc(scope, size, 1);

    if (size > 0)
        text[cf_random_below(random, size)] = (uint8_t)cf_random_below(random, 3);
    return (cf_span){text, size};
}

static uint32_t last_with_text(const cf_vocabulary *vocabulary, cf_span text)
{
    for (size_t i = vocabulary->token_count; i-- > 0;)
        if (cf_span_equal(vocabulary->tokens[i].text, text))
            return vocabulary->tokens[i].id;
    return CF_NO_TOKEN;
}

TEST(merges_get_the_ids_that_a_plain_search_finds)
{
    cf_random random = {1};

    for (int trial = 0; trial < 40; trial++) {
        cf_vocabulary v = {0};
        cf_span results[100];

        for (uint32_t id = 0; id < 400; id += 2) {
            const cf_span text = random_text(scope, &random);

            if (trial % 2 || last_with_text(&v, text) == CF_NO_TOKEN)
                *CF_PUSH(scope, v.tokens, v.token_count) = (cf_token){text, id};
        }
        for (size_t i = 0, at = 0; i < CF_COUNT(results); i++, at += cf_random_below(&random, 3)) {
            const cf_span text = results[i] =
                i % 7 ? v.tokens[at % v.token_count].text : random_text(scope, &random);
            const size_t cut = cf_random_below(&random, text.size + 1);

            *CF_PUSH(scope, v.merges, v.merge_count) =
                (cf_merge){cf_slice(text, 0, cut), cf_slice(text, cut, text.size - cut)};
        }
        cf_vocabulary_index(scope, &v);
        cf_vocabulary_resolve(scope, &v);
        for (size_t i = 0; i < v.merge_count; i++) {
            assert_int_equal(v.merge_ids[i][0], last_with_text(&v, v.merges[i].left));
            assert_int_equal(v.merge_ids[i][1], last_with_text(&v, v.merges[i].right));
            assert_int_equal(v.merge_ids[i][2], last_with_text(&v, results[i]));
        }
    }
}

static void read_json(cf_scope *scope, void *text)
{
    cf_vocabulary_from_json(scope, cf_span_of(text));
}

TEST(an_id_is_a_whole_number_in_json)
{
    static const struct {
        const char *id, *complaint;
    } rows[] = {{"0 ", ""},
                {"4294967294", ""},
                {"4294967295", "32 bits"},
                {"18446744073709551616", "32 bits"},
                {"1.0", "32 bits"},
                {"1e1", "32 bits"},
                {"-1", "32 bits"},
                {"\"1\"", "32 bits"},
                {"01", "not JSON"},
                {"1 2", "not JSON"},
                {"", "not JSON"}};

    for (size_t i = 0; i < CF_COUNT(rows); i++)
        assert_job_fails(read_json, cf_sprintf(scope, "{\"model\":{\"vocab\":{\"a\":%s}}}", rows[i].id),
                         *rows[i].complaint ? CF_INVALID : CF_OK, rows[i].complaint);
}
