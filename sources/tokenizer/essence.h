/* A tokenizer's settings in one spelling, and without those that have no bearing on ids. */
#ifndef CF_SOURCES_TOKENIZER_ESSENCE_H
#define CF_SOURCES_TOKENIZER_ESSENCE_H

#include "base/json.h"

/* Equal texts mean equal behaviour. Unequal ones need not mean anything. */
typedef struct {
    const char *normalizer; /* but for SentencePiece's marking of spaces */
    const char *prefix;     /* how a space is put before a text; "" if it is not */
    const char *words;      /* how spaces are marked, and text is cut */
    const char *model;      /* the kind of model, and what it does with a character that has no token */
    bool falls_back, ignores_merges;
} cf_essence;

cf_essence cf_essence_of(cf_scope *scope, const cJSON *settings);

#endif
