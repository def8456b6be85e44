#ifndef CF_SOURCES_TOKENIZER_ID_LIST_H
#define CF_SOURCES_TOKENIZER_ID_LIST_H

#include "base/bytes.h"
#include "base/scope.h"

/* Token ids as people type or paste them: "1,2,3", "[1, 2, 3]", one to a line. Anything else fails with
 * CF_USAGE, and the message starts with `origin`. */
uint32_t *cf_id_list_parse(cf_scope *scope, const char *origin, const char *text, size_t *count);

#endif
