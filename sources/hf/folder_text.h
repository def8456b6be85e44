/* A Hugging Face folder's tokenizer, which is spread over several files, as transformers reads it. */
#ifndef CF_SOURCES_HF_FOLDER_TEXT_H
#define CF_SOURCES_HF_FOLDER_TEXT_H

#include "sources/text_parts.h"

typedef struct cf_folder_text {
    const char *folder;
    const cJSON
        *settings; /* tokenizer_config.json, overlaid with special_tokens_map.json where that counts */
    const cJSON *legacy_added; /* added_tokens.json where that counts; or NULL */
    const cJSON *generation;   /* or NULL */
    const char *unread;        /* a file of another format that stands in for tokenizer.json; or NULL */
} cf_folder_text;

cf_roles cf_folder_roles(cf_scope *scope, const cf_source *source, const cf_vocabulary *vocabulary);

/* tokenizer.json, with the tokens that the other files add. NULL if there is none. */
cf_vocabulary *cf_folder_vocabulary(cf_scope *scope, const cf_source *source);
/* Fills in the template, and what the tokenizer needs. */
void cf_read_folder_text(cf_scope *scope, cf_source *source, const char *folder);
/* What transformers 5 makes of that, since its classes put their own steps in place of the file's. */
const cf_vocabulary *cf_folder_class_vocabulary(cf_scope *scope, const cf_source *source,
                                                const cf_vocabulary *vocabulary);
/* The class's name, or NULL if it only runs tokenizer.json. */
const char *cf_folder_class(cf_scope *scope, const cf_source *source, const cf_vocabulary *vocabulary);
/* Whether we know what that class does. */
bool cf_is_known_class(const char *name);
/* The end-of-sequence token of a config.json without that key, or CF_NO_TOKEN. */
uint32_t cf_default_eos(const cJSON *config);

/* The text of a token that the settings give as a string or as an object. NULL for null. */
const char *cf_token_content(const cf_source *source, const cJSON *token);
/* Added tokens too. CF_NO_TOKEN if there is none. */
uint32_t cf_id_of_content(cf_scope *scope, const cf_vocabulary *vocabulary, const char *content);
/* A token that the files name, but that has no row in the embedding and so is left out; or NULL. */
const char *cf_rowless_token(cf_scope *scope, const cf_source *source, const cf_vocabulary *vocabulary);

#endif
