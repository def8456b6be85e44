/* Puts an export's files in the place of an earlier one's, and leaves all other files alone. */
#ifndef CF_CONFORMANCE_RUNNER_EXPORT_FOLDER_H
#define CF_CONFORMANCE_RUNNER_EXPORT_FOLDER_H

#include "base/json.h"

typedef struct cf_export_folder cf_export_folder;

/* Fails if the folder has a manifest or cases that are not an export's. */
cf_export_folder *cf_export_folder_open(cf_scope *scope, const char *folder);
/* An empty folder to build the new export in, as cases/... It goes when the scope ends. */
const char *cf_export_folder_staging(const cf_export_folder *to);
/* Moves what was built into place, lists it in the manifest under "files", and writes the manifest.
 * Fails before it changes anything if a file that no export wrote is in the way. */
void cf_export_folder_commit(cf_export_folder *to, cJSON *manifest);

#endif
