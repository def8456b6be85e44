/* Whether two tokenizers give the same ids. What is put around a prompt is left to frame.h. */
#ifndef CF_SOURCES_TOKENIZER_COMPARE_H
#define CF_SOURCES_TOKENIZER_COMPARE_H

#include "sources/tokenizer/vocabulary.h"

typedef enum {
    CF_NO_GAP,
    CF_GAP_OF_FORMAT, /* GGUF or Q42T holds the one as nearly like the other as it can */
    CF_GAP_UNPROVEN,  /* they are built differently, and we know of no text that shows it */
    CF_GAP_PROVEN,
} cf_gap_kind;

typedef struct {
    cf_gap_kind kind;
    const char *message; /* NULL if there is no gap */
} cf_gap;

/* The gravest gap between the two. Ids that only pad the embedding do not count. */
cf_gap cf_vocabulary_gap(cf_scope *scope, const cf_vocabulary *a, const cf_vocabulary *b);

#endif
