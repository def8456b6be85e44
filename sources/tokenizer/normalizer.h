#ifndef CF_SOURCES_TOKENIZER_NORMALIZER_H
#define CF_SOURCES_TOKENIZER_NORMALIZER_H

#include "base/json.h"

typedef struct cf_normalizer cf_normalizer;

cf_normalizer *cf_normalizer_new(cf_scope *scope, const cJSON *settings);
cf_span cf_normalize(cf_scope *scope, const cf_normalizer *normalizer, cf_span text);

#endif
