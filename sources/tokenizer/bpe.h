/* Byte-pair encoding of one word: its characters merge, the pair of lowest rank first. */
#ifndef CF_SOURCES_TOKENIZER_BPE_H
#define CF_SOURCES_TOKENIZER_BPE_H

#include "sources/tokenizer/vocabulary.h"

typedef struct cf_bpe cf_bpe;

/* Fails with CF_UNSUPPORTED for any other model, and with CF_INVALID for a merge of unknown tokens. */
cf_bpe *cf_bpe_new(cf_scope *scope, const cf_vocabulary *vocabulary);
/* Appends the word's ids, four bytes each. */
void cf_bpe_encode(cf_bpe *bpe, cf_span word, cf_buffer *ids);

#endif
