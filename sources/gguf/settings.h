/* What GGUF's metadata says about the model. */
#ifndef CF_SOURCES_GGUF_SETTINGS_H
#define CF_SOURCES_GGUF_SETTINGS_H

#include "reference/model/settings.h"
#include "sources/gguf/file.h"

/* Fills in settings, the plain sizes first, and fails with CF_UNSUPPORTED at what it cannot express. */
void gguf_read_settings(cf_scope *scope, const gguf_file *file, cf_settings *settings);
bool gguf_family_is_known(cf_scope *scope, const gguf_file *file);
/* The architecture's name and keys, whatever they mean. An array stands as the hex of its bytes. */
cJSON *gguf_stated_settings(cf_scope *scope, const gguf_file *file);

#endif
