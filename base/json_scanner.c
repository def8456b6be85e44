#include "base/json_scanner.h"

#include "base/text.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { CJSON_LONGEST_NUMBER = 63, CJSON_EXACT_DIGITS = 15 };

/* peek and take skip no white space: they are for the inside of a string or number. */
static int peek(const cf_json_scanner *s)
{
    return s->at < s->text.size ? s->text.data[s->at] : CF_JSON_END;
}

static bool take(cf_json_scanner *s, int c)
{
    const bool found = peek(s) == c;

    s->at += found;
    return found;
}

static bool refuse(cf_json_scanner *s, const char *reason)
{
    s->reason = peek(s) == CF_JSON_END ? "the text ends too soon" : reason;
    return false;
}

static void respell(cf_json_scanner *s, size_t from, const char *spelling)
{
    if (!s->repairs)
        return;
    cf_buffer_append(&s->repairs->respelled, cf_slice(s->text, s->copied, from - s->copied));
    cf_buffer_append(&s->repairs->respelled, cf_span_of(spelling));
    s->copied = s->at;
}

/* The code unit of a \uXXXX at this offset, or -1. */
static int code_unit_at(const cf_json_scanner *s, size_t at)
{
    char digits[5] = "";
    uint8_t bytes[2];

    if (s->text.size - at < 6 || memcmp(s->text.data + at, "\\u", 2) != 0)
        return -1;
    memcpy(digits, s->text.data + at + 2, 4);
    return cf_unhex(digits, bytes, 2) ? bytes[0] << 8 | bytes[1] : -1;
}

static bool scan_escape(cf_json_scanner *s)
{
    const size_t start = s->at;
    const int unit = code_unit_at(s, start);

    if (unit < 0) {
        s->at++;
        if (peek(s) <= 0 || !strchr("\"\\/bfnrt", peek(s)))
            return refuse(s, "a string holds an unknown escape");
        s->at++;
        return true;
    }
    s->at += 6;
    if ((unit & 0xfc00) == 0xd800 && (code_unit_at(s, s->at) & 0xfc00) == 0xdc00)
        s->at += 6;
    else if ((unit & 0xf800) == 0xd800)
        respell(s, start, "\\ufffd");
    else if (unit == 0)
        respell(s, start, CF_INNER_NUL);
    return true;
}

bool cf_json_scan_escapes(cf_json_scanner *s)
{
    do {
        if (peek(s) != '\\')
            return refuse(s, "a string holds a control character");
        if (!scan_escape(s))
            return false;
    } while (!cf_json_scan_plain(s));
    return true;
}

static bool scan_string(cf_json_scanner *s)
{
    if (!cf_json_take(s, '"'))
        return refuse(s, "expected a key in double quotes");
    return cf_json_scan_plain(s) || cf_json_scan_escapes(s);
}

static bool scan_digits(cf_json_scanner *s)
{
    if (!isdigit(peek(s)))
        return refuse(s, "a number lacks a digit");
    while (isdigit(peek(s)))
        s->at++;
    return true;
}

static bool scan_number(cf_json_scanner *s)
{
    const size_t start = s->at;

    take(s, '-');
    if (!take(s, '0') && !scan_digits(s))
        return false;
    if (take(s, '.') && !scan_digits(s))
        return false;

    const size_t mantissa_end = s->at;
    if (take(s, 'e') || take(s, 'E')) {
        if (!take(s, '+'))
            take(s, '-');
        if (!scan_digits(s))
            return false;
    }
    if (s->repairs && (s->repairs->keeps_all_digits || s->at - start > CJSON_EXACT_DIGITS ||
                       s->at - mantissa_end > strlen("e99")))
        *CF_PUSH(s->repairs->respelled.scope, s->repairs->numbers, s->repairs->number_count) =
            (cf_long_number){s->values, cf_slice(s->text, start, s->at - start)};
    if (s->repairs && s->at - start >= CJSON_LONGEST_NUMBER) {
        cf_scope *const scope = s->repairs->respelled.scope;
        const double value = strtod(cf_text_from_bytes(scope, cf_slice(s->text, start, s->at - start)), NULL);

        respell(s, start, cf_sprintf(scope, "%.17g", fmax(-DBL_MAX, fmin(value, DBL_MAX))));
    }
    return true;
}

static bool take_word(cf_json_scanner *s, const char *word)
{
    const bool found = cf_has_prefix(cf_slice(s->text, s->at, s->text.size - s->at), word, strlen(word));

    s->at += found ? strlen(word) : 0;
    return found;
}

static bool take_non_finite(cf_json_scanner *s)
{
    static const char *const words[][2] = {
        {"NaN", "\"NaN\""}, {"Infinity", "\"Infinity\""}, {"-Infinity", "\"-Infinity\""}};
    const size_t start = s->at;

    for (size_t i = 0; i < CF_COUNT(words); i++)
        if (take_word(s, words[i][0])) {
            respell(s, start, words[i][1]);
            return true;
        }
    return false;
}

static bool scan_members(cf_json_scanner *s, int closer, size_t depth)
{
    cf_limit(depth, CF_MAX_JSON_DEPTH, "levels of JSON");
    if (cf_json_take(s, closer))
        return true;
    do {
        if (closer == '}' && !scan_string(s))
            return false;
        if (closer == '}' && !cf_json_take(s, ':'))
            return refuse(s, "expected a colon");
        if (!cf_json_scan_value(s, depth))
            return false;
    } while (cf_json_take(s, ','));
    return cf_json_take(s, closer) || refuse(s, "expected a comma or a closing bracket");
}

bool cf_json_scan_value(cf_json_scanner *s, size_t depth)
{
    cf_json_count_values(s, 1);
    if (cf_json_peek(s) == '"')
        return scan_string(s);
    if (s->repairs && s->repairs->allows_non_finite && take_non_finite(s))
        return true;
    if (peek(s) == '-' || isdigit(peek(s)))
        return scan_number(s);
    if (take(s, '{'))
        return scan_members(s, '}', depth + 1);
    if (take(s, '['))
        return scan_members(s, ']', depth + 1);
    return take_word(s, "true") || take_word(s, "false") || take_word(s, "null") ||
           refuse(s, "expected a value");
}

static bool scan_text(cf_json_scanner *s)
{
    if (cf_has_prefix(s->text, "\xef\xbb\xbf", 3))
        return refuse(s, "it starts with a byte order mark");
    s->at = cf_utf8_prefix(s->text);
    if (s->at < s->text.size)
        return refuse(s, "it is not UTF-8");
    s->at = 0;
    if (!cf_json_scan_value(s, 0))
        return false;
    return cf_json_peek(s) == CF_JSON_END || refuse(s, "other bytes follow the value");
}

bool cf_json_opens_object(cf_span text)
{
    cf_json_scanner s = {.text = text};

    return cf_json_peek(&s) == '{';
}

bool cf_json_scan(cf_span text, cf_json_repairs *repairs, cf_json_fault *fault)
{
    cf_json_scanner s = {.text = text, .repairs = repairs};

    if (!scan_text(&s)) {
        *fault = (cf_json_fault){s.at, s.reason};
        return false;
    }
    if (s.copied > 0)
        respell(&s, s.at, "");
    return true;
}
