/* GGUF and Q42T store no settings, only the name of a family. These are the settings that each stands for. */
#ifndef CF_REFERENCE_TOKENIZER_FAMILIES_H
#define CF_REFERENCE_TOKENIZER_FAMILIES_H

#include "base/json.h"

/* As a tokenizer.json with an empty model. NULL for a pre-tokenizer name that we do not know. */
cJSON *cf_byte_level_settings(cf_scope *scope, const char *pre);
/* has_metaspace: whether the vocabulary spells a space as U+2581. */
cJSON *cf_byte_fallback_settings(cf_scope *scope, bool has_metaspace, bool adds_space_prefix);

/* The pre-tokenizer name that stands for these settings, or NULL. */
const char *cf_family_name(cf_scope *scope, const cJSON *settings);
/* Whether two tokenizers cut text into the same words, as far as their settings show. */
bool cf_same_pre_tokenizer(cf_scope *scope, const cJSON *a, const cJSON *b);

#endif
