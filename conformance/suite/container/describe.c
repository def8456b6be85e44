/* A recipe in plain words: a phrase for each step. */
#include "base/text.h"
#include "conformance/formats/format.h"

#include <ctype.h>

enum { MAX_ARGUMENTS = 3, MAX_QUOTED = 64, MAX_PHRASES = 7, PHRASES_KEPT = 4 };

typedef struct {
    cf_scope *scope;
    const cf_suite_format *format;
} describer;

static bool is_region(const describer *d, const char *name)
{
    for (const cf_name *known = d->format->names; known->name; known++) {
        const char *const rest = cf_after_prefix(known->name, name);

        if (rest && strcmp(rest, ".size") == 0)
            return true;
    }
    return false;
}

static const char *name_in_words(const describer *d, const char *name, bool is_place)
{
    static const char *const own_words[][2] = {
        {"found", "that point"},          {"mask", "a mask's blob"},    {"count", "the tensor count"},
        {"features", "the feature mask"}, {"flags", "the flags field"}, {"off", "the relative offset"},
        {"entry", "the tensor's entry"},  {"value", "its value"},       {"pair", "the pair"},
        {"record", "its record"}};
    const char *const dot = strrchr(name, '.');

    for (size_t i = 0; i < CF_COUNT(own_words); i++)
        if (strcmp(own_words[i][0], name) == 0)
            return own_words[i][1];
    if (cf_after_prefix(name, "previous.") || cf_after_prefix(name, "next."))
        return cf_sprintf(d->scope, "%s of the %.*s tensor",
                          name_in_words(d, strchr(name, '.') + 1, is_place), (int)strcspn(name, "."), name);
    if (is_place && strcmp(name, "file.size") == 0)
        return "the end of the file";
    if (dot)
        return cf_sprintf(d->scope, "the %s of the %.*s", dot + 1, (int)(dot - name), name);
    if (is_region(d, name))
        return cf_sprintf(d->scope, "the %s of the %s", is_place ? "start" : "offset", name);
    return strpbrk(name, "_0123456789") ? name : cf_sprintf(d->scope, "the %s", name);
}

static const char *expression_in_words(const describer *d, const char *text, bool is_place)
{
    cf_buffer words = {.scope = d->scope};
    bool drops_bracket = false;

    if (is_place && isdigit((unsigned char)*text))
        cf_buffer_printf(&words, "offset ");
    while (*text) {
        const size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789_.");
        const char *const word = cf_sprintf(d->scope, "%.*s", (int)cf_max(length, 1), text);

        text += strlen(word);
        if (length > 1 && *text == '@') {
            drops_bracket = *++text == '(';
            text += drops_bracket;
            is_place = true;
            cf_buffer_printf(&words, "the %s at %s",
                             strcmp(word, "u8") == 0 ? "byte"
                                                     : cf_sprintf(d->scope, "%s-bit field", word + 1),
                             isdigit((unsigned char)*text) ? "offset " : "");
        } else if (*word == ')' && drops_bracket) {
            drops_bracket = false;
        } else if (strchr("+-*/", *word)) {
            cf_buffer_printf(&words, " %s ", word);
        } else {
            cf_buffer_printf(&words, "%s",
                             islower((unsigned char)*word) ? name_in_words(d, word, is_place) : word);
        }
    }
    return cf_buffer_text(&words);
}

/* With a recipe's notation undone, and cut short between characters if it is long. */
static const char *text_in_words(const describer *d, const char *text)
{
    cf_buffer shown = {.scope = d->scope};

    while (*text && (shown.size < MAX_QUOTED || (*text & 0xc0) == 0x80)) {
        const char *const close = text[0] == '(' && text[1] && text[2] == '*' ? strchr(text + 3, ')') : NULL;

        if (close)
            cf_buffer_printf(&shown, "(%.*s times '%c')", (int)(close - text - 3), text + 3, text[1]);
        else if (*text == '%')
            cf_buffer_printf(&shown, "\\x");
        else
            cf_buffer_printf(&shown, "%c", *text == '\'' ? '"' : *text);
        text = close ? close + 1 : text + 1;
    }
    return cf_sprintf(d->scope, "`%s%s`", cf_replace_all(d->scope, cf_buffer_text(&shown), "\\x20", " "),
                      *text ? "..." : "");
}

/* Whether the text has so many arguments. */
static bool cut_arguments(const describer *d, const char *text, size_t count, const char **arguments)
{
    for (size_t i = 0; i < count; i++) {
        if (*text++ != ' ')
            return false;

        const size_t length = i + 1 < count ? strcspn(text, " ") : strlen(text);
        arguments[i] = cf_sprintf(d->scope, "%.*s", (int)length, text);
        text += length;
    }
    return *text == '\0';
}

static const char *fill_phrase(const describer *d, const char *phrase, const char *const *arguments)
{
    cf_buffer words = {.scope = d->scope};

    for (const char *mark; (mark = strpbrk(phrase, "$#@\"")); phrase = mark + 2) {
        const char *const argument = arguments[mark[1] - '1'];

        cf_buffer_printf(&words, "%.*s%s", (int)(mark - phrase), phrase,
                         *mark == '$'   ? argument
                         : *mark == '"' ? text_in_words(d, argument)
                                        : expression_in_words(d, argument, *mark == '@'));
    }
    cf_buffer_printf(&words, "%s", phrase);
    return cf_buffer_text(&words);
}

/* NULL if the step is no assignment. */
static const char *assignment_in_words(const describer *d, const char *step)
{
    static const char *const verbs[][2] = {{" =", "#1 is #2"},
                                           {" +=", "#1 is raised by #2"},
                                           {" -=", "#1 is lowered by #2"},
                                           {" xor=", "#1 has the bits of #2 flipped"}};
    const size_t length = strcspn(step, " ");
    const char *arguments[MAX_ARGUMENTS] = {cf_sprintf(d->scope, "%.*s", (int)length, step), "", ""};

    for (size_t i = 0; i < CF_COUNT(verbs); i++) {
        const char *const rest = cf_after_prefix(step + length, verbs[i][0]);

        if (rest && cut_arguments(d, rest, 1, arguments + 1))
            return cf_replace_all(d->scope, fill_phrase(d, verbs[i][1], arguments), "the bits of 1 flipped",
                                  "its lowest bit flipped");
    }
    return NULL;
}

/* Empty for a step that changes nothing by itself. */
static const char *step_in_words(const describer *d, const char *step, bool is_last)
{
    const char *const assignment = assignment_in_words(d, step);
    const char *const picked = cf_after_prefix(step, "pick ");
    const char *arguments[MAX_ARGUMENTS] = {"", "", ""};

    if (assignment)
        return assignment;
    if (strcmp(step, "seal") == 0)
        return is_last ? "" : "once the checksums are computed";
    if (picked)
        return cf_sprintf(d->scope, strpbrk(picked, "._0123456789") ? "for tensor %s" : "for the %s tensor",
                          picked);
    for (const cf_recipe_step *const *list = d->format->steps; *list; list++)
        for (const cf_recipe_step *row = *list; row->name; row++) {
            const char *const rest = row->phrase ? cf_after_prefix(step, row->name) : NULL;

            if (rest && cut_arguments(d, rest, row->argument_count, arguments))
                return fill_phrase(d, row->phrase, arguments);
        }
    return step;
}

const char *cf_recipe_describe(cf_scope *scope, cf_format format, const char *recipe)
{
    const describer d = {scope, cf_suite_format_of(format)};
    const cf_base *base = NULL;
    cf_buffer words = {.scope = scope};
    size_t count;
    size_t said = 0;
    char **const steps = cf_split(scope, recipe, ";", &count);
    const char **const sayings = CF_NEW(scope, const char *, count);

    for (size_t i = 0; i < count; i++) {
        const cf_base *const named = cf_base_named(d.format, steps[i]);
        const char *const saying = named ? "" : step_in_words(&d, steps[i], i + 1 == count);

        base = base ? base : named;
        if (*saying)
            sayings[said++] = saying;
    }
    if (said == 0)
        return base ? base->description : "an empty file";

    /* What is odd about a file comes at the end of a long recipe. */
    const size_t skipped = said > MAX_PHRASES ? said - PHRASES_KEPT : 0;
    if (skipped > 0)
        cf_buffer_printf(&words, "after %zu steps of setting up", skipped);
    for (size_t i = skipped; i < said; i++) {
        /* "for the last tensor" and "the tensor is named x" make one phrase. */
        const char *const subject = cf_after_prefix(sayings[i], "for ");
        const char *const rest =
            subject && i + 1 < said ? cf_after_prefix(sayings[i + 1], "the tensor ") : NULL;
        const bool is_joined = rest && !cf_after_prefix(rest, "count");

        cf_buffer_printf(&words, "%s%s", words.size > 0 ? ", " : "",
                         is_joined ? cf_sprintf(scope, "%s %s", subject, rest) : sayings[i]);
        i += is_joined;
    }
    if (base && base != d.format->bases)
        cf_buffer_printf(&words, " (otherwise as %s/%s)", cf_format_names[format], base->name);
    return cf_buffer_text(&words);
}
