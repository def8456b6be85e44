#include "base/escape.h"

#include "base/buffer.h"
#include "base/text.h"

#include <utf8proc.h>

typedef struct {
    cf_span bytes;
    int32_t code; /* -1 for a stray byte */
} character;

static char *rewrite(cf_scope *scope, const char *text, void (*put)(cf_buffer *, character))
{
    cf_buffer out = {.scope = scope};

    for (cf_span rest = cf_span_of(text); rest.size > 0;) {
        character c = {cf_slice(rest, 0, 2), 0};

        if (!cf_has_prefix(rest, CF_INNER_NUL, 2)) {
            const utf8proc_ssize_t length = utf8proc_iterate(rest.data, (utf8proc_ssize_t)rest.size, &c.code);
            c.bytes.size = length > 0 ? (size_t)length : 1;
        }
        put(&out, c);
        rest = cf_slice(rest, c.bytes.size, rest.size - c.bytes.size);
    }
    return cf_buffer_text(&out);
}

static bool is_visible(int32_t code)
{
    const utf8proc_category_t category = utf8proc_category(code);

    return code >= 0 && code != 0xfffe && code != 0xffff && category != UTF8PROC_CATEGORY_CC &&
           category != UTF8PROC_CATEGORY_ZL && category != UTF8PROC_CATEGORY_ZP &&
           !(code >= 0x202a && code <= 0x202e) && !(code >= 0x2066 && code <= 0x2069);
}

static void put_terminal(cf_buffer *out, character c)
{
    if (is_visible(c.code))
        cf_buffer_append(out, c.bytes);
    else if (c.code < 0x80)
        cf_buffer_printf(out, "\\x%02x", c.code < 0 ? c.bytes.data[0] : (unsigned)c.code);
    else
        cf_buffer_printf(out, "\\u%04x", (unsigned)c.code);
}

static void put_markup(cf_buffer *out, character c)
{
    if (c.code > 0 && c.code < 0x80 && strchr("&<>\"'\n\t", c.code))
        cf_buffer_printf(out, "&#%d;", c.code);
    else
        put_terminal(out, c);
}

static void put_quoted(cf_buffer *out, character c)
{
    if (c.code == '\'')
        cf_buffer_printf(out, "'\\''");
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

    if (*word && word[strspn(word, plain)] == '\0')
        return cf_sprintf(scope, "%s", word);
    return cf_sprintf(scope, "'%s'", rewrite(scope, word, put_quoted));
}

char *cf_repair_utf8(cf_scope *scope, const char *text)
{
    return rewrite(scope, text, put_repaired);
}
