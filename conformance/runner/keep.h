/* Gives each failure the means to see it again. */
#ifndef CF_CONFORMANCE_RUNNER_KEEP_H
#define CF_CONFORMANCE_RUNNER_KEEP_H

#include "conformance/runner/run.h"

typedef struct {
    const char *program; /* how conform was called */
    const char *options; /* those of `run` that decide an answer, quoted, each after a space */
    const cf_command *command;
    const char *folder;
} cf_keep_options;

void cf_add_replay_commands(cf_scope *scope, cf_run *run, const cf_keep_options *keep);
/* Builds each new failure afresh in FOLDER/CASE-ID/, with the requests that it was sent and the right answer.
 * Of huge ones, only one for each cause. */
void cf_keep_failures(cf_scope *scope, cf_run *run, const cf_keep_options *keep);

#endif
