/* Finds added tokens in a text: the leftmost, and of those the longest. */
#ifndef CF_SOURCES_TOKENIZER_ADDED_H
#define CF_SOURCES_TOKENIZER_ADDED_H

#include "sources/tokenizer/normalizer.h"
#include "sources/tokenizer/vocabulary.h"

typedef struct cf_added_set cf_added_set;

/* The tokens that are matched in normalised text or, without a normalizer, in the text as it was given. */
cf_added_set *cf_added_set_new(cf_scope *scope, const cf_vocabulary *vocabulary,
                               const cf_normalizer *normalizer);

/* A text in which a token overlaps a longer one that starts later, or else no data. llama.cpp takes the
 * longer there. */
cf_span cf_added_overlap(cf_scope *scope, const cf_added_set *set);

/* Start one as {.text = text}. */
typedef struct {
    cf_span text;
    cf_span plain; /* what came before the token */
    uint32_t id;   /* CF_NO_TOKEN at the end of the text */
    size_t searched, consumed;
} cf_added_search;

/* False once the whole text has been handed out. */
bool cf_added_next(const cf_added_set *set, cf_added_search *search);

#endif
