#ifndef CF_CLI_DIFF_TRACES_H
#define CF_CLI_DIFF_TRACES_H

#include "cli/command.h"
#include "validator/diff/errors.h"

/* `diff` on two trace folders. */
int cli_diff_traces(cf_scope *scope, const cli_args *args);
void cli_put_errors(cJSON *object, const cf_errors *errors);

#endif
