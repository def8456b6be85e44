/* GGUF's tokenizer.* keys, as llama.cpp reads them. */
#ifndef CF_SOURCES_GGUF_TEXT_H
#define CF_SOURCES_GGUF_TEXT_H

#include "sources/text_parts.h"

/* NULL if the file has no tokens. */
cf_vocabulary *gguf_vocabulary(cf_scope *scope, const gguf_file *file);
cf_roles gguf_roles(cf_scope *scope, const gguf_file *file);
/* The name that Q42T gives this tokenizer. */
const char *gguf_family_name(cf_scope *scope, const gguf_file *file);

#endif
