#ifndef CF_CONFORMANCE_SUITE_TEXT_IDS_H
#define CF_CONFORMANCE_SUITE_TEXT_IDS_H

#include "sources/tokenizer/vocabulary.h"

/* What a tokenize or chat case leaves in trial->expected. */
typedef struct {
    const cJSON *golden; /* its row, with "text", and with "ids" or "mistakes" */
    cf_span tokenizer;   /* the text of its tokenizer.json */
} cf_text_answer;

/* The text's ids, as a JSON array. */
cJSON *cf_ids_of_text(cf_scope *scope, const cf_vocabulary *vocabulary, const char *text);

#endif
