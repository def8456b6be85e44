/* A spec's Markdown as a run of words, which is the same however its lines are wrapped. */
#ifndef CF_CONFORMANCE_GATE_TEXT_H
#define CF_CONFORMANCE_GATE_TEXT_H

#include "base/bytes.h"
#include "base/scope.h"

enum { CF_MAX_UNIT_WORDS = 200 };

typedef struct {
    const char *text;    /* without link targets and placeholders */
    const char *section; /* "7.2.1", or "-" under a heading that has no number */
    cf_span source;      /* as it was written */
    size_t line;
    /* A heading, sentence, list item, table row or line of a layout begins here. Unlike the words
     * themselves, this does depend on line breaks, so no verdict rests on it. */
    bool starts_unit;
} cf_word;

typedef struct {
    const char *markdown; /* normalised; the words' sources lie in it */
    cf_word *words;
    size_t count;
    uint64_t *prefix_hashes; /* of the first 0, 1, ... count words */
    uint64_t powers[CF_MAX_UNIT_WORDS + 1];
} cf_spec_text;

/* At most CF_MAX_UNIT_WORDS words of a text. */
typedef struct {
    size_t first, count;
} cf_passage;

/* markdown is UTF-8. */
const cf_spec_text *cf_spec_text_read(cf_scope *scope, const char *markdown);

/* Takes constant time. */
uint64_t cf_passage_hash(const cf_spec_text *text, cf_passage passage);
/* The unit that begins at word `first`, and stops at `end` if not before. */
cf_passage cf_passage_at(const cf_spec_text *text, size_t first, size_t end);
/* As it was written, on one line. */
char *cf_passage_text(cf_scope *scope, const cf_spec_text *text, cf_passage passage);

#endif
