#include "base/text.h"
#include "base/buffer.h"
#include "base/crypto.h"
#include "base/escape.h"
#include "base/half.h"
#include "base/random.h"
#include "tests/support/test.h"

#include <math.h>

#include <utf8proc.h>

TEST(an_inner_nul_survives_as_text)
{
    const cf_span bytes = {(const uint8_t *)"a\0b\0", 4};
    const char *const text = cf_text_from_bytes(scope, bytes);

    assert_int_equal(strlen(text), 6);
    assert_true(cf_span_equal(cf_text_to_bytes(scope, text), bytes));
}

TEST(splitting_forgives_typing)
{
    size_t count;
    char **const pieces = cf_split(scope, " 1, 2\r\n\r\n3 ,", ",\n", &count);
    uint64_t value;

    assert_int_equal(count, 3);
    assert_string_equal(pieces[1], "2");
    assert_true(cf_parse_uint(pieces[2], &value) && value == 3);
    assert_false(cf_parse_uint("-1", &value) || cf_parse_uint("1x", &value) ||
                 cf_parse_uint("18446744073709551616", &value));
}

TEST(utf8_excludes_overlong_forms_surrogates_and_cut_characters)
{
    static const char *const bad[] = {"ab\xc0\xaf", "ab\xed\xa0\x80", "ab\xf4\x90\x80\x80",
                                      "ab\xe2\x82", "ab\x80",         "ab\xe0\x80\x80"};

    for (size_t i = 0; i < CF_COUNT(bad); i++)
        assert_int_equal(cf_utf8_prefix(cf_span_of(bad[i])), 2);
    assert_int_equal(cf_utf8_prefix(cf_span_of("\xef\xbf\xbf\xf4\x8f\xbf\xbf")), 7);
}

/* Texts are checked in blocks. utf8proc reads the same text a character at a time. */
TEST(utf8_faults_are_found_at_any_place)
{
    static const char *const characters[] = {
        "a", "\xc2\x80", "\xe0\xa0\x80", "\xed\x9f\xbf", "\xdf\xbf", "\xf0\x90\x80\x80", "\xf4\x8f\xbf\xbf"};
    static const uint8_t edges[] = {0x7f, 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf,
                                    0xc0, 0xc1, 0xe0, 0xed, 0xf0, 0xf4, 0xf5};
    cf_random random = {1};

    for (int trial = 0; trial < 4000; trial++) {
        cf_buffer text = {.scope = scope};
        utf8proc_ssize_t length;
        size_t sound = 0;

        for (const size_t size = 1 + cf_random_below(&random, trial % 2 ? 800 : 40); text.size < size;)
            cf_buffer_append(&text, cf_span_of(characters[cf_random_below(&random, CF_COUNT(characters))]));
        text.data[cf_random_below(&random, text.size)] = edges[cf_random_below(&random, CF_COUNT(edges))];
        while ((length = utf8proc_iterate(text.data + sound, (utf8proc_ssize_t)(text.size - sound),
                                          &(utf8proc_int32_t){0})) > 0)
            sound += (size_t)length;
        assert_int_equal(cf_utf8_prefix(cf_buffer_span(&text)), sound);
    }
}

/* The sizes are such that a count's byte could pass for the start or the rest of a character. */
TEST(counted_texts_are_each_judged_alone)
{
    static const uint16_t sizes[] = {0, 1, 2, 9, 127, 128, 0xa9, 0xc3, 0x101};
    static const uint8_t edges[] = {'a', 'a', 'a', 'a', 'a', 'a', 0xc3, 0xa9};
    cf_random random = {2};

    for (int trial = 0; trial < 4000; trial++) {
        cf_buffer texts = {.scope = scope};
        size_t fault = SIZE_MAX;

        for (int i = 0; i < 4; i++) {
            const size_t size = sizes[cf_random_below(&random, CF_COUNT(sizes))];

            cf_buffer_append_uint(&texts, trial % 2 ? __builtin_bswap64(size) : size, 8);

            uint8_t *const text = memset(cf_buffer_extend(&texts, size), 'a', size);
            for (size_t end = 0; end < 2 && size > 0; end++)
                text[end * (size - 1)] = edges[cf_random_below(&random, CF_COUNT(edges))];

            const size_t sound = cf_utf8_prefix((cf_span){text, size});
            if (sound < size)
                fault = cf_min(fault, texts.size - size + sound);
        }
        assert_int_equal(cf_utf8_counted_prefix(cf_buffer_span(&texts), trial % 2),
                         cf_min(fault, texts.size));
    }
}

TEST(text_stays_text)
{
    assert_string_equal(cf_escape_terminal(scope, "é\033[2J\xc2\x9b\xff\n"), "é\\x1b[2J\\u009b\\xff\\x0a");
    assert_string_equal(cf_escape_markup(scope, "<a b='&'>\1"), "&#60;a b=&#39;&#38;&#39;&#62;\\x01");
}

TEST(a_shell_reads_back_the_word_that_we_quoted)
{
    static const char *const words[] = {"plain", "", "it's $(x) `y` \"z\"", "line\nbreak\033", "файл *"};

    for (size_t i = 0; i < CF_COUNT(words); i++) {
        const char *const command = cf_sprintf(scope, "printf %%s %s", cf_escape_shell(scope, words[i]));
        assert_string_equal(test_program(scope, "bash", "-c", command).out, words[i]);
    }
}

TEST(the_nearest_name_is_offered_only_if_near)
{
    cf_nearest near = {.typed = "chekc"}, far = {.typed = "zzzzzz"};

    cf_nearest_offer(&near, "convert");
    cf_nearest_offer(&near, "check");
    cf_nearest_offer(&far, "check");
    assert_string_equal(cf_nearest_hint(scope, &near), "; did you mean check?");
    assert_string_equal(cf_nearest_hint(scope, &far), "");
}

TEST(every_half_follows_its_formula_and_ties_go_to_even)
{
    for (uint16_t bits = 0; bits < 0x7c00; bits++) {
        const int exponent = bits >> 10, fraction = bits & 0x3ff;
        const float value = (float)(exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24));
        const float tie = bits == 0x7bff ? 65520 : (value + cf_f16_to_f32(bits + 1)) / 2;

        assert_true(cf_f16_to_f32(bits) == value && cf_f16_to_f32(bits | 0x8000) == -value);
        assert_int_equal(cf_f32_to_f16(nextafterf(tie, 0)), bits);
        assert_int_equal(cf_f32_to_f16(tie), bits + bits % 2);
        assert_int_equal(cf_f32_to_f16(nextafterf(tie, INFINITY)), bits + 1);
    }
}

TEST(base64_is_strict)
{
    cf_span bytes;

    assert_string_equal(cf_base64(scope, cf_span_of("fooba")), "Zm9vYmE=");
    assert_true(cf_unbase64(scope, "Zm9vYg==", &bytes) && cf_span_equal(bytes, cf_span_of("foob")));
    assert_false(cf_unbase64(scope, "Zm9vYg", &bytes) || cf_unbase64(scope, "Zm9v Yg=", &bytes));
}
