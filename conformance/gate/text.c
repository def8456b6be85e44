#include "conformance/gate/text.h"

#include "base/buffer.h"
#include "base/text.h"
#include "reference/ops.h"

#include <ctype.h>
#include <stdlib.h>
#include <utf8proc.h>

enum { LONGEST_PLACEHOLDER = 160, LONGEST_LINK_TARGET = 2000 };

/* Passages hash as polynomials in their words, modulo this prime. */
static const uint64_t modulus = (UINT64_C(1) << 61) - 1, radix = 0x1d2f5a8c3b9e7461;

typedef struct {
    cf_scope *scope;
    cf_spec_text *text;
    const char *at, *section;
    size_t line;
    size_t breaks;       /* line breaks since the last word that was kept */
    size_t unit_start;   /* the first word of the present unit */
    bool follows_markup; /* a fence or a rule has come since that word */
    bool in_fence, in_code, in_quote, in_heading, in_row;
} scanner;

static utf8proc_category_t category_at(const char *at)
{
    int32_t code_point;

    return utf8proc_iterate((const uint8_t *)at, -1, &code_point) > 0 ? utf8proc_category(code_point)
                                                                      : UTF8PROC_CATEGORY_CN;
}

static bool is_letter(const char *at)
{
    return category_at(at) >= UTF8PROC_CATEGORY_LU && category_at(at) <= UTF8PROC_CATEGORY_LO;
}

static bool consists_of(const char *word, const char *characters)
{
    return *word && word[strspn(word, characters)] == '\0';
}

/* The length in bytes of the white space character here, or 0. */
static size_t space_length(const char *at)
{
    return isspace((unsigned char)*at) ? 1 : at[0] == '\xc2' && at[1] == '\xa0' ? 2 : 0;
}

static void advance(scanner *s, size_t length)
{
    for (; length > 0; length--, s->at++)
        s->line += s->at[0] == '\n' || (s->at[0] == '\r' && s->at[1] != '\n');
}

static const char *after_space(const char *at)
{
    while (space_length(at))
        at += space_length(at);
    return at;
}

/* The length up to and including `close`, or 0 if that is too far, or one of `stops` comes first. */
static size_t enclosed_length(const char *at, char close, const char *stops, size_t longest)
{
    for (size_t i = 1, seen = 0; at[i] && seen < longest && !strchr(stops, at[i]); i++) {
        if (at[i] == close)
            return i + 1;
        seen += !isspace((unsigned char)at[i]);
    }
    return 0;
}

/* Copies of a spec lose their <placeholders> to HTML, and their link targets move with the file. */
static size_t ignored_length(const scanner *s, const char *word_start, bool in_code)
{
    if (*s->at == '<' && is_letter(s->at + 1))
        return enclosed_length(s->at, '>', "<`|", LONGEST_PLACEHOLDER);
    if (*s->at == '(' && s->at > word_start && s->at[-1] == ']' && !s->in_fence && !in_code)
        return enclosed_length(s->at, ')', "(`", LONGEST_LINK_TARGET);
    return 0;
}

/* A cell border is a word by itself. A word goes on after a hyphen, where wrapping may have cut it. */
static char *scan_word(scanner *s)
{
    const char *const start = s->at;
    cf_buffer word = {.scope = s->scope};
    bool in_code = s->in_code;

    if (*s->at == '|') {
        advance(s, 1);
        return cf_sprintf(s->scope, "|");
    }
    while (*s->at && *s->at != '|' && !space_length(s->at)) {
        const size_t ignored = ignored_length(s, start, in_code);

        if (ignored) {
            advance(s, ignored);
            continue;
        }
        const bool is_hyphen = *s->at == '-' && word.size > 0 && word.data[word.size - 1] != '-';
        in_code ^= *s->at == '`';
        cf_buffer_append_uint(&word, (uint8_t)*s->at, 1);
        advance(s, 1);
        if (is_hyphen && is_letter(after_space(s->at)))
            advance(s, (size_t)(after_space(s->at) - s->at));
    }
    return cf_buffer_text(&word);
}

static const char *last_word(const scanner *s)
{
    return s->text->count > 0 ? s->text->words[s->text->count - 1].text : "";
}

/* Whether a ">" marks a quotation, or means "greater than". A copy may have lost its line breaks, so the
 * words around it decide. */
static bool is_quote_mark(scanner *s)
{
    if (s->in_fence)
        return false;
    if (s->breaks > 1 || s->text->count == 0 || (s->breaks == 1 && s->in_quote))
        return s->in_quote = true;
    return !s->in_code && !isdigit((unsigned char)*after_space(s->at));
}

/* Drops "|---|:--|" from under a table's head. */
static void skip_table_rule(scanner *s)
{
    s->text->count--;
    s->unit_start = cf_min(s->unit_start, s->text->count);
    for (size_t dashes = 1; dashes > 0 && *after_space(s->at) == '|';) {
        advance(s, (size_t)(after_space(s->at) + 1 - s->at));
        dashes = strspn(after_space(s->at), "-:");
        if (dashes > 0)
            advance(s, (size_t)(after_space(s->at) + dashes - s->at));
    }
}

/* Passes over a word that only shapes the page. */
static bool skips_markup(scanner *s, const char *word)
{
    const bool is_fence = cf_after_prefix(word, "```") && !strchr(word + strspn(word, "`"), '`');
    const bool is_rule = !s->in_fence && consists_of(word, "-:") && strstr(word, "--");

    if (strcmp(word, ">") == 0)
        return is_quote_mark(s);
    if (is_fence) {
        s->in_fence = !s->in_fence;
        s->in_code = false;
    } else if (is_rule && strcmp(last_word(s), "|") == 0 && *after_space(s->at) == '|') {
        skip_table_rule(s);
    } else if (!is_rule || !consists_of(word, "-") || strlen(word) < 3) {
        return *word == '\0';
    }
    return s->follows_markup = true;
}

static bool is_numbering(const char *word)
{
    return isdigit((unsigned char)*word) && consists_of(word, "0123456789.");
}

static bool is_list_mark(const char *word)
{
    return (consists_of(word, "-*+") && !word[1]) || (is_numbering(word) && cf_ends_with(word, "."));
}

static bool ends_sentence(const char *word)
{
    size_t length = strlen(word);

    while (length > 0 && strchr("*_)\"", word[length - 1]))
        length--;
    return length > 0 && strchr(".!?", word[length - 1]) && !strstr(word, "..");
}

static bool starts_sentence(const scanner *s, const char *word)
{
    static const char *const abbreviations[] = {"e.g.", "i.e.", "vs.", "cf."};
    const char *const last = last_word(s);
    const bool is_label = s->text->count - s->unit_start <= 2 && is_numbering(last);

    for (size_t i = 0; i < CF_COUNT(abbreviations); i++)
        if (cf_ends_with(last, abbreviations[i]))
            return false;
    if (is_list_mark(word))
        return ends_sentence(last) || cf_ends_with(last, ";") || cf_ends_with(last, ":");
    return ends_sentence(last) && !is_label && !isdigit((unsigned char)*word) &&
           category_at(word) != UTF8PROC_CATEGORY_LL;
}

static bool starts_unit(const scanner *s, const char *word)
{
    const bool is_border = strcmp(word, "|") == 0;

    if (s->text->count == 0 || s->follows_markup || s->breaks > 1)
        return true;
    if (s->in_fence)
        return s->breaks > 0 && !consists_of(word, "{}[],");
    if (s->breaks > 0 && (s->in_heading || is_border || (is_list_mark(word) && !s->in_code)))
        return true;
    if (s->in_row || s->in_code)
        return false;
    return consists_of(word, "#") || (is_border && strcmp(last_word(s), "|") == 0) ||
           starts_sentence(s, word);
}

/* s->at is just past the heading's marks. */
static const char *section_number(const scanner *s)
{
    const char *const title = after_space(s->at);
    size_t length = isdigit((unsigned char)*title) ? strspn(title, "0123456789.") : 0;

    while (length > 0 && title[length - 1] == '.')
        length--;
    return length > 0 ? cf_sprintf(s->scope, "%.*s", (int)length, title) : "-";
}

static void keep_word(scanner *s, cf_word word)
{
    word.starts_unit = starts_unit(s, word.text);
    if (word.starts_unit)
        s->unit_start = s->text->count;
    if (s->breaks > 0) {
        s->in_heading = false;
        s->in_row = strcmp(word.text, "|") == 0;
    }
    if (!s->in_fence && word.starts_unit && consists_of(word.text, "#")) {
        s->in_heading = true;
        s->section = section_number(s);
    }
    word.section = s->section;
    *CF_PUSH(s->scope, s->text->words, s->text->count) = word;

    for (const char *tick = word.text; (tick = strchr(tick, '`')); tick++)
        s->in_code = !s->in_code;
    s->breaks = 0;
    s->follows_markup = false;
}

static void scan(scanner *s)
{
    while (*after_space(s->at)) {
        const size_t line_before = s->line;

        advance(s, (size_t)(after_space(s->at) - s->at));
        s->breaks += s->line - line_before;
        if (s->line - line_before > 1)
            s->in_quote = s->in_code = false;

        cf_word word = {.line = s->line, .source.data = (const uint8_t *)s->at};
        word.text = scan_word(s);
        word.source.size = (size_t)((const uint8_t *)s->at - word.source.data);
        if (!skips_markup(s, word.text))
            keep_word(s, word);
    }
}

static uint64_t multiply(uint64_t a, uint64_t b)
{
    const __uint128_t product = (__uint128_t)a * b;

    return ((uint64_t)(product >> 61) + ((uint64_t)product & modulus)) % modulus;
}

static void hash_prefixes(cf_scope *scope, cf_spec_text *text)
{
    text->prefix_hashes = CF_NEW(scope, uint64_t, text->count + 1);
    for (size_t i = 0; i < text->count; i++) {
        const uint64_t word = cf_fmix64(cf_fnv1a(cf_span_of(text->words[i].text))) % modulus;
        text->prefix_hashes[i + 1] = (multiply(text->prefix_hashes[i], radix) + word) % modulus;
    }
    text->powers[0] = 1;
    for (size_t i = 0; i < CF_MAX_UNIT_WORDS; i++)
        text->powers[i + 1] = multiply(text->powers[i], radix);
}

const cf_spec_text *cf_spec_text_read(cf_scope *scope, const char *markdown)
{
    char *const composed = (char *)utf8proc_NFC((const uint8_t *)markdown);

    if (!composed)
        cf_fail_memory();
    cf_defer(scope, free, composed);

    scanner s = {scope, CF_NEW(scope, cf_spec_text, 1), .at = composed, .section = "-", .line = 1};
    s.text->markdown = composed;
    scan(&s);
    hash_prefixes(scope, s.text);
    return s.text;
}

uint64_t cf_passage_hash(const cf_spec_text *text, cf_passage passage)
{
    const uint64_t before = multiply(text->prefix_hashes[passage.first], text->powers[passage.count]);

    return (text->prefix_hashes[passage.first + passage.count] + modulus - before) % modulus;
}

cf_passage cf_passage_at(const cf_spec_text *text, size_t first, size_t end)
{
    size_t count = 1;

    while (first + count < end && count < CF_MAX_UNIT_WORDS && !text->words[first + count].starts_unit)
        count++;
    return (cf_passage){first, count};
}

char *cf_passage_text(cf_scope *scope, const cf_spec_text *text, cf_passage passage)
{
    cf_buffer line = {.scope = scope};
    const uint8_t *end = NULL;

    for (size_t i = passage.first; i < passage.first + passage.count; i++) {
        const cf_span source = text->words[i].source;

        if (i > passage.first && source.data > end)
            cf_buffer_printf(&line, " ");
        end = source.data + source.size;
        for (size_t at = 0; at < source.size; at++)
            if (!isspace(source.data[at]))
                cf_buffer_append(&line, cf_slice(source, at, 1));
            else if (!isspace(source.data[at - 1]))
                cf_buffer_printf(&line, " ");
    }
    return cf_buffer_text(&line);
}
