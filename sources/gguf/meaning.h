/* What a GGUF file's keys and names say about its model and its tokenizer, as llama.cpp reads them. */
#ifndef CF_SOURCES_GGUF_MEANING_H
#define CF_SOURCES_GGUF_MEANING_H

#include "reference/model/names.h"
#include "sources/text_parts.h"

/* Fills in settings, the plain sizes first, and fails with CF_UNSUPPORTED at what it cannot express. */
void gguf_read_settings(cf_scope *scope, const gguf_file *file, cf_settings *settings);
bool gguf_family_is_known(cf_scope *scope, const gguf_file *file);
/* The architecture's name and keys, whatever they mean. An array stands as the hex of its bytes. */
const cJSON *gguf_stated_settings(cf_scope *scope, const cf_source *source);

/* See cf_given_settings_for. Never NULL: what keeps the model from running is in the result's fault. */
const cf_given_settings *gguf_given_settings(cf_scope *scope, const cf_container *file, const cJSON *config);

/* What transformers calls any GGUF tensor that we know; otherwise the name itself. A fused tensor that
 * only GGUF has gets a name in transformers' manner, by which conventions.c takes it apart. */
const char *gguf_tensor_meaning(cf_scope *scope, const char *name, cf_block_style style,
                                const cf_settings *settings);

/* NULL if the file has no tokens. */
cf_vocabulary *gguf_vocabulary(cf_scope *scope, const gguf_file *file);
cf_roles gguf_roles(cf_scope *scope, const gguf_file *file);
/* The name that Q42T gives this tokenizer. */
const char *gguf_family_name(cf_scope *scope, const gguf_file *file);

#endif
