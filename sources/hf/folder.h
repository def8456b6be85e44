/* The files of a Hugging Face folder. */
#ifndef CF_SOURCES_HF_FOLDER_H
#define CF_SOURCES_HF_FOLDER_H

#include "base/json.h"

/* NULL if the folder has no such entry. A link that leads nowhere is an entry, and fails when it is read. */
const char *cf_path_in(cf_scope *scope, const char *folder, const char *name);
const cJSON *cf_json_in(cf_scope *scope, const char *folder, const char *name);

#endif
