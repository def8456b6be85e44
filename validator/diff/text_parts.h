#ifndef CF_VALIDATOR_DIFF_TEXT_PARTS_H
#define CF_VALIDATOR_DIFF_TEXT_PARTS_H

#include "validator/diff/diff.h"

/* Remarks on the two tokenizers, special tokens and chat templates. */
void cf_diff_text_parts(cf_diff *diff);

#endif
