/* The known-failures file: a case id on each line; "#" starts a comment. */
#ifndef CF_CONFORMANCE_RUN_KNOWN_H
#define CF_CONFORMANCE_RUN_KNOWN_H

#include "conformance/run/run.h"

/* A flag for each case of the suite. An id that is no case fails, with its line and the nearest match. */
bool *cf_known_read(cf_scope *scope, const cf_suite *suite, const char *path);
/* Lists what falls short in this run, and keeps what the file has about cases that were not part of it. */
void cf_known_write(cf_scope *scope, const cf_run *run, const char *path);

#endif
