#include "sources/tokenizer/pre_tokenizer.h"

#include "base/limits.h"
#include "sources/tokenizer/characters.h"
#include "sources/tokenizer/pattern.h"
#include "sources/tokenizer/settings.h"
#include "sources/tokenizer/words.h"

#define PUNCTUATION_MARK "[\\p{P}!-/:-@\\[-`{-~]"
#define JOINERS "\\x{200c}\\x{200d}"

typedef enum {
    SPLIT,
    BYTE_LEVEL,
    METASPACE,
    DIGITS,
    PUNCTUATION,
    WHITESPACE,
    WHITESPACE_SPLIT,
    DELIMITER
} kind;

static const char *const types[] = {"Split",       "ByteLevel",  "Metaspace",       "Digits",
                                    "Punctuation", "Whitespace", "WhitespaceSplit", "CharDelimiterSplit"};

/* What becomes of a match. */
typedef enum { ISOLATED, REMOVED, MERGED_WITH_PREVIOUS, MERGED_WITH_NEXT, CONTIGUOUS } behavior;

static const char *const behaviors[] = {"Isolated", "Removed", "MergedWithPrevious", "MergedWithNext",
                                        "Contiguous"};

/* Every type of step is some of these, in this order: mark the spaces, split, spell the bytes. */
typedef struct {
    cf_span marker; /* stands for a space, and goes in front of the text; empty if there is none */
    cf_prepend_scheme prepend;
    const cf_pattern *pattern; /* or NULL */
    behavior behavior;
    bool inverts, spells_bytes;
    cf_buffer marked, spelled;
} step;

struct cf_pre_tokenizer {
    step *steps;
    size_t count;
    cf_word_sink sink;
    uint64_t size_limit;
};

static behavior read_behavior(const cJSON *json)
{
    const char *const name = cf_json_text(json, "behavior");

    for (size_t i = 0; i < CF_COUNT(behaviors); i++)
        if (!name || strcmp(name, behaviors[i]) == 0)
            return (behavior)i;
    cf_fail(CF_UNSUPPORTED, "the tokenizer's split behavior %s is not supported", name);
}

static step read_byte_level(cf_scope *scope, const cJSON *json)
{
    return (step){.marker = cf_span_of(cf_setting_flag(json, "add_prefix_space", true) ? " " : ""),
                  .pattern = cf_setting_flag(json, "use_regex", true) ? cf_pattern_regex(scope, CF_GPT2_WORDS)
                                                                      : NULL,
                  .spells_bytes = true};
}

static step read_metaspace(cf_scope *scope, const cJSON *json)
{
    const cf_span marker = cf_setting_text(scope, json, "replacement");

    return (step){.marker = marker,
                  .prepend = cf_setting_prepend_scheme(json),
                  .pattern = cf_setting_flag(json, "split", true) ? cf_pattern_literal(scope, marker) : NULL,
                  .behavior = MERGED_WITH_NEXT};
}

static step read_step(cf_scope *scope, const cJSON *json)
{
    switch ((kind)cf_step_kind(json, CF_PRE_TOKENIZERS, types, CF_COUNT(types))) {
    case SPLIT:
        return (step){.pattern = cf_pattern_of_step(scope, json),
                      .behavior = read_behavior(json),
                      .inverts = cf_setting_flag(json, "invert", false)};
    case BYTE_LEVEL:
        return read_byte_level(scope, json);
    case METASPACE:
        return read_metaspace(scope, json);
    case DIGITS:
        return (step){.pattern = cf_pattern_regex(scope, "\\p{N}"),
                      .behavior = cf_setting_flag(json, "individual_digits", false) ? ISOLATED : CONTIGUOUS};
    case PUNCTUATION:
        return (step){.pattern = cf_pattern_regex(scope, PUNCTUATION_MARK), .behavior = read_behavior(json)};
    case WHITESPACE:
        return (step){.pattern = cf_pattern_regex(scope, "[\\w" JOINERS "]+|[^\\w\\s" JOINERS "]+"),
                      .behavior = REMOVED,
                      .inverts = true};
    case WHITESPACE_SPLIT:
        return (step){.pattern = cf_pattern_regex(scope, "\\s"), .behavior = REMOVED};
    default:
        return (step){.pattern = cf_pattern_literal(scope, cf_setting_text(scope, json, "delimiter")),
                      .behavior = REMOVED};
    }
}

cf_pre_tokenizer *cf_pre_tokenizer_new(cf_scope *scope, const cJSON *settings)
{
    cf_pre_tokenizer *const p = CF_NEW(scope, cf_pre_tokenizer, 1);
    const cJSON **const steps = cf_settings_steps(scope, settings, CF_PRE_TOKENIZERS, &p->count);

    p->steps = CF_NEW(scope, step, p->count);
    for (size_t i = 0; i < p->count; i++) {
        p->steps[i] = read_step(scope, steps[i]);
        p->steps[i].marked.scope = p->steps[i].spelled.scope = scope;
    }
    return p;
}

static cf_span mark_spaces(step *s, cf_span text, bool is_first)
{
    const bool is_marked = text.data[0] == ' ' || cf_has_prefix(text, s->marker.data, s->marker.size);

    s->marked.size = 0;
    if (!is_marked && (s->prepend == CF_PREPEND_ALWAYS || (s->prepend == CF_PREPEND_FIRST && is_first)))
        cf_buffer_append(&s->marked, s->marker);
    cf_buffer_append_replaced(&s->marked, text, cf_span_of(" "), s->marker);
    return cf_buffer_span(&s->marked);
}

/* One step's way through one text, which it sees as matches and the gaps between them. */
typedef struct {
    cf_pre_tokenizer *owner;
    size_t index;
    cf_span text;
    bool is_first;
    size_t begin, end; /* the word that is being gathered */
    bool ends_in_match;
} walk;

static void run_step(cf_pre_tokenizer *p, size_t index, cf_span text, bool is_first);

static void finish_word(walk *w)
{
    step *const s = &w->owner->steps[w->index];
    cf_span word = cf_slice(w->text, w->begin, w->end - w->begin);

    if (s->spells_bytes) {
        s->spelled.size = 0;
        cf_append_spelled(&s->spelled, word);
        word = (cf_span){s->spelled.data, s->spelled.size};
    }
    run_step(w->owner, w->index + 1, word, w->is_first && w->begin == 0);
    w->begin = w->end;
}

static void take_stretch(walk *w, size_t end, bool is_match)
{
    const behavior b = w->owner->steps[w->index].behavior;
    const bool joins = is_match == w->ends_in_match
                           ? b == CONTIGUOUS
                           : b == (is_match ? MERGED_WITH_PREVIOUS : MERGED_WITH_NEXT);

    if (!joins)
        finish_word(w);
    if (is_match && b == REMOVED)
        w->begin = end;
    w->end = end;
    w->ends_in_match = is_match;
}

static void run_step(cf_pre_tokenizer *p, size_t index, cf_span text, bool is_first)
{
    if (text.size == 0)
        return;
    cf_limit(text.size, p->size_limit, "bytes in one word");
    if (index == p->count) {
        p->sink.take(p->sink.arg, text);
        return;
    }

    step *const s = &p->steps[index];
    walk w = {p, index, s->marker.size ? mark_spaces(s, text, is_first) : text, is_first, 0, 0, false};

    for (cf_search search = {.text = w.text}; s->pattern && cf_pattern_next(s->pattern, &search);) {
        if (search.begin > w.end)
            take_stretch(&w, search.begin, s->inverts);
        take_stretch(&w, search.end, !s->inverts);
    }
    if (w.end < w.text.size)
        take_stretch(&w, w.text.size, s->inverts);
    finish_word(&w);
}

void cf_pre_tokenize(cf_pre_tokenizer *pre_tokenizer, cf_span text, bool is_first, cf_word_sink sink)
{
    pre_tokenizer->sink = sink;
    pre_tokenizer->size_limit = 16 * (text.size + 64); /* each respelling can double a word */
    run_step(pre_tokenizer, 0, text, is_first);
}
