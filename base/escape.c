#include "base/escape.h"

#include "base/buffer.h"
#include "base/text.h"

#include <ctype.h>
#include <utf8proc.h>

typedef struct {
    cf_span bytes;
    int32_t code;    /* -1 for a stray byte */
    bool is_trigger; /* it would make the text a command in a CI's log */
} character;

/* GitHub obeys "##[" anywhere in a line, Azure "##vso[", and TeamCity "##teamcity[". */
static bool opens_log_command(const char *text, const char *at)
{
    if (*at != '[')
        return false;
    while (at > text && isalpha((unsigned char)at[-1]))
        at--;
    return at - text >= 2 && at[-1] == '#' && at[-2] == '#';
}

static bool is_blank(int32_t code)
{
    return code == '\t' || code == '\n' || utf8proc_category(code) == UTF8PROC_CATEGORY_ZS;
}

static char *rewrite(cf_scope *scope, const char *text, void (*put)(cf_buffer *, character))
{
    cf_buffer out = {.scope = scope};
    const char *first_mark = text; /* past the blanks at the start */

    for (cf_span rest = cf_span_of(text); rest.size > 0;) {
        const char *const at = (const char *)rest.data;
        character c = {.bytes = cf_slice(rest, 0, 2)};

        if (!cf_has_prefix(rest, CF_INNER_NUL, 2)) {
            const utf8proc_ssize_t length = utf8proc_iterate(rest.data, (utf8proc_ssize_t)rest.size, &c.code);
            c.bytes.size = length > 0 ? (size_t)length : 1;
        }
        if (at == first_mark && is_blank(c.code))
            first_mark += c.bytes.size;
        /* GitHub also obeys a line that starts with "::", however far it is indented. */
        c.is_trigger = opens_log_command(text, at) || (at == first_mark + 1 && at[-1] == ':' && *at == ':');
        put(&out, c);
        rest = cf_slice(rest, c.bytes.size, rest.size - c.bytes.size);
    }
    return cf_buffer_text(&out);
}

static bool is_visible(int32_t code)
{
    const utf8proc_category_t category = utf8proc_category(code);

    return code >= 0 && code != 0xfffe && code != 0xffff && category != UTF8PROC_CATEGORY_CC &&
           category != UTF8PROC_CATEGORY_ZL && category != UTF8PROC_CATEGORY_ZP && code != 0x061c &&
           code != 0x200e && code != 0x200f && !(code >= 0x202a && code <= 0x202e) &&
           !(code >= 0x2066 && code <= 0x2069);
}

static void put_terminal(cf_buffer *out, character c)
{
    if (is_visible(c.code) && !c.is_trigger)
        cf_buffer_append(out, c.bytes);
    else if (c.code < 0x80)
        cf_buffer_printf(out, "\\x%02x", c.code < 0 ? c.bytes.data[0] : (unsigned)c.code);
    else
        cf_buffer_printf(out, "\\u%04x", (unsigned)c.code);
}

static void put_markup(cf_buffer *out, character c)
{
    if (c.is_trigger || (c.code > 0 && c.code < 0x80 && strchr("&<>\"'\n\t", c.code)))
        cf_buffer_printf(out, "&#%d;", c.code);
    else
        put_terminal(out, c);
}

static void put_quoted(cf_buffer *out, character c)
{
    if (c.code == '\'')
        cf_buffer_printf(out, "'\\''");
    else if (c.is_trigger)
        cf_buffer_printf(out, "''%c", c.code);
    else if (is_visible(c.code))
        cf_buffer_append(out, c.bytes);
    else
        for (size_t i = 0; i < c.bytes.size; i++)
            cf_buffer_printf(out, "'$'\\x%02x''", c.bytes.data[i]);
}

static void put_repaired(cf_buffer *out, character c)
{
    cf_buffer_append(out, c.code < 0 ? cf_span_of("\xef\xbf\xbd") : c.bytes);
}

char *cf_escape_terminal(cf_scope *scope, const char *text)
{
    return rewrite(scope, text, put_terminal);
}

char *cf_escape_markup(cf_scope *scope, const char *text)
{
    return rewrite(scope, text, put_markup);
}

char *cf_escape_shell(cf_scope *scope, const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:@%";

    if (*word && *word != ':' && word[strspn(word, plain)] == '\0')
        return cf_sprintf(scope, "%s", word);
    return cf_sprintf(scope, "'%s'", rewrite(scope, word, put_quoted));
}

/* Only a string can hold these characters, so there is no need to know where strings begin. */
char *cf_escape_json(cf_scope *scope, const char *json)
{
    cf_buffer out = {.scope = scope};
    const char *copied = json;

    for (const char *at = json; *at; at++) {
        const bool is_trigger = opens_log_command(json, at);
        int32_t code;

        if ((unsigned char)*at < 0x7f && !is_trigger)
            continue;

        const utf8proc_ssize_t length = utf8proc_iterate((const uint8_t *)at, -1, &code);
        if (length > 0 && (is_trigger || !is_visible(code))) {
            cf_buffer_append(&out, (cf_span){(const uint8_t *)copied, (size_t)(at - copied)});
            cf_buffer_printf(&out, "\\u%04x", (unsigned)code);
            copied = at + length;
        }
    }
    cf_buffer_append(&out, cf_span_of(copied));
    return cf_buffer_text(&out);
}

char *cf_repair_utf8(cf_scope *scope, const char *text)
{
    const cf_span bytes = cf_span_of(text);

    return cf_utf8_prefix(bytes) == bytes.size ? cf_copy(scope, text, bytes.size + 1)
                                               : rewrite(scope, text, put_repaired);
}
