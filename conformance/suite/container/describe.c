/* A recipe in plain words: a phrase for each step. */
#include "base/text.h"
#include "conformance/formats/format.h"

#include <ctype.h>

enum { MAX_ARGUMENTS = 3, MAX_QUOTED = 64, MAX_PHRASES = 7, PHRASES_KEPT = 4 };

/* $N is the Nth argument, #N the same as an expression, @N as a place in the file, and "N as text.
 * The last argument takes the rest of the step. Of a step's rows, the first with enough arguments is used. */
static const struct {
    const char *step;
    size_t argument_count;
    const char *phrase;
} phrases[] = {
    {"add", 3, "a tensor \"1 is added, of type $2 and shape [$3]"},
    {"add", 2, "a tensor \"1 is added, of type $2 and no dimensions"},
    {"many", 1, "#1 tensors are added"},
    {"copies", 1, "it has #1 copies"},
    {"remake", 2, "the tensor has type $1 and shape [$2]"},
    {"remake", 1, "the tensor has type $1 and no dimensions"},
    {"hold", 1, "it holds \"1"},
    {"rename", 1, "the tensor is named \"1"},
    {"rename", 0, "the tensor's name is empty"},
    {"place", 1, "the tensor is moved to position $1"},
    {"drop .", 0, "there are no tensors"},
    {"drop", 1, "no tensor has \"1 in its name"},
    {"gap", 2, "a gap of #2 bytes precedes the $1"},
    {"page", 1, "pages are #1 bytes"},
    {"flags", 1, "the file is written with flags $1"},
    {"model", 1, "the model has $1 layers"},
    {"tokenizer 0", 0, "there is no tokenizer"},
    {"tokenizer", 1, "the tokenizer has version $1"},
    {"layer", 1, "the tensor is in layer $1"},
    {"transcode", 0, "it is a raw transcode"},
    {"with paged-blobs", 0, "every blob starts a page"},
    {"with blank-schedule", 0, "the schedule is all zero"},
    {"with blank-manifold", 0, "the manifold table is all zero"},
    {"with no-leading-nul", 0, "the strings do not start with a NUL"},
    {"extension", 2, "there is an extension record $1 of $2 bytes"},
    {"order", 1, "the sections end with $1"},
    {"masks", 1, "there are task masks, with $1"},
    {"masks", 0, "there are task masks"},
    {"block", 1, "there is a layer under $1"},
    {"ffn", 2, "there is an FFN of $2 neurons under $1"},
    {"shard", 2, "the file is shard #1 of #2"},
    {"shards", 2, "a set of $1 shards lacks number $2"},
    {"shards", 1, "a whole set of $1 shards"},
    {"json", 2, "the key $1 is \"2"},
    {"json", 1, "the key $1 is absent"},
    {"text", 2, "the $1 holds only \"2"},
    {"text", 1, "the $1 is empty"},
    {"append", 2, "the $1 ends with \"2"},
    {"replace", 3, "the $1 has \"3 in place of its first \"2"},
    {"replace", 2, "the $1 lacks its first \"2"},
    {"indent", 1, "the $1 is indented"},
    {"respell", 2, "the JSON of the $1 is respelled ($2)"},
    {"move", 3, "the $1 is moved to @3"},
    {"put", 2, "the bytes at @1 are \"2"},
    {"fill", 3, "the bytes from @1 are all $3, over a length of #2"},
    {"length", 1, "the file's length is #1"},
    {"find", 2, "after \"2 in the $1"},
    {"shuffle", 0, "the records are shuffled"},
    {"sign", 1, "the file is signed with key $1"},
    {"pin", 1, "key $1 is the one expected"},
    {"call", 1, "the file is named $1"},
    {"then", 0, "and in another file beside it"},
    {"sparse", 1, "the file is sparse, and #1 bytes long"},
    {"sparse", 0, "the file is sparse"},
    {"hashes", 0, ""},
    {"key", 3, "the key \"1 is the $2 \"3"},
    {"key", 2, "the key \"1 is of type $2, and empty"},
    {"array", 3, "the key \"1 is an array of $2: \"3"},
    {"array", 2, "the key \"1 is an empty array of $2"},
    {"keys", 1, "#1 pairs are added"},
    {"pair", 1, "for pair $1"},
    {"rekey", 1, "its key becomes \"1"},
    {"rekey", 0, "its key becomes empty"},
    {"unset", 1, "the key $1 is absent"},
    {"hoist", 0, "it is the first pair"},
    {"repeat", 1, "its elements come #1 times"},
    {"nest", 1, "it lies inside #1 more arrays"},
    {"sibling", 2, "the outer array also holds the $1 \"2"},
    {"sibling", 1, "the outer array also holds an empty array of $1"},
    {"align", 1, "the alignment is #1"},
    {"padding", 1, "#1 bytes of padding follow the table"},
    {"hollow", 1, "it holds #1 zeros"},
    {"with big-endian", 0, "the file is big-endian"},
    {"with reversed-payloads", 0, "the tensors' data lies last to first"},
    {"with no-final-padding", 0, "the last tensor is not padded"},
};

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
    for (size_t i = 0; i < CF_COUNT(phrases); i++) {
        const char *const rest = cf_after_prefix(step, phrases[i].step);

        if (rest && cut_arguments(d, rest, phrases[i].argument_count, arguments))
            return fill_phrase(d, phrases[i].phrase, arguments);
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
