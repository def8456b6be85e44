#include "sources/tokenizer/oniguruma.h"

#include "base/buffer.h"
#include "base/text.h"

#include <ctype.h>

/* PCRE2's own \s takes in U+180E, and its \w leaves out marks and enclosed letters. */
#define SPACES "\\t-\\r\\x{85}\\p{Z}"
#define WORD_CHARACTERS                                                                                      \
    "\\p{L}\\p{M}\\p{Nd}\\p{Nl}\\p{Pc}\\x{24b6}-\\x{24e9}\\x{1f130}-\\x{1f149}\\x{1f150}-\\x{1f169}\\x{"     \
    "1f170}-\\x{1f189}"

/* Outside a class, Oniguruma's \w also takes Latin-1's superscripts and fractions. */
#define LONE_WORD_CHARACTERS WORD_CHARACTERS "\\xb2\\xb3\\xb9\\xbc-\\xbe"
#define WORD "[" LONE_WORD_CHARACTERS "]"

enum { MAX_DEPTH = 64 };

typedef struct {
    const char *regex, *at;
    cf_buffer out;
    size_t depth;                /* of groups */
    bool is_caseless[MAX_DEPTH]; /* in each */
    const char *group_start;     /* just inside the latest bracket */
    char last_letter;            /* the caseless literal that the next one would follow */
} translation;

_Noreturn void cf_refuse_pattern(const char *regex, const char *construct)
{
    cf_fail(CF_UNSUPPORTED, "the tokenizer's pattern is not supported (%s): %s", construct, regex);
}

static void require(const translation *t, bool holds, const char *construct)
{
    if (!holds)
        cf_refuse_pattern(t->regex, construct);
}

/* Oniguruma folds one character to several, as ß to ss, and folds properties too. PCRE2 does neither. */
static void require_cased(const translation *t)
{
    require(t, !t->is_caseless[t->depth], "ignoring case beyond single ASCII letters");
}

static void emit(translation *t, size_t consumed, const char *text)
{
    cf_buffer_append(&t->out, cf_span_of(text));
    t->at += consumed;
}

static void copy(translation *t, size_t size)
{
    cf_buffer_append(&t->out, (cf_span){(const uint8_t *)t->at, size});
    t->at += size;
}

static bool is_one_of(char c, const char *characters)
{
    return c != '\0' && strchr(characters, c);
}

/* To PCRE2, a script's bare name means its extensions too. */
static void translate_property(translation *t)
{
    copy(t, t->at[3] == '^' ? 4 : 3);

    const size_t length = strcspn(t->at, "}");
    require(t, t->at[length] == '}' && strcspn(t->at, ":=&") > length, "a property");
    if (length > 2 || !is_one_of(*t->at, "CLMNPSZ"))
        emit(t, 0, "sc:");
    copy(t, length + 1);
}

/* Those that mean the same in a class and outside. */
static void translate_common_escape(translation *t)
{
    const char letter = t->at[1];
    const size_t digits = letter ? strspn(t->at + 2, "0123456789abcdefABCDEF") : 0;

    if (is_one_of(letter, "dtnrfae") || ispunct((unsigned char)letter) || letter == ' ') {
        copy(t, 2);
        return;
    }
    require_cased(t);
    if (is_one_of(letter, "pP") && t->at[2] == '{')
        translate_property(t);
    else if (letter == 'v')
        emit(t, 2, "\\x0b");
    else if (letter == 'u' && digits >= 4)
        emit(t, 6, cf_sprintf(t->out.scope, "\\x{%.4s}", t->at + 2));
    else if (letter == 'x' && digits >= 2 && t->at[2] < '8') /* a higher one is a byte to Oniguruma */
        copy(t, 4);
    else if (letter == 'x' && t->at[2] == '{' && strchr(t->at, '}'))
        copy(t, strcspn(t->at, "}") + 1);
    else if (letter == 'D')
        copy(t, 2);
    else
        cf_refuse_pattern(t->regex, "an escape");
}

/* A class of PCRE2's cannot hold the opposite of a list, so \S and \W become alternatives to it. */
static void translate_class_escape(translation *t, cf_buffer *others)
{
    const char letter = t->at[1];
    const char *const members = is_one_of(letter, "sS") ? SPACES : WORD_CHARACTERS;

    if (is_one_of(letter, "SwW"))
        require_cased(t);
    if (is_one_of(letter, "SW"))
        cf_buffer_printf(others, "|[^%s]", members);
    if (is_one_of(letter, "sSwW"))
        emit(t, 2,
             isupper((unsigned char)letter) ? "\\P{Any}"
                                            : cf_sprintf(t->out.scope, "\\P{Any}%s\\P{Any}", members));
    else if (letter == 'b')
        copy(t, 2);
    else
        translate_common_escape(t);
}

/* A class inside a class only adds its members. The empty set in place of its brackets keeps a hyphen beside
 * them from making a range. */
static void translate_members(translation *t, cf_buffer *others)
{
    require(t, *t->at != ']', "a class that starts with ]");
    for (size_t depth = 1; depth > 0;) {
        require(t, *t->at != '\0', "a class that does not end");
        require(t, !cf_after_prefix(t->at, "&&") && !(*t->at == '[' && is_one_of(t->at[1], "^:]")),
                "an operation on classes");
        if (*t->at == '\\') {
            translate_class_escape(t, others);
        } else if (*t->at == '[' || *t->at == ']') {
            depth = *t->at == '[' ? depth + 1 : depth - 1;
            emit(t, 1, depth > 0 ? "\\P{Any}" : "");
        } else {
            if (!isascii((unsigned char)*t->at))
                require_cased(t);
            copy(t, 1);
        }
    }
}

static void translate_class(translation *t)
{
    const bool is_negated = t->at[1] == '^';
    const size_t start = t->out.size;
    cf_buffer others = {.scope = t->out.scope};

    t->at += 1 + is_negated;
    if (is_one_of(*t->at, ":.=")) /* or PCRE2 would look for a POSIX class */
        emit(t, 0, "\\");
    translate_members(t, &others);

    const char *const members = cf_sprintf(t->out.scope, "%s", cf_buffer_text(&t->out) + start);
    t->out.size = start;
    if (others.size == 0)
        cf_buffer_printf(&t->out, "[%s%s]", is_negated ? "^" : "", members);
    else if (is_negated)
        cf_buffer_printf(&t->out, "(?:(?!%s)[^%s])", cf_buffer_text(&others) + 1, members);
    else
        cf_buffer_printf(&t->out, "(?>[%s]%s)", members, cf_buffer_text(&others));
    t->last_letter = '\0';
}

static void translate_escape(translation *t)
{
    static const char *const meanings[][2] = {
        {"\\s", "[" SPACES "]"},
        {"\\S", "[^" SPACES "]"},
        {"\\w", WORD},
        {"\\W", "[^" LONE_WORD_CHARACTERS "]"},
        {"\\b", "(?:(?<=" WORD ")(?!" WORD ")|(?<!" WORD ")(?=" WORD "))"},
        {"\\B", "(?:(?<=" WORD ")(?=" WORD ")|(?<!" WORD ")(?!" WORD "))"},
        {"\\A", "\\A"},
        {"\\Z", "\\Z"},
        {"\\z", "\\z"},
    };

    t->last_letter = '\0';
    for (size_t i = 0; i < CF_COUNT(meanings); i++)
        if (cf_after_prefix(t->at, meanings[i][0])) {
            emit(t, 2, meanings[i][1]);
            return;
        }
    if (is_one_of(t->at[1], "123456789") && !isdigit((unsigned char)t->at[2])) {
        require_cased(t);
        copy(t, 2);
    } else {
        translate_common_escape(t);
    }
}

static void open_group(translation *t)
{
    static const char *const openers[] = {"(?:", "(?i:", "(?-i:", "(?=", "(?!", "(?<=", "(?<!", "(?>"};
    size_t length = is_one_of(t->at[1], "?*") ? 0 : 1;

    if (cf_after_prefix(t->at, "(?i)")) {
        /* Further on, Oniguruma would take the later alternatives into it. */
        require(t, t->at == t->group_start, "an option within a group");
        t->is_caseless[t->depth] = true;
        copy(t, 4);
        return;
    }
    for (size_t i = 0; i < CF_COUNT(openers); i++)
        if (cf_after_prefix(t->at, openers[i]))
            length = strlen(openers[i]);
    require(t, length > 0, "a group's option");
    require(t, ++t->depth < MAX_DEPTH, "so many groups within each other");
    t->is_caseless[t->depth] =
        cf_after_prefix(t->at, "(?i:") || (t->is_caseless[t->depth - 1] && !cf_after_prefix(t->at, "(?-i:"));
    copy(t, length);
    t->group_start = t->at;
}

/* To Oniguruma {,n} is a repeat, and {n,m}+ and {n}? are repeats of a repeat. */
static void translate_brace(translation *t)
{
    const size_t bounds = strspn(t->at + 1, "0123456789,");
    const char *const end = t->at + 1 + bounds;

    if (bounds == 0 || *end != '}') {
        emit(t, 1, "\\{");
        return;
    }
    require(t, t->at[1] != ',' && end[1] != '+' && (end[1] != '?' || memchr(t->at, ',', bounds + 1)),
            "a repeat");
    if (is_one_of(t->last_letter, "sf"))
        require_cased(t);
    copy(t, bounds + 2);
}

static void translate_literal(translation *t)
{
    const char letter = (char)tolower((unsigned char)*t->at);

    if (!isascii((unsigned char)letter) || (t->last_letter == 's' && is_one_of(letter, "st")) ||
        (t->last_letter == 'f' && is_one_of(letter, "fil")))
        require_cased(t);
    t->depth -= letter == ')' && t->depth > 0;
    if (letter != ')')
        t->last_letter = letter;
    copy(t, 1);
}

cf_span cf_oniguruma_to_pcre2(cf_scope *scope, const char *regex)
{
    translation t = {.regex = regex, .at = regex, .out = {.scope = scope}, .group_start = regex};

    emit(&t, 0, "(*LF)");
    while (*t.at)
        if (*t.at == '\\')
            translate_escape(&t);
        else if (*t.at == '[')
            translate_class(&t);
        else if (*t.at == '(')
            open_group(&t);
        else if (*t.at == '{')
            translate_brace(&t);
        else
            translate_literal(&t);
    return cf_text_to_bytes(scope, cf_buffer_text(&t.out));
}
