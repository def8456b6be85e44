/* A source's tokenizer, special tokens and chat template, as each format holds them. */
#ifndef CF_PRODUCER_TEXT_PARTS_H
#define CF_PRODUCER_TEXT_PARTS_H

#include "producer/convert.h"

/* These give the tokenizer's section, which may be empty, and note what it cannot hold. The first also puts
 * the chat bundle in the header. */
cf_span cf_tokenizer_for_cmf(cf_scope *scope, const cf_source *source, cJSON *header,
                             cf_converted *converted);
cf_span cf_tokenizer_for_p64(cf_scope *scope, const cf_source *source, cf_converted *converted);

#endif
