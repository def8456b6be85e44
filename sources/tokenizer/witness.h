/* Looks for a text that two tokenizers turn into different ids. */
#ifndef CF_SOURCES_TOKENIZER_WITNESS_H
#define CF_SOURCES_TOKENIZER_WITNESS_H

#include "sources/tokenizer/vocabulary.h"

typedef struct {
    bool has_searched;   /* false if we cannot run one of the two */
    const char *finding; /* the text and both lists of ids; or NULL */
} cf_witness;

/* Tries texts of every kind that settings treat apart, then each token's own, alone and beside another's. */
cf_witness cf_find_witness(cf_scope *scope, const cf_vocabulary *a, const cf_vocabulary *b);

#endif
