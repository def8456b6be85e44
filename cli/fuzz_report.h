/* What `fuzz` and `fuzz merge` print. */
#ifndef CF_CLI_FUZZ_REPORT_H
#define CF_CLI_FUZZ_REPORT_H

#include "cli/command.h"

/* As it is with --json, else as text. Gives the exit status. */
int cli_print_fuzz_report(cf_scope *scope, const cli_args *args, const cJSON *report);

#endif
