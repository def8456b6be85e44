#include "conformance/gate/fingerprint.h"

#include "base/buffer.h"
#include "base/text.h"
#include "reference/ops.h"

#include <ctype.h>

enum { SKETCH_HASHES = 16, SKETCH_BITS = 4 };

typedef struct {
    char **items;
    size_t count;
} list;

/* Russian keywords are inflected, so those are stems. */
static const struct {
    const char *spelling, *keyword;
} keywords[] = {
    {"MUST", "MUST"},      {"SHALL", "MUST"},
    {"REQUIRED", "MUST"},  {"SHOULD", "SHOULD"},
    {"MAY", "MAY"},        {"RECOMMENDED", "SHOULD"},
    {"OPTIONAL", "MAY"},   {"must", "must"},
    {"should", "should"},  {"mandatory", "must"},
    {"ОБЯЗА", "MUST"},     {"ДОЛЖ", "MUST"},
    {"СЛЕДУЕТ", "SHOULD"}, {"РЕКОМЕНДУЕТСЯ", "SHOULD"},
    {"МОЖЕТ", "MAY"},      {"МОГУТ", "MAY"},
    {"обяза", "must"},     {"долж", "must"},
    {"следует", "should"},
};

static const char *after_emphasis(const char *word)
{
    return word + strspn(word, "*_(\"");
}

static bool spells(const char *word, const char *spelling)
{
    const char *const rest = cf_after_prefix(after_emphasis(word), spelling);

    return rest && !isalnum((unsigned char)*rest);
}

static bool is_negated(const cf_word *words, size_t count, size_t at)
{
    const char *const before = at > 0 ? after_emphasis(words[at - 1].text) : "";
    const char *const after = at + 1 < count ? words[at + 1].text : "";

    return spells(after, "NOT") || spells(after, "not") || strcmp(before, "НЕ") == 0 ||
           strcmp(before, "не") == 0;
}

static const char *joined(cf_scope *scope, list items, const char *separator, const char *if_empty)
{
    cf_buffer text = {.scope = scope};

    for (size_t i = 0; i < items.count; i++)
        cf_buffer_printf(&text, "%s%s", i > 0 ? separator : "", items.items[i]);
    return items.count > 0 ? cf_buffer_text(&text) : if_empty;
}

static list keywords_in(cf_scope *scope, const cf_word *words, size_t count)
{
    list found = {0};

    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < CF_COUNT(keywords); k++)
            if (spells(words[i].text, keywords[k].spelling))
                *CF_PUSH(scope, found.items, found.count) =
                    cf_sprintf(scope, "%s%s", keywords[k].keyword, is_negated(words, count, i) ? "-NOT" : "");
    return found;
}

static size_t number_length(const char *at)
{
    size_t length = 0;

    if (cf_after_prefix(at, "0x"))
        return 2 + strspn(at + 2, "0123456789abcdefABCDEF_");
    while (isdigit((unsigned char)at[length]) ||
           (length > 0 && at[length] == '.' && isdigit((unsigned char)at[length + 1])))
        length++;
    return length;
}

static list numbers_in(cf_scope *scope, const cf_word *words, size_t count)
{
    list found = {0};

    for (size_t i = 0; i < count; i++)
        for (const char *at = words[i].text; *at; at += cf_max(number_length(at), 1))
            if (isdigit((unsigned char)*at))
                *CF_PUSH(scope, found.items, found.count) =
                    cf_sprintf(scope, "%.*s", (int)number_length(at), at);
    return found;
}

static uint64_t sketch_of(const cf_word *words, size_t count)
{
    uint64_t sketch = 0;

    for (uint64_t k = 0; k < SKETCH_HASHES; k++) {
        uint64_t least = UINT64_MAX;

        for (size_t i = 0; i < count; i++)
            least = cf_min(least, cf_fmix64(cf_fnv1a(cf_span_of(words[i].text)) + k));
        sketch = sketch << SKETCH_BITS | least % (1 << SKETCH_BITS);
    }
    return sketch;
}

cf_fingerprint cf_fingerprint_of(cf_scope *scope, const cf_spec_text *text, cf_passage passage)
{
    const cf_word *const words = text->words + passage.first;
    const list numbers = numbers_in(scope, words, passage.count);

    for (size_t i = 0; i < numbers.count; i++)
        numbers.items[i] =
            cf_sprintf(scope, "%04x", (uint16_t)cf_fmix64(cf_fnv1a(cf_span_of(numbers.items[i]))));
    return (cf_fingerprint){.hash = cf_passage_hash(text, passage),
                            .words = passage.count,
                            .sketch = sketch_of(words, passage.count),
                            .keywords = joined(scope, keywords_in(scope, words, passage.count), ",", "-"),
                            .numbers = joined(scope, numbers, ",", "-")};
}

bool cf_fingerprint_has_must(const cf_fingerprint *print)
{
    return strcasestr(print->keywords, "must") != NULL;
}

bool cf_fingerprint_is_normative(const cf_fingerprint *print)
{
    return strcmp(print->keywords, "-") != 0;
}

int cf_fingerprint_likeness(const cf_fingerprint *a, const cf_fingerprint *b)
{
    int shared = 0;

    for (int k = 0; k < SKETCH_HASHES; k++)
        shared += ((a->sketch ^ b->sketch) >> k * SKETCH_BITS) % (1 << SKETCH_BITS) == 0;
    return shared;
}

static list items_of(cf_scope *scope, const char *field)
{
    list items = {0};

    if (strcmp(field, "-") != 0)
        items.items = cf_split(scope, field, ",", &items.count);
    return items;
}

/* Cuts off what the two lists share at the start and at the end. Gives the length of the shared start. */
static size_t trim_common(list *a, list *b)
{
    size_t start = 0;

    for (; a->count > 0 && b->count > 0 && strcmp(*a->items, *b->items) == 0; start++) {
        *a = (list){a->items + 1, a->count - 1};
        *b = (list){b->items + 1, b->count - 1};
    }
    while (a->count > 0 && b->count > 0 && strcmp(a->items[a->count - 1], b->items[b->count - 1]) == 0) {
        a->count--;
        b->count--;
    }
    return start;
}

static const char *keyword_phrase(cf_scope *scope, list items)
{
    return cf_replace_all(scope, joined(scope, items, ", ", ""), "-", " ");
}

const char *cf_keyword_change(cf_scope *scope, const cf_fingerprint *before, const cf_fingerprint *now)
{
    list lost = items_of(scope, before->keywords);
    list gained = items_of(scope, now->keywords);

    trim_common(&lost, &gained);
    if (lost.count == 0)
        return gained.count > 0 ? cf_sprintf(scope, "%s was added", keyword_phrase(scope, gained)) : NULL;
    if (gained.count == 0)
        return cf_sprintf(scope, "%s was removed", keyword_phrase(scope, lost));
    return cf_sprintf(scope, "%s became %s", keyword_phrase(scope, lost), keyword_phrase(scope, gained));
}

/* The numbers of a unit's text from the one at `start` on. */
static const char *number_phrase(cf_scope *scope, const char *unit, size_t start, size_t count)
{
    const cf_spec_text *const text = cf_spec_text_read(scope, unit);
    const list numbers = numbers_in(scope, text->words, text->count);

    if (start + count > numbers.count)
        return "?";
    return joined(scope, (list){numbers.items + start, count}, ", ", "");
}

const char *cf_number_change(cf_scope *scope, const cf_fingerprint *before, const char *old_text,
                             const cf_fingerprint *now, const char *new_text)
{
    list lost = items_of(scope, before->numbers);
    list gained = items_of(scope, now->numbers);
    const size_t start = trim_common(&lost, &gained);
    const char *const was =
        old_text && lost.count > 0 ? number_phrase(scope, old_text, start, lost.count) : NULL;

    if (gained.count == 0 && lost.count == 0)
        return NULL;
    if (gained.count == 0)
        return was ? cf_sprintf(scope, "a number was removed: %s", was) : "a number was removed";

    const char *const is = number_phrase(scope, new_text, start, gained.count);
    if (lost.count == 0)
        return cf_sprintf(scope, "a number was added: %s", is);
    return was ? cf_sprintf(scope, "a number changed: %s became %s", was, is)
               : cf_sprintf(scope, "a number changed, and is now %s", is);
}
