/* GGUF and Q42T store no settings, only the name of a family. These are the settings that each stands for. */
#ifndef CF_SOURCES_TOKENIZER_FAMILIES_H
#define CF_SOURCES_TOKENIZER_FAMILIES_H

#include "base/json.h"

/* Whose reading of a name counts. For a few families, llama.cpp only comes close to the tokenizer.json that
 * their makers published. */
typedef enum { CF_AS_LLAMA_CPP, CF_AS_PUBLISHED } cf_family_reading;

/* As a tokenizer.json with an empty model. NULL for a pre-tokenizer name that we do not know. */
cJSON *cf_byte_level_settings(cf_scope *scope, const char *pre, cf_family_reading reading);
/* has_metaspace: whether the vocabulary spells a space as U+2581. */
cJSON *cf_byte_fallback_settings(cf_scope *scope, bool has_metaspace, bool adds_space_prefix);
/* Whether llama.cpp starts a text with BOS where the file does not say. */
bool cf_family_adds_bos(const char *pre);

/* The pre-tokenizer name that comes closest to these settings, or NULL if none cuts text as they do. */
const char *cf_family_name(cf_scope *scope, const cJSON *settings);
/* Whether one name stands for the way that each cuts text, in one reading or the other. */
bool cf_same_family(cf_scope *scope, const cJSON *a, const cJSON *b);

#endif
