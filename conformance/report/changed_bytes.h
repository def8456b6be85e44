/* Where a case's file differs from its twin's. */
#ifndef CF_CONFORMANCE_REPORT_CHANGED_BYTES_H
#define CF_CONFORMANCE_REPORT_CHANGED_BYTES_H

#include "conformance/suite/case.h"

/* HTML for a <pre>: the first rows that differ in each section, in hex. Builds both cases under folder. */
void cf_write_changed_bytes(cf_buffer *out, const cf_case *test, const char *folder);

#endif
