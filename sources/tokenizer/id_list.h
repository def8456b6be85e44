#ifndef CF_SOURCES_TOKENIZER_ID_LIST_H
#define CF_SOURCES_TOKENIZER_ID_LIST_H

#include "base/bytes.h"
#include "sources/tokenizer/vocabulary.h"

/* Token ids as people type or paste them: "1,2,3", "[1, 2, 3]", one to a line. Anything else fails with
 * CF_USAGE, and the message starts with `origin`. */
uint32_t *cf_id_list_parse(cf_scope *scope, const char *origin, const char *text, size_t *count);
/* Fails for an id that has no token. */
void cf_id_list_require_known(const cf_vocabulary *vocabulary, const uint32_t *ids, size_t count);

#endif
