#ifndef CF_SOURCES_GGUF_MODEL_H
#define CF_SOURCES_GGUF_MODEL_H

#include "sources/source.h"

/* See cf_given_settings_for. Never NULL: what keeps the model from running is in the result's fault. */
const cf_given_settings *gguf_given_settings(cf_scope *scope, const cf_container *file, const cJSON *config);

#endif
