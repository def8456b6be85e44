/* The known-failures file: on each line a case id, or "require" and a profile; "#" starts a comment. */
#ifndef CF_CONFORMANCE_RUNNER_KNOWN_H
#define CF_CONFORMANCE_RUNNER_KNOWN_H

#include "conformance/runner/run.h"

/* A name that the suite lacks fails, with its line and the nearest match. */
cf_known *cf_known_read(cf_scope *scope, const cf_suite *suite, const char *path);
/* Requires each profile in which a case has passed, so that no pass can be lost unseen, and lists what then
 * falls short. Keeps what the file has about cases that were not part of this run. */
void cf_known_write(cf_scope *scope, const cf_run *run, const char *path);

#endif
