/* What GGUF's metadata says about the model. */
#ifndef CF_REFERENCE_SOURCE_GGUF_SETTINGS_H
#define CF_REFERENCE_SOURCE_GGUF_SETTINGS_H

#include "reference/model/settings.h"
#include "reference/source/gguf.h"

/* Fills in settings, the plain sizes first, and fails with CF_UNSUPPORTED at what it cannot express. */
void gguf_read_settings(cf_scope *scope, const gguf_file *file, cf_settings *settings);
/* The architecture's name and keys, whatever they mean. An array stands as the hex of its bytes. */
cJSON *gguf_stated_settings(cf_scope *scope, const gguf_file *file);

/* Whether llama.cpp interleaves the halves of each query and key head for this transformers model_type. */
bool gguf_permutes_heads(const char *model_type);

enum { P64_OTHER_ARCHITECTURE = 255 };

/* The number that later P64 writers give this model_type. */
uint32_t p64_architecture_of(const char *model_type);

#endif
