/* A source's tokenizer, special tokens and chat template. Each of these fills them in. */
#ifndef CF_REFERENCE_SOURCE_TEXT_PARTS_H
#define CF_REFERENCE_SOURCE_TEXT_PARTS_H

#include "reference/source/source.h"

void cf_read_container_text(cf_scope *scope, cf_source *source);
void cf_read_gguf_text(cf_scope *scope, cf_source *source);
void cf_read_folder_text(cf_scope *scope, cf_source *source, const char *folder);

#endif
