/* Gives each failure the means to see it again. */
#ifndef CF_CONFORMANCE_RUN_KEEP_H
#define CF_CONFORMANCE_RUN_KEEP_H

#include "conformance/run/run.h"

/* prefix is "conform run" and its options. */
void cf_add_replay_commands(cf_scope *scope, cf_run *run, const char *prefix);
/* Builds the files of each new failure afresh, in FOLDER/CASE-ID/. Of huge ones, one for each clause. */
void cf_keep_failures(cf_scope *scope, cf_run *run, const cf_command *command, const char *folder);

#endif
