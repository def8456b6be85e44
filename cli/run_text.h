/* A run, for the terminal: the failures by cause, then the profiles, then the verdict. */
#ifndef CF_CLI_RUN_TEXT_H
#define CF_CLI_RUN_TEXT_H

#include "conformance/report/comparison.h"

/* comparison may be NULL. */
void cli_print_run(cf_scope *scope, const cf_run *run, const cf_run_comparison *comparison, bool is_verbose);

#endif
