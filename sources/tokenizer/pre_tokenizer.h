/* Cuts normalised text into the words that merges never cross. */
#ifndef CF_SOURCES_TOKENIZER_PRE_TOKENIZER_H
#define CF_SOURCES_TOKENIZER_PRE_TOKENIZER_H

#include "base/json.h"

typedef struct cf_pre_tokenizer cf_pre_tokenizer;

typedef struct {
    void (*take)(void *arg, cf_span word); /* never empty, and gone once this returns */
    void *arg;
} cf_word_sink;

cf_pre_tokenizer *cf_pre_tokenizer_new(cf_scope *scope, const cJSON *settings);
/* is_first: whether this text starts the whole input. */
void cf_pre_tokenize(cf_pre_tokenizer *pre_tokenizer, cf_span text, bool is_first, cf_word_sink sink);

#endif
