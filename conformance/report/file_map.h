#ifndef CF_CONFORMANCE_REPORT_FILE_MAP_H
#define CF_CONFORMANCE_REPORT_FILE_MAP_H

#include "base/output.h"
#include "validator/diagnosis.h"
#include "validator/outline.h"

/* One self-contained page: the map of a file, its sections, and each tensor's range of values.
 * diagnosis may be NULL. */
void cf_write_file_map(cf_scope *scope, cf_output *out, const cf_outline *outline,
                       const cf_diagnosis *diagnosis);

#endif
