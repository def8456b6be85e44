#ifndef CF_CLI_VERDICT_TEXT_H
#define CF_CLI_VERDICT_TEXT_H

#include "validator/check.h"

/* Unless verbose, a clause shows only its first findings, and the consequences of damage are folded. */
void cli_print_verdict(cf_scope *scope, const cf_verdict *verdict, bool is_verbose);

#endif
