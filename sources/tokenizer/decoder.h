/* Turns the spellings of tokens back into text. */
#ifndef CF_SOURCES_TOKENIZER_DECODER_H
#define CF_SOURCES_TOKENIZER_DECODER_H

#include "base/json.h"

typedef struct cf_decoding cf_decoding;

cf_decoding *cf_decoding_new(cf_scope *scope, const cJSON *settings);
/* Overwrites tokens. Unless they are a whole text, its ends are not trimmed and its bytes are not repaired.
 */
cf_span cf_decode_tokens(cf_scope *scope, const cf_decoding *decoding, cf_span *tokens, size_t count,
                         bool is_whole_text);

#endif
