#include "conformance/fuzz/signature.h"

#include "base/buffer.h"
#include "base/text.h"

#include <ctype.h>

enum { MOST_WORDS = 12 };

/* A sanitizer's summary or a panic's place, if there is one. Otherwise programs, and tracebacks, end with it.
 */
static const char *telling_line(cf_scope *scope, const char *message)
{
    static const char *const marks[] = {"SUMMARY: ", "panicked at ",
                                        "runtime error: ", "panic: ", "memory allocation of"};
    size_t count;
    char **const lines = cf_split(scope, message, "\n", &count);

    for (size_t m = 0; m < CF_COUNT(marks); m++)
        for (size_t i = 0; i < count; i++)
            if (strstr(lines[i], marks[m]))
                return lines[i];
    return count > 0 ? lines[count - 1] : "";
}

/* "reader.c:52" */
static bool is_source_place(const char *word)
{
    const char *const colon = strchr(word, ':');

    return colon && colon > word && isalpha((unsigned char)colon[-1]) && isdigit((unsigned char)colon[1]);
}

static bool is_plain(const char *word)
{
    for (const char *at = word; *at; at++)
        if (!isalpha((unsigned char)*at) && !strchr("_-:", *at) && !(*at == '.' && !at[1]))
            return false;
    return true;
}

const char *cf_message_signature(cf_scope *scope, const char *message)
{
    cf_buffer unquoted = {.scope = scope};
    cf_buffer signature = {.scope = scope};
    size_t count;
    size_t kept = 0;

    for (const char *at = telling_line(scope, message); *at; at++) {
        const char *const close = strchr("'\"`", *at) ? strchr(at + 1, *at) : NULL;

        cf_buffer_printf(&unquoted, "%c", close ? ' ' : *at);
        at = close ? close : at;
    }

    char **const words = cf_split(scope, cf_buffer_text(&unquoted), " \t,;()[]{}=", &count);
    for (size_t i = 0; i < count && kept < MOST_WORDS; i++) {
        const char *const slash = strrchr(words[i], '/');

        if (is_source_place(words[i]) || is_plain(words[i]))
            cf_buffer_printf(&signature, "%s%s", kept++ > 0 ? " " : "", slash ? slash + 1 : words[i]);
    }
    return cf_buffer_text(&signature);
}
