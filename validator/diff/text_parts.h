#ifndef CF_VALIDATOR_DIFF_TEXT_PARTS_H
#define CF_VALIDATOR_DIFF_TEXT_PARTS_H

#include "validator/diff/diff.h"

/* Remarks on the two tokenizers, special tokens and chat templates. */
void cf_diff_text_parts(cf_diff *diff);
/* Whether a copy of the source's tokenizer.json, byte for byte, is all of its tokenizer. */
bool cf_has_whole_tokenizer_json(const cf_source *source);

#endif
