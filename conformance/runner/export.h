/* Cases as plain files, for use without the runner. */
#ifndef CF_CONFORMANCE_RUNNER_EXPORT_H
#define CF_CONFORMANCE_RUNNER_EXPORT_H

#include "conformance/suite/case.h"

/* Builds the selected cases in FOLDER/cases/NNNN/, adds their entries and the profiles to the manifest, and
 * writes that as FOLDER/manifest.json. Those two names must be free, or hold an earlier export. */
void cf_export(cf_scope *scope, const cf_suite *suite, const bool *is_selected, const char *folder,
               cJSON *manifest);

#endif
