#ifndef CF_SOURCES_GGUF_NAMES_H
#define CF_SOURCES_GGUF_NAMES_H

#include "reference/model/names.h"
#include "reference/model/settings.h"

/* What transformers calls any GGUF tensor that we know; otherwise the name itself. A fused tensor that
 * only GGUF has gets a name in transformers' manner, by which conventions.c takes it apart. */
const char *gguf_tensor_meaning(cf_scope *scope, const char *name, cf_block_style style,
                                const cf_settings *settings);

#endif
