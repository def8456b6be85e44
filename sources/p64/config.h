/* A transformers config.json, as the settings that a P64 file lacks. */
#ifndef CF_SOURCES_P64_CONFIG_H
#define CF_SOURCES_P64_CONFIG_H

#include "reference/p64/model.h"
#include "sources/source.h"

/* See cf_given_settings_for. */
const cf_given_settings *p64_given_settings(cf_scope *scope, const cf_container *file, const cJSON *json);

#endif
